package broker

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"html"
	"io"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/berth/berth/policy/secret"
)

const (
	// Shorter texts turn up in packages by chance, and overwriting them would spoil the packages.
	leastSecret = 6
	leastWord   = 12
	// blank takes the place of each byte of a secret, so that a reply keeps its length.
	blank = '*'
)

// Secrets returns what must not be shown of a header's value: its token, or the password in Basic form and as it is.
func Secrets(value string) []string {
	scheme, token, hasScheme := cutScheme(value)
	if !hasScheme {
		found := []string{value}
		for pair := range strings.SplitSeq(value, ";") { // as in a cookie
			if _, assigned, _ := strings.Cut(pair, "="); assigned != "" {
				found = append(found, assigned)
			}
		}
		return found
	}
	pair, err := base64.StdEncoding.DecodeString(token)
	if err != nil || !strings.EqualFold(scheme, "basic") {
		return []string{token}
	}
	user, password, _ := strings.Cut(string(pair), ":")
	switch {
	case password != "" && password != "x-oauth-basic":
		return []string{token, password, string(pair)}
	case len(user) >= leastWord: // a token stands in the user's place
		return []string{token, user}
	}
	return []string{token}
}

// cutScheme splits a value such as "Bearer abc".
func cutScheme(value string) (scheme, token string, found bool) {
	scheme, token, found = strings.Cut(value, " ")
	isWord := !strings.ContainsFunc(scheme, func(r rune) bool { return !unicode.IsLetter(r) && r != '-' })
	return scheme, strings.TrimSpace(token), found && isWord
}

// A Scrubber blanks credentials in what servers send.
//
// It guards against servers that repeat a request, as in an error page. It cannot stop one that disguises a credential on purpose.
type Scrubber struct {
	spellings [][]byte
	// byOpening has the spellings by their first two bytes, and opens marks its keys, so that one quick pass finds them all.
	byOpening map[uint16][][]byte
	opens     [1 << 16]bool
}

// NewScrubber takes the values of headers. Text that also stands in public, which the sandbox knows, is no secret.
func NewScrubber(values []string, public string) *Scrubber {
	var all []string
	for _, value := range values {
		for _, part := range Secrets(value) {
			if isDistinctive(part) && !strings.Contains(public, part) {
				all = append(all, spellings(part)...)
			}
		}
		if _, token, hasScheme := cutScheme(value); hasScheme && len(value) >= leastSecret && !isDistinctive(token) {
			all = append(all, spellings(value)...)
		}
	}
	slices.Sort(all)
	s := &Scrubber{byOpening: map[uint16][][]byte{}}
	for _, spelling := range slices.Compact(all) {
		s.spellings = append(s.spellings, []byte(spelling))
		key := opening(spelling[0], spelling[1])
		s.byOpening[key] = append(s.byOpening[key], []byte(spelling))
		s.opens[key] = true
	}
	return s
}

func opening(first, second byte) uint16 { return uint16(first)<<8 | uint16(second) }

// isDistinctive tells a secret from an ordinary word or number.
func isDistinctive(text string) bool {
	hasSomeButNotOnly := func(class func(rune) bool) bool {
		return strings.ContainsFunc(text, class) && strings.TrimFunc(text, class) != ""
	}
	isMixed := hasSomeButNotOnly(unicode.IsLower) || hasSomeButNotOnly(unicode.IsUpper)
	return len(text) >= leastWord || len(text) >= leastSecret && isMixed
}

// spellings returns a text as it is, and as the usual encoders write it.
func spellings(text string) []string {
	quoted, _ := json.Marshal(text) // every string has a JSON form
	inJSON := string(quoted[1 : len(quoted)-1])
	all := append(secret.Spellings(text), url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text), inJSON)
	for _, escapes := range [][]string{
		{`"`, `\"`, `\`, `\\`}, {"/", `\/`}, {"=", `\u003d`}, {"+", `\u002B`}, // JSON from JavaScript, PHP, Gson and .NET
		{"+", "%2b", "/", "%2f", "=", "%3d"}, {"+", "%2B", "=", "%3D"}, {"/", "&#x2F;", "=", "&#x3D;"},
	} {
		all = append(all, strings.NewReplacer(escapes...).Replace(text))
	}
	return all
}

// overwrite blanks the secrets in data, whose first bytes, as many as covered, belong to a secret that began earlier.
// If more is to come, it stops where a secret may begin that data holds only in part.
// It returns how many bytes are done, and how many of the rest belong to a secret.
func (s *Scrubber) overwrite(data []byte, covered int, more bool) (done, stillCovered int) {
	for i := range data {
		if i+1 == len(data) || s.opens[opening(data[i], data[i+1])] {
			rest := data[i:]
			for _, spelling := range s.candidates(rest) {
				if bytes.HasPrefix(rest, spelling) {
					covered = max(covered, i+len(spelling))
				} else if more && bytes.HasPrefix(spelling, rest) {
					return i, max(covered-i, 0)
				}
			}
		}
		if i < covered {
			data[i] = blank
		}
	}
	return len(data), 0
}

// candidates returns the spellings that may begin where data does.
func (s *Scrubber) candidates(data []byte) [][]byte {
	if len(data) == 1 {
		return s.spellings
	}
	return s.byOpening[opening(data[0], data[1])]
}

// ScrubText returns text with its secrets blanked.
func (s *Scrubber) ScrubText(text string) string {
	data := []byte(text)
	s.overwrite(data, 0, false)
	return string(data)
}

// A scrubbedReader reads a stream without its secrets. It holds back only what may be the start of a secret, so events arrive when they are sent.
type scrubbedReader struct {
	secrets *Scrubber
	source  io.Reader
	buffer  []byte
	// ready may be read, and held follows it in the buffer. Covered counts the bytes of held that belong to a secret.
	ready, held []byte
	covered     int
	err         error
}

func (s *scrubbedReader) Read(p []byte) (int, error) {
	for len(s.ready) == 0 && s.err == nil {
		s.fill()
	}
	if len(s.ready) == 0 {
		return 0, s.err
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

// fill drops what is held if the stream is cut, since that may be most of a secret.
func (s *scrubbedReader) fill() {
	const chunk = 32 << 10
	data := slices.Grow(append(s.buffer[:0], s.held...), chunk)
	n, err := s.source.Read(data[len(data):cap(data)])
	data = data[:len(data)+n]
	done, covered := s.secrets.overwrite(data, s.covered, err != io.EOF)
	s.buffer = data
	s.ready, s.held = data[:done], data[done:]
	s.covered = covered
	s.err = err
}
