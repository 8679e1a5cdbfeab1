package config

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A FileKind says how a project's file is searched for secrets. Lower kinds are likelier to hold some.
type FileKind int

// The kinds of files.
const (
	DotenvFile FileKind = iota
	// SettingsFile is JSON, YAML, TOML, INI or the like, or a file that holds one key.
	SettingsFile
	// CodeFile is a program's source that is named like settings. Only its quoted texts are values.
	CodeFile
	OtherFile
)

var (
	settingsExtensions = strings.Fields(".json .jsonc .json5 .yaml .yml .toml .ini .cfg .cnf .conf .config .properties .tfvars .tfstate .xml .txt .key .token .secret .secrets")
	settingsWords      = strings.Fields("secret credential password token key setting config local")
	// plainValues are what a project's settings say under names such as SECRET_KEY, and its code is full of.
	plainValues = strings.Fields("development production insecure standard database application authorization")
)

// KindOfFile goes by the name alone.
func KindOfFile(name string) FileKind {
	base := strings.ToLower(path.Base(name))
	extension := path.Ext(strings.TrimPrefix(base, "."))
	switch {
	case slices.Contains(strings.FieldsFunc(base, func(r rune) bool { return strings.ContainsRune("._-", r) }), "env") && !isCodeExtension(extension),
		slices.Contains([]string{".envrc", ".flaskenv", ".dev.vars"}, base):
		return DotenvFile
	case extension == "" || slices.Contains(settingsExtensions, extension):
		return SettingsFile
	case !slices.ContainsFunc(settingsWords, func(word string) bool { return strings.Contains(base, word) }) && !strings.Contains(base, "env"):
		return OtherFile
	case isCodeExtension(extension):
		return CodeFile
	}
	return SettingsFile
}

func isCodeExtension(extension string) bool {
	return slices.Contains(strings.Fields(".py .js .mjs .cjs .ts .php .rb .go .rs .java .kt .swift .cs .dart .exs .lua .h .c"), extension)
}

// SecretsInFile returns the secrets in the text of a project's file, by the rules for
// Berth's own settings. It stops at a little more than most of them.
func SecretsInFile(name, text string, most int) []Secret {
	search := fileSearch{most: most}
	kind := KindOfFile(name)
	if kind == OtherFile {
		return nil
	}
	if kind == DotenvFile {
		search.dotenv(text)
	}
	search.pairs(text, kind)
	search.withoutNames(path.Base(name), text)
	return search.found
}

type fileSearch struct {
	found secrets
	most  int
}

func (s *fileSearch) isFull() bool { return len(s.found) > s.most }

// take judges one value by a rule of [secrets].
func (s *fileSearch) take(rule func(*secrets, string, string), name, value string) {
	if s.isFull() {
		return
	}
	var candidates secrets
	rule(&candidates, name, value)
	for _, c := range candidates {
		if c.Value == value && isHarmless(name, value) {
			continue
		}
		// A tool shows an invalid byte as something else, and may show one line of several.
		for part := range strings.FieldsFuncSeq(c.Value, func(r rune) bool { return r == utf8.RuneError || r == '\n' }) {
			if !s.isFull() && !strings.HasPrefix(part, "-----") && (!strings.Contains(c.Value, "\n") || isOpaque(strings.TrimSpace(part))) {
				s.found.add(name, part)
			}
		}
	}
}

// isHarmless knows the settings of a project whose names only mention a secret, such as JWT_EXPIRY or AUTH_STRATEGY.
func isHarmless(name, value string) bool {
	if isOpaque(value) {
		return false
	}
	if slices.Contains(plainValues, strings.ToLower(value)) || strings.HasPrefix(value, "$") && isVariableKey(value[1:]) {
		return true
	}
	words := wordsOf(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if last == "key" && len(words) == 1 && !isVariableKey(name) { // as in any list of keys and values
		return true
	}
	isWordOrNumber := !strings.ContainsFunc(value, unicode.IsLetter) || !strings.ContainsFunc(value, unicode.IsDigit) && !strings.ContainsAny(value, "!@#$%^&*+=")
	return isWordOrNumber && !namesSecret(last, value)
}

// dotenv also takes the assignments that are commented out, as a key for production often is.
func (s *fileSearch) dotenv(text string) {
	lines := strings.Split(text, "\n")
	uncommented := make([]string, len(lines))
	for i, line := range lines {
		uncommented[i] = strings.TrimLeft(line, "# \t")
		if isProse(line) {
			uncommented[i] = ""
		}
	}
	for _, a := range slices.Concat(parseDotenv(lines), parseDotenv(uncommented)) {
		if !a.malformed {
			s.take((*secrets).addVariable, a.name, strings.Trim(a.value, "`"))
		}
	}
}

// pairPatterns find a name and then its value: quoted, unquoted up to a comment, or as XML has them.
var pairPatterns = sync.OnceValue(func() []*regexp.Regexp {
	const name = `([A-Za-z_][\w.-]{0,99})`
	return []*regexp.Regexp{
		regexp.MustCompile(name + `["']?\]?[ \t]*(?:=>|:=|[:=,]|[ \t]value=)[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)')`),
		regexp.MustCompile(name + `[ \t]*(?:=|:[ \t])[ \t]*([^\s"'{\[|>#].*?)[ \t]*(?:[ \t][#;].*)?$`),
		regexp.MustCompile(`<` + name + `>([^<]+)</`),
	}
})

// pairs reads a line at a time, which serves for most formats and for files that are not quite valid.
func (s *fileSearch) pairs(text string, kind FileKind) {
	patterns := pairPatterns()
	if kind == CodeFile {
		patterns = patterns[:1]
	}
	for line := range strings.SplitSeq(text, "\n") {
		if s.isFull() || !mayHoldSecret(line) || isProse(line) {
			continue
		}
		for _, pattern := range patterns {
			for _, match := range pattern.FindAllStringSubmatch(line, -1) {
				s.take((*secrets).addNamed, match[1], strings.Join(match[2:], ""))
			}
		}
	}
}

// isProse tells a comment in words from a setting that is commented out.
func isProse(line string) bool {
	rest, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
	rest, _, _ = strings.Cut(rest, " #")
	return isComment && len(strings.Fields(rest)) > 4 && !strings.ContainsAny(rest, `"'`)
}

// mayHoldSecret spares most lines the patterns, which are slow.
func mayHoldSecret(line string) bool {
	line = strings.ToLower(line)
	inLine := func(word string) bool { return strings.Contains(line, word) }
	return inLine("://") || slices.ContainsFunc(secretEndings, inLine) || slices.ContainsFunc(secretWords, inLine)
}

// withoutNames reads the files whose own names say what their values are.
func (s *fileSearch) withoutNames(base, text string) {
	name := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(base, "."), ".txt"), ".", "_")
	words := strings.Fields(text)
	for i, word := range words {
		switch {
		case strings.HasSuffix(name, "netrc"):
			if i > 0 && words[i-1] == "password" {
				s.take((*secrets).add, "password", word)
			}
		case name == "pgpass":
			if fields := strings.SplitN(word, ":", 5); len(fields) == 5 {
				s.take((*secrets).add, "password", fields[4])
			}
		case name == "git-credentials":
			s.take((*secrets).addNamed, "password", word)
		case len(words) == 1 && !strings.ContainsAny(strings.TrimRight(word, "="), `="{<`):
			s.take((*secrets).addNamed, name, word)
		}
	}
}
