package registry

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/broker"
)

// A machine is an entry of .netrc.
type machine struct{ name, login, password string }

// readNetrc gives a credential to each registry that has none, if .netrc names its host. It adds no registry.
func (u User) readNetrc(f *Found) {
	machines := parseNetrc(u.text(cmp.Or(u.env["NETRC"], u.inHome(".netrc"))))
	for _, s := range f.sources {
		for _, m := range machines {
			named := strings.EqualFold(m.name, s.Target.Host) || strings.EqualFold(m.name, s.Target.String())
			if named && m.password != "" && !f.hasOwnLogin(s) {
				f.logIn(s, basic(m.login, m.password))
			}
		}
	}
}

// hasOwnLogin does not count npm's token for a whole server as the credential of another tool's registry there.
func (f Found) hasOwnLogin(s source) bool {
	if s.kind == broker.NPM {
		return f.hasLogin(s.Address)
	}
	return slices.ContainsFunc(f.Logins, func(l broker.Login) bool { return l.Contains(s.Address) && s.folders[0].Contains(l.Address) })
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
