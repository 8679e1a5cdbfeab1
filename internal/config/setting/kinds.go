package setting

import (
	"errors"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/berth/berth/internal/config/file"
)

// ErrUnsupported marks a value that Hermes Agent supports and Berth does not.
var ErrUnsupported = errors.New("is not supported by Berth")

// A Kind is a setting's type.
type Kind struct {
	// Name stands for the kind in the manual, and want in errors.
	Name, Want string
	// Parse reads one value, or one item of a list.
	Parse func(text string) (any, bool)
	// Lacks recognises a value that is right for Hermes Agent but not for Berth.
	Lacks func(text string) bool

	// Choices are all the values, where those are few.
	Choices []string

	Shape Shape
	// OnHost says that a leading ~ is the home on this machine.
	OnHost bool
	// Verbatim says that ${NAME} is text, and no reference to a variable.
	Verbatim bool
}

// A Shape says how the values of a kind are written.
type Shape uint8

// The shapes.
const (
	Single         Shape = iota
	List                 // one string is one item
	CommaList            // one string is split at its commas
	FreeForm             // any YAML
	RouteList            // one Route or a list of them
	CredentialList       // one host with its header, or a list of them
)

// The kinds that are not a choice among a few words. [OneOf] makes those.
var (
	Text         = &Kind{Name: "text", Want: "text", Parse: parseText}
	Content      = &Kind{Name: "text", Want: "text", Parse: parseText, Verbatim: true}
	HostPath     = &Kind{Name: "path", Want: "a path", Parse: parseText, OnHost: true}
	VariableName = &Kind{Name: "name", Want: "a variable's name", Parse: accepting(file.IsVariableName)}
	URL          = &Kind{Name: "URL", Want: "a URL that starts with http:// or https://", Parse: accepting(isWebURL), Lacks: isOtherURL}
	Boolean      = &Kind{Name: "boolean", Want: "true or false", Parse: func(s string) (any, bool) { return ParseBool(s) }}
	Anything     = &Kind{Name: "any", Want: "a value that JSON can hold", Shape: FreeForm}
	Routes       = &Kind{Name: "`{provider, model, base_url, api_key, key_env, api_mode}` or a list of them", Want: "{provider: NAME, model: NAME} or a list of them", Shape: RouteList}
	Credentials  = &Kind{Name: "a list of `{host, header, value}`", Want: "a list of {host: HOST, header: NAME, value: \"${VARIABLE}\"}", Shape: CredentialList}

	Count    = integer("integer", "a whole number, 0 or more", 0, math.MaxInt)
	Positive = integer("integer from 1", "a whole number, 1 or more", 1, math.MaxInt)
	Port     = integer("port", "a port from 1 to 65535", 1, 65535)
	Hour     = integer("0 to 23", "an hour from 0 to 23", 0, 23)
	Turns    = &Kind{Name: "integer or `none`", Want: "a whole number, or none", Parse: parseTurns}
	Seconds  = &Kind{Name: "seconds", Want: "a number of seconds, or 0 for no limit", Parse: parseSeconds}
	Amount   = &Kind{Name: "number", Want: "a number, 0 or more", Parse: parseAmount}
	Share    = &Kind{Name: "0 to 1", Want: "a number above 0 and at most 1", Parse: parseShare}

	Words  = &Kind{Name: "list", Want: "a list of strings", Parse: parseText, Shape: List}
	Prose  = &Kind{Name: "text, or a list of texts", Want: "text, or a list of texts", Parse: parseText, Shape: List, Verbatim: true}
	Paths  = &Kind{Name: "paths", Want: "a list of paths", Parse: parseText, Shape: CommaList, OnHost: true}
	Names  = &Kind{Name: "names", Want: "a list of names", Parse: accepting(isName), Shape: CommaList}
	Labels = &Kind{Name: "names", Want: "a list of names", Parse: parseText, Shape: CommaList} // which may have spaces
	Hosts  = &Kind{Name: "hosts", Want: "a list of host, *.domain or host:port", Parse: accepting(isHost), Shape: CommaList}
	Ports  = &Kind{Name: "ports", Want: "a list of ports from 1 to 65535", Parse: Port.Parse, Shape: CommaList}
)

// OneOf makes a kind of a few words, each followed by its synonyms. Any
// spelling of a boolean counts as "true" or "false".
func OneOf(choices ...string) *Kind {
	first := make([]string, len(choices))
	for i, choice := range choices {
		first[i], _, _ = strings.Cut(choice, "|")
	}
	parse := func(s string) (any, bool) {
		if b, ok := ParseBool(s); ok {
			s = strconv.FormatBool(b)
		}
		for i, choice := range choices {
			if slices.Contains(strings.Split(choice, "|"), strings.ToLower(s)) {
				return first[i], true
			}
		}
		return nil, false
	}
	return &Kind{Name: "`" + strings.Join(first, "`, `") + "`", Want: "one of " + strings.Join(first, ", "), Parse: parse, Choices: first}
}

// Lacking names the choices that only Hermes Agent has. With none named, its
// plug-ins can add any.
func (k *Kind) Lacking(choices ...string) *Kind {
	k.Lacks = func(s string) bool { return len(choices) == 0 || slices.Contains(choices, strings.ToLower(s)) }
	return k
}

func accepting(valid func(string) bool) func(string) (any, bool) {
	return func(s string) (any, bool) { return s, valid(s) }
}

func parseText(s string) (any, bool) { return s, !strings.ContainsRune(s, 0) }

// ParseBool reads a boolean in any of the spellings that YAML 1.1 and shells have.
func ParseBool(s string) (value, ok bool) {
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

func integer(name, want string, least, most float64) *Kind {
	return &Kind{Name: name, Want: want, Parse: func(s string) (any, bool) {
		f, ok := parseNumber(s)
		return int(f), ok && f == math.Trunc(f) && least <= f && f <= most
	}}
}

func parseTurns(s string) (any, bool) {
	switch strings.ToLower(s) {
	case "-1", "none", "unlimited", "inf":
		return 0, true
	}
	return Count.Parse(s)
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
	_, validPort := Port.Parse(u.Port())
	return validPort || u.Port() == ""
}

// Absolute returns a value of the kind [HostPath] so that it names the same file from any folder.
// It leaves alone the word none, which stands for no file.
func Absolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && path != "" && path != "none" {
		return absolute
	}
	return path
}
