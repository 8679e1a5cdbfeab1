package config

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A kind is a setting's type.
type kind struct {
	// name stands for the kind in the manual, and want in errors.
	name, want string
	// parse reads one value, or one item of a list.
	parse func(text string) (any, bool)
	// lacks recognises a value that is right for Hermes Agent but not for Berth.
	lacks func(text string) bool

	// choices are all the values, where those are few.
	choices []string

	shape shape
	// onHost says that a leading ~ is the home on this machine.
	onHost bool
}

type shape uint8

const (
	single    shape = iota
	list            // one string is one item
	commaList       // one string is split at its commas
	freeForm        // any YAML
	routeList       // one Route or a list of them
)

var (
	text         = &kind{name: "text", want: "text", parse: parseText}
	hostPath     = &kind{name: "path", want: "a path", parse: parseText, onHost: true}
	variableName = &kind{name: "name", want: "a variable's name", parse: accepting(isVariableName)}
	address      = &kind{name: "URL", want: "a URL that starts with http:// or https://", parse: accepting(isWebURL), lacks: isOtherURL}
	boolean      = &kind{name: "boolean", want: "true or false", parse: func(s string) (any, bool) { return parseBool(s) }}
	anything     = &kind{name: "any", want: "a value that JSON can hold", shape: freeForm}
	routes       = &kind{name: "`{provider, model, base_url, api_key, key_env, api_mode}` or a list of them", want: "{provider: NAME, model: NAME} or a list of them", shape: routeList}

	count    = integer("integer", "a whole number, 0 or more", 0, math.MaxInt)
	positive = integer("integer from 1", "a whole number, 1 or more", 1, math.MaxInt)
	port     = integer("port", "a port from 1 to 65535", 1, 65535)
	hour     = integer("0 to 23", "an hour from 0 to 23", 0, 23)
	turns    = &kind{name: "integer or `none`", want: "a whole number, or none", parse: parseTurns}
	seconds  = &kind{name: "seconds", want: "a number of seconds, or 0 for no limit", parse: parseSeconds}
	amount   = &kind{name: "number", want: "a number, 0 or more", parse: parseAmount}
	share    = &kind{name: "0 to 1", want: "a number above 0 and at most 1", parse: parseShare}

	words = &kind{name: "list", want: "a list of strings", parse: parseText, shape: list}
	paths = &kind{name: "paths", want: "a list of paths", parse: parseText, shape: commaList, onHost: true}
	names = &kind{name: "names", want: "a list of names", parse: accepting(isName), shape: commaList}
	hosts = &kind{name: "hosts", want: "a list of host, *.domain or host:port", parse: accepting(isHost), shape: commaList}
	ports = &kind{name: "ports", want: "a list of ports from 1 to 65535", parse: port.parse, shape: commaList}

	backend       = oneOf("local", "docker", "ssh", "singularity|apptainer", "modal", "daytona", "kubernetes").lacking("vercel_sandbox")
	confine       = oneOf("auto", "require|true", "off|false")
	network       = oneOf("open", "allowlist", "none|false")
	approvalMode  = oneOf("auto|smart", "manual", "off|false")
	resetMode     = oneOf("none|false", "idle", "daily", "both")
	apiMode       = oneOf(chatCompletions+"|openai_chat", anthropicMessages, openAIResponses).lacking("bedrock_converse", "codex_app_server")
	effort        = oneOf("none|false|disabled", "minimal", "low", "medium", "high", "xhigh", "max|ultra")
	cacheTTL      = oneOf("5m", "1h", "off|false|none|disabled")
	searchService = oneOf("searxng", "tavily", "brave|brave-free", "ddgs").lacking()
)

// oneOf makes a kind of a few words, each followed by its synonyms. Any
// spelling of a boolean counts as "true" or "false".
func oneOf(choices ...string) *kind {
	first := make([]string, len(choices))
	for i, choice := range choices {
		first[i], _, _ = strings.Cut(choice, "|")
	}
	parse := func(s string) (any, bool) {
		if b, ok := parseBool(s); ok {
			s = strconv.FormatBool(b)
		}
		for i, choice := range choices {
			if slices.Contains(strings.Split(choice, "|"), strings.ToLower(s)) {
				return first[i], true
			}
		}
		return nil, false
	}
	return &kind{name: "`" + strings.Join(first, "`, `") + "`", want: "one of " + strings.Join(first, ", "), parse: parse, choices: first}
}

// lacking names the choices that only Hermes Agent has. With none named, its
// plug-ins can add any.
func (k *kind) lacking(choices ...string) *kind {
	k.lacks = func(s string) bool { return len(choices) == 0 || slices.Contains(choices, strings.ToLower(s)) }
	return k
}

func accepting(valid func(string) bool) func(string) (any, bool) {
	return func(s string) (any, bool) { return s, valid(s) }
}

func parseText(s string) (any, bool) { return s, !strings.ContainsRune(s, 0) }

func parseBool(s string) (value, ok bool) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

// parseNumber reads a decimal number that a float64 holds exactly enough.
func parseNumber(s string) (float64, bool) {
	f, err := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
	return f, err == nil && f >= 0 && f < 1<<53
}

func integer(name, want string, least, most float64) *kind {
	return &kind{name: name, want: want, parse: func(s string) (any, bool) {
		f, ok := parseNumber(s)
		return int(f), ok && f == math.Trunc(f) && least <= f && f <= most
	}}
}

func parseTurns(s string) (any, bool) {
	switch strings.ToLower(s) {
	case "-1", "none", "unlimited", "inf":
		return 0, true
	}
	return count.parse(s)
}

func parseSeconds(s string) (any, bool) {
	// Longer than anyone waits, and short enough to add to without overflow.
	const century = 100 * 365 * 24 * 60 * 60
	f, ok := parseNumber(s)
	d := time.Duration(math.Round(min(f, century) * float64(time.Second)))
	return d, ok && (d > 0 || f == 0)
}

func parseAmount(s string) (any, bool) { return parseNumber(s) }

func parseShare(s string) (any, bool) {
	f, ok := parseNumber(s)
	return f, ok && f > 0 && f <= 1
}

func isWebURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// isOtherURL recognises the addresses of Hermes Agent's providers that are
// not reached over HTTP.
func isOtherURL(s string) bool {
	return strings.HasPrefix(s, "acp") || strings.HasPrefix(s, "moa://")
}

func isName(s string) bool {
	return !strings.ContainsFunc(s, unicode.IsSpace) && !strings.ContainsAny(s, `[]{},="'`)
}

func isHost(s string) bool {
	s = strings.TrimPrefix(s, "*.")
	u, err := url.Parse("//" + s)
	if err != nil || u.Host != s || u.Hostname() == "" || strings.ContainsAny(s, "*,") {
		return false
	}
	_, validPort := port.parse(u.Port())
	return validPort || u.Port() == ""
}

func isVariableName(s string) bool {
	for i, r := range s {
		letter := r == '_' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z'
		if !letter && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return s != ""
}
