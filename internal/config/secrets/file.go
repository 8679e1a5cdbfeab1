package secrets

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/internal/config/file"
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
	// OtherFile is any other script, source or text. Its names mention keys and tokens for many reasons, so its values must look the part.
	OtherFile
)

// Bounds on the search of an [OtherFile], which keep logs, data and minified code out of it.
const (
	maxOtherSize = 128 << 10
	maxOtherLine = 2000
)

var (
	settingsExtensions = strings.Fields(".json .jsonc .json5 .yaml .yml .toml .ini .cfg .cnf .conf .config .properties .tfvars .tfstate .xml .plist .txt .key .token .secret .secrets")
	settingsWords      = strings.Fields("secret credential password token key setting config local")
	// variableWords end the name of a secret only in a variable, since code has other uses for them.
	variableWords = strings.Fields("pin session phrase")
	// plainValues are what a project's settings say under names such as SECRET_KEY, and its code is full of.
	plainValues = strings.Fields("development production insecure standard database application authorization true false none null empty test dummy string")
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
	return slices.Contains(strings.Fields(".py .js .mjs .cjs .ts .php .rb .go .rs .java .kt .swift .cs .dart .exs .lua .h .c .jsx .tsx .vue .scala .ex .cpp"), extension)
}

// InFile returns the secrets in the text of a project's file, by the rules for
// Berth's own settings. It stops at a little more than most of them.
func InFile(name, text string, most int) []Secret {
	search := fileSearch{most: most, kind: KindOfFile(name), isCode: isCodeExtension(strings.ToLower(path.Ext(name)))}
	if search.kind == OtherFile && len(text) > maxOtherSize {
		return nil
	}
	if search.kind == DotenvFile {
		search.dotenv(text)
	}
	search.pairs(text)
	search.entries(text)
	search.valuesBelowNames(text)
	if search.kind != OtherFile {
		search.withoutNames(path.Base(name), text)
	}
	return search.found
}

type fileSearch struct {
	found List
	most  int
	kind  FileKind
	// isCode says that only quoted texts are values.
	isCode bool
}

func (s *fileSearch) isFull() bool { return len(s.found) > s.most }

// take judges one value by a rule of [secrets].
func (s *fileSearch) take(rule func(*List, string, string), name, value string) {
	if s.isFull() {
		return
	}
	var candidates List
	rule(&candidates, name, value)
	for _, c := range candidates {
		if c.Value != value || !isHarmless(name, value) {
			s.keep(name, c.Value)
		}
	}
}

// keep adds a secret in the parts that a tool may show: an invalid byte becomes something else, and a line may come alone.
func (s *fileSearch) keep(name, value string) {
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == utf8.RuneError || r == '\n' }) {
		if !s.isFull() && !strings.HasPrefix(part, "-----") && (!strings.Contains(value, "\n") || isOpaque(strings.TrimSpace(part))) {
			s.found.Add(name, part)
		}
	}
}

// keepWithName is for a password such as 123456, which is too ordinary to be masked
// wherever it stands. The secret is then the whole assignment, as it is written.
func (s *fileSearch) keepWithName(name, value, assignment string) {
	words := wordsOf(name)
	if s.isFull() || len(words) == 0 || len(value) < 4 || isStandIn(value) || isPlain(value) || isPath(value) || strings.Contains(value, "://") {
		return
	}
	last := words[len(words)-1]
	named := namesSecret(last, value) && !slices.Contains(words, "public")
	if file.IsVariableKey(name) {
		named = named || slices.Contains(variableWords, last)
	} else if strings.HasSuffix(last, "key") { // as in sortKey
		named = named && strings.Contains(strings.ToLower(name), "api")
	}
	if named && !slices.ContainsFunc(s.found, func(known Secret) bool { return strings.Contains(assignment, known.Value) }) {
		s.found = append(s.found, Secret{name, assignment})
	}
}

// isPlain knows the values that are no secrets under any name.
func isPlain(value string) bool {
	return slices.Contains(plainValues, strings.ToLower(value)) || strings.HasPrefix(value, "$") && file.IsVariableKey(value[1:])
}

// isHarmless knows the settings of a project whose names only mention a secret, such as JWT_EXPIRY or AUTH_STRATEGY.
func isHarmless(name, value string) bool {
	if isOpaque(value) {
		return false
	}
	if isPlain(value) {
		return true
	}
	words := wordsOf(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if last == "key" && len(words) == 1 && !file.IsVariableKey(name) { // as in any list of keys and values
		return true
	}
	return isWordOrNumber(value) && !namesSecret(last, value)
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
	for _, a := range slices.Concat(file.ParseDotenv(lines), file.ParseDotenv(uncommented)) {
		if a.Malformed {
			continue
		}
		value := strings.Trim(a.Value, "`")
		s.take((*List).AddVariable, a.Name, value)
		if !isSettingName(a.Name) && !isPath(value) && !strings.Contains(value, "://") && (hasRandomRun(value) || isPassphrase(value)) {
			s.keep(a.Name, value)
			if _, password, _ := strings.Cut(value, ":"); hasRandomRun(password) {
				s.keep(a.Name, password)
			}
		}
		s.keepWithName(a.Name, value, a.Name+"="+value) // as env prints it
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
	return inLine("://") || slices.ContainsFunc(variableWords, inLine) || slices.ContainsFunc(secretEndings, inLine) || slices.ContainsFunc(secretWords, inLine)
}

// withoutNames reads the files whose own names say what their values are.
func (s *fileSearch) withoutNames(base, text string) {
	name := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(base, "."), ".txt"), ".", "_")
	words := strings.Fields(text)
	for i, word := range words {
		switch {
		case strings.HasSuffix(name, "netrc"):
			if i > 0 && words[i-1] == "password" {
				s.take((*List).Add, "password", word)
			}
		case name == "pgpass":
			if fields := strings.SplitN(word, ":", 5); len(fields) == 5 {
				s.take((*List).Add, "password", fields[4])
			}
		case name == "git-credentials":
			s.take((*List).AddNamed, "password", word)
		case len(words) == 1 && !strings.ContainsAny(strings.TrimRight(word, "="), `="{<`):
			s.take((*List).AddNamed, name, word)
		}
	}
}
