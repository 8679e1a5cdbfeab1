package secrets

import (
	"regexp"
	"strings"
	"sync"

	"github.com/berth/berth/internal/config/file"
)

// filePatterns find names and values in files of many formats, and in files that are not quite valid.
type filePatterns struct {
	// These have the assignment, the name and then the value as their groups.
	quoted, unquoted, element, shell, loose, plistEntry, envEntry *regexp.Regexp
	// opening is a name whose value is a list, or begins on the next line. item is one such value.
	opening, item *regexp.Regexp
	// computed is a text that a script or a template fills in.
	computed *regexp.Regexp
}

var patternsOfFiles = sync.OnceValue(func() filePatterns {
	const (
		name   = `([A-Za-z_][\w.-]{0,99})`
		quoted = `"((?:[^"\\]|\\.)*)"|'([^']*)'`
		word   = `([^\s"'$(){}\[\]<>;,|&\\=` + "`]+={0,2})"
	)
	return filePatterns{
		quoted:     regexp.MustCompile(`(["']?` + name + `["']?\]?[ \t]*(?:=>|:=|[:=,]|[ \t]value=)[ \t]*(?:` + quoted + `))`),
		unquoted:   regexp.MustCompile(`(` + name + `[ \t]*(?:=|:[ \t])[ \t]*([^\s"'{\[|>#].*?))[ \t]*(?:[ \t][#;].*)?$`),
		element:    regexp.MustCompile(`(<` + name + `>([^<]+)</)`),
		shell:      regexp.MustCompile(`(` + name + `=` + word + `)(?:[\s;"'` + "`]|$)"),
		loose:      regexp.MustCompile(`(` + name + `(?::|[ \t]+[:?]?=)[ \t]+([\w!@#%^*+/-]*\d[\w!@#%^*+/=-]*))\s*$`),
		plistEntry: regexp.MustCompile(`(<key>` + name + `</key>\s*<string>([^<]+)</string>)`),
		envEntry:   regexp.MustCompile(`(name: ["']?` + name + `["']?\s+value: (?:` + quoted + `|(\S+)))`),
		opening:    regexp.MustCompile(`^[\s{-]*["']?` + name + `["']?[ \t]*[:=][ \t]*(?:[>|][\d+-]*|[(\\]|(\[.*))?\s*(?:\s#.*)?$`),
		item:       regexp.MustCompile(quoted + `|([^\s"',\[\]]+)`),
		computed:   regexp.MustCompile(`\$[({]|\{\{|#\{|\{\w+\}|(?:^|\s)\$[A-Za-z_]\w*(?:$|[\s/:])`),
	}
})

// pairs finds the values that stand on one line with their names.
func (s *fileSearch) pairs(text string) {
	all := patternsOfFiles()
	patterns := []*regexp.Regexp{all.quoted, all.unquoted, all.element}
	if s.isCode {
		patterns = patterns[:1]
	} else if s.kind == OtherFile {
		patterns = []*regexp.Regexp{all.quoted, all.shell, all.loose, all.element}
	}
	for line := range strings.SplitSeq(text, "\n") {
		if s.isFull() || s.kind == OtherFile && len(line) > maxOtherLine || !mayHoldSecret(line) || isProse(line) {
			continue
		}
		for _, pattern := range patterns {
			s.takeMatches(pattern, line)
		}
	}
}

// entries finds the values of a property list, and of a container's variables in YAML.
func (s *fileSearch) entries(text string) {
	s.takeMatches(patternsOfFiles().plistEntry, text)
	s.takeMatches(patternsOfFiles().envEntry, text)
}

func (s *fileSearch) takeMatches(pattern *regexp.Regexp, text string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		assignment, name, value := match[1], match[2], strings.Join(match[3:], "")
		isComputed := patternsOfFiles().computed.MatchString(value)
		if s.kind != OtherFile || !isComputed && isUnusual(value) {
			s.take((*List).AddNamed, name, value)
		}
		// A comma stands in define('PASSWORD', 'letmein'), and also in any list of words.
		isList := !strings.ContainsAny(strings.Replace(assignment, value, "", 1), ":=>")
		if !isComputed && !strings.HasSuffix(value, " ") && (!isList || file.IsVariableKey(name) && !file.IsVariableKey(value)) {
			s.keepWithName(name, value, assignment)
		}
	}
}

// isUnusual is asked where a secret's name often has an ordinary word for its value.
func isUnusual(value string) bool {
	return !isWordOrNumber(value) || isPassphrase(value) && !strings.Contains(value, " ")
}

// valuesBelowNames finds the items of a list, and the values that begin on the line after their name.
func (s *fileSearch) valuesBelowNames(text string) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if s.isFull() || len(line) > maxOtherLine || !mayHoldSecret(line) {
			continue
		}
		match := patternsOfFiles().opening.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		name, list := match[1], match[2]
		s.takeItems(name, list)
		if strings.Contains(list, "]") {
			continue
		}
		for _, below := range lines[i+1:] {
			value, isItem := strings.CutPrefix(strings.TrimSpace(below), "- ")
			isQuoted := strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'")
			if strings.HasPrefix(value, "#") {
				continue
			}
			isInside := leadingSpace(below) > leadingSpace(line) || leadingSpace(below) == leadingSpace(line) && (isItem || isQuoted)
			if !isInside || strings.Contains(value+" ", ": ") || strings.Contains(value, `":`) || strings.Contains(value, " = ") {
				break
			}
			if isItem || list != "" || s.isCode || s.kind == OtherFile {
				s.takeItems(name, value)
			} else {
				s.take((*List).AddNamed, name, strings.Trim(value, `"',`))
			}
		}
	}
}

// takeItems passes over ordinary words, since a list such as secrets often has only the names of some.
func (s *fileSearch) takeItems(name, items string) {
	items, _, _ = strings.Cut(items, " #")
	for _, match := range patternsOfFiles().item.FindAllStringSubmatch(items, -1) {
		value, isUnquoted := strings.Join(match[1:], ""), match[3] != ""
		if !isUnusual(value) || s.isCode && isUnquoted || patternsOfFiles().computed.MatchString(value) {
			continue
		}
		s.take((*List).AddNamed, name, value)
		s.take((*List).AddNamed, strings.TrimRight(name, "sS"), value) // as in tokens
	}
}

func leadingSpace(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
