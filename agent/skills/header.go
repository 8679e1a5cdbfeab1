package skills

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/userfile"
)

// The format's limits, in characters.
const maxName, maxDescription = 64, 1024

// header is what Berth uses of a skill's front matter.
type header struct {
	Name, Description string
	// Platforms is Hermes Agent's, and one name or a list.
	Platforms any
}

// parseHeader is more lenient than the format, as other agents are. The name is set also beside an error.
func parseHeader(text, folder string) (h header, err error) {
	lines, err := frontMatter(userfile.EscapeInvalid(text))
	if err == nil {
		err = yaml.Unmarshal([]byte(strings.Join(lines, "\n")), &h)
	}
	if err != nil && yaml.Unmarshal([]byte(mend(lines)), &h) == nil && h.Description != "" {
		err = nil
	}
	h.Name = cmp.Or(strings.TrimSpace(h.Name), folder)
	h.Description = fmt.Sprintf("%.*s", maxDescription, strings.Join(strings.Fields(h.Description), " "))
	switch {
	case err != nil:
		return h, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	case userfile.HasEscaped(h.Name + h.Description):
		return h, fmt.Errorf("its name or description: %w; save the file as UTF-8", userfile.ErrNotUTF8)
	case h.Description == "":
		return h, errors.New("its front matter has no description")
	case !isUsable(h.Name):
		return h, fmt.Errorf("the name %.80q must be at most %d letters, digits and hyphens", h.Name, maxName)
	}
	return h, nil
}

// frontMatter keeps the lines above it as empty ones, so that an error has the file's own line number.
func frontMatter(text string) (lines []string, err error) {
	begun := false
	for line := range strings.Lines(text) {
		// Text from a web page has no-break spaces.
		switch line = strings.TrimRight(strings.ReplaceAll(line, "\u00a0", " "), " \t\n"); {
		case begun && line == "---":
			return lines, nil
		case begun || line == "":
			lines = append(lines, line)
		case line == "---":
			begun, lines = true, append(lines, "")
		default:
			return nil, errors.New("it does not begin with front matter: ---, a name, a description, ---")
		}
	}
	return nil, errors.New("it has no front matter that ends with a line of ---")
}

// mend rewrites front matter that is not quite YAML. It keeps the last of each key
// that Berth uses, and quotes a plain description, in which a colon is the commonest slip.
func mend(lines []string) string {
	values, key := map[string]string{}, ""
	for _, line := range lines {
		if name, value, ok := strings.Cut(line, ":"); ok && startsWithLetter(name) {
			key, values[name] = name, value
		} else if !strings.HasPrefix(line, "#") {
			values[key] += "\n" + line
		}
	}
	if text := strings.TrimSpace(values["description"]); startsWithLetter(text) {
		values["description"] = strconv.Quote(text)
	}
	return fmt.Sprintf("name: %s\ndescription: %s\nplatforms: %s\n", values["name"], values["description"], values["platforms"])
}

func startsWithLetter(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(first)
}

// isUsable reports whether a name can be that of a folder, in any sandbox.
func isUsable(name string) bool {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.: ", r)
	}
	return utf8.RuneCountInString(name) <= maxName && !skipped(name) && !strings.ContainsFunc(name, odd)
}

// isProper reports whether a name is as the format asks.
func isProper(name string) bool {
	odd := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_' }
	return name != "" && name[0] != '-' && isUsable(name) && !strings.ContainsFunc(name, odd)
}

func (h header) suits(system string) bool {
	platforms := strings.FieldsFunc(strings.ToLower(fmt.Sprint(h.Platforms)), func(r rune) bool { return !unicode.IsLetter(r) })
	return h.Platforms == nil || len(platforms) == 0 || slices.Contains(platforms, system) || system == "darwin" && slices.Contains(platforms, "macos")
}
