package registry

import (
	"cmp"
	"strings"
	"unicode"
)

// A machine is an entry of .netrc.
type machine struct{ name, login, password string }

// readNetrc gives a credential to each registry that has none, if .netrc names its host. It adds no registry.
func (u User) readNetrc(f *Found) {
	machines := parseNetrc(u.text(cmp.Or(u.env["NETRC"], u.inHome(".netrc"))))
	for _, s := range f.sources {
		for _, m := range machines {
			named := strings.EqualFold(m.name, s.Target.Host) || strings.EqualFold(m.name, s.Target.String())
			if named && m.password != "" && !f.hasLogin(s.Address) {
				f.logIn(s, basic(m.login, m.password))
			}
		}
	}
}

// parseNetrc returns the entries in order. The entry for every host, default, has no name.
func parseNetrc(text string) []machine {
	machines := []machine{{}}
	for text != "" {
		var keyword string
		keyword, text = netrcWord(text)
		last := &machines[len(machines)-1]
		switch keyword = strings.ToLower(keyword); {
		case strings.HasPrefix(keyword, "#"):
			_, text, _ = strings.Cut(text, "\n")
		case keyword == "macdef": // a macro ends at an empty line
			_, text, _ = strings.Cut(text, "\n\n")
		case keyword == "default":
			machines = append(machines, machine{})
		case keyword == "machine":
			var name string
			name, text = netrcWord(text)
			machines = append(machines, machine{name: name})
		case keyword == "login" || keyword == "user":
			last.login, text = netrcWord(text)
		case keyword == "password":
			last.password, text = netrcWord(text)
		case keyword == "account":
			_, text = netrcWord(text)
		}
	}
	return machines
}

// netrcWord takes the next word, which may be in double quotes with backslashes, as curl and Python read it.
func netrcWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexFunc(text+" ", unicode.IsSpace)
		return text[:end], text[end:]
	}
	var quoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(quoted), text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		quoted = append(quoted, text[i])
	}
	return string(quoted), ""
}
