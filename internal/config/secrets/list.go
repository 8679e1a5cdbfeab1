// Package secrets tells which values in settings, variables and a project's files are secrets, so that they can be masked.
//
// It goes by the names of the values and by their looks. It passes over values that ordinary text is full of.
package secrets

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/config/setting"
)

// Secret is a value that must not be shown, under the name of its variable or setting.
type Secret struct{ Name, Value string }

// A List has each secret once, under the first name that it was found by.
type List []Secret

// Add takes a value that is meant as a secret, unless masking it would only wreck ordinary text.
func (s *List) Add(name, value string) {
	value = strings.TrimSpace(value)
	if scheme, rest, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token", "bot"}, strings.ToLower(scheme)) {
		value = strings.TrimSpace(rest)
	}
	if !isDummy(value) && !slices.ContainsFunc(*s, func(other Secret) bool { return other.Value == value }) {
		*s = append(*s, Secret{name, value})
	}
}

// AddNamed takes a value by its name, and the secret parts of an address or a connection string.
func (s *List) AddNamed(name, value string) {
	if _, rest, isURL := strings.Cut(value, "://"); isURL && !strings.ContainsAny(value, " \n") {
		s.addURL(name, rest)
	} else if namesSecret(name, value) {
		s.Add(name, value)
	}
	for _, pair := range strings.FieldsFunc(value, func(r rune) bool { return r == ';' || r == ' ' }) {
		if key, value, _ := strings.Cut(pair, "="); len(key) <= 32 && namesSecret(key, value) && !strings.Contains(value, "&") {
			s.Add(name, value)
		}
	}
}

// AddVariable also takes what a .env holds under any other name, unless it is plainly a setting.
func (s *List) AddVariable(name, value string) {
	if strings.HasPrefix(name, setting.SecretPrefix) || !isSettingName(name) && isOpaque(value) {
		s.Add(name, value)
	}
	s.AddNamed(name, value)
}

// addURL takes apart what follows the scheme. A password often has signs in it that url.Parse refuses.
func (s *List) addURL(name, rest string) {
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		if password != user {
			plain, _ := url.PathUnescape(password)
			s.Add(name, plain)
			s.Add(name, password)
		}
		if isGenerated(user) {
			s.Add(name, user)
		}
	}
	for part := range strings.SplitSeq(path, "/") {
		if isGenerated(part) || len(part) >= 12 && !strings.Contains(part, ".") && hasRandomRun(part) { // as in a webhook's address
			s.Add(name, part)
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); namesSecret(key, value) {
			plain, _ := url.QueryUnescape(value)
			s.Add(name, cmp.Or(plain, value))
		}
	}
}

func isGenerated(text string) bool {
	return len(text) >= 20 && strings.ContainsFunc(text, unicode.IsDigit) && !strings.ContainsAny(text, ".,") &&
		(strings.ContainsFunc(text, unicode.IsUpper) || !strings.ContainsAny(text, "-_"))
}
