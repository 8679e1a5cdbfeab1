package web

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"regexp"
	"strings"
)

// maxGivenPerText bounds the addresses that are taken from one text.
const maxGivenPerText = 10_000

// Given is a file of the addresses that the user or a search result has given.
// The model has had no part in writing them, so reading one carries no text away.
// The file has a digest of each address on a line, and is only appended to.
// The empty name holds nothing.
type Given string

// addressPattern matches a URL, and one that begins with its host.
const addressPattern = `(?i)https?://` + inAddress + `+|(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d+)?(?:[/?]` + inAddress + `*)?`

// inAddress matches a character that does not end an address.
const inAddress = `[^\s<>"` + "`" + `\pZ“”«»，。]`

// AddFrom adds the addresses in a text that the user has written.
func (g Given) AddFrom(text string) error {
	if !strings.Contains(text, ".") && !strings.Contains(text, "://") {
		return nil
	}
	const punctuation, mostTrimmed = ".,;:!?)]}'’*_|", 8
	var addresses []string
	text = strings.NewReplacer("](", " ", ",http", " http").Replace(text) // a Markdown link, and a list
	for _, address := range regexp.MustCompile(addressPattern).FindAllString(text, maxGivenPerText) {
		// A sign at the end may be the address's or the sentence's.
		for range mostTrimmed {
			addresses = append(addresses, address)
			if !strings.Contains(address, "://") {
				addresses = append(addresses, "http://"+address)
			}
			last := strings.LastIndexAny(address, punctuation)
			if last < 0 || len([]rune(address[last:])) > 1 {
				break
			}
			address = address[:last]
		}
	}
	return g.Add(addresses...)
}

// Add adds whole addresses, and passes over what is none.
func (g Given) Add(addresses ...string) error {
	var lines strings.Builder
	for _, address := range addresses {
		if u, err := url.Parse(withScheme(address)); err == nil && isWeb(u) {
			lines.WriteString(lineFor(u))
		}
	}
	if g == "" || lines.Len() == 0 {
		return nil
	}
	file, err := os.OpenFile(string(g), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(lines.String())
	return errors.Join(err, file.Close())
}

// Has reports whether exactly this address was given.
func (g Given) Has(u *url.URL) bool {
	lines, _ := os.ReadFile(string(g)) // without the file, nothing was given
	return strings.Contains(string(lines), lineFor(u))
}

// follow adds where a given address redirects to, if that is on the same site.
func (g Given) follow(from, to *url.URL) error {
	site := func(u *url.URL) string { return strings.TrimPrefix(plainHost(u.Hostname()), "www.") + ":" + u.Port() }
	if site(from) != site(to) || !g.Has(from) {
		return nil
	}
	return g.Add(to.String())
}

// lineFor is the same for two addresses that make the same request. A fragment is never sent.
func lineFor(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return digest(strings.Join([]string{u.Scheme, plainHost(u.Hostname()), port, u.RequestURI()}, " ")) + "\n"
}
