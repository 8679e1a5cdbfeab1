package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

type secrets []Secret

// add takes a value that is meant as a secret, unless masking it would only wreck ordinary text.
func (s *secrets) add(name, value string) {
	value = strings.TrimSpace(value)
	if scheme, rest, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token", "bot"}, strings.ToLower(scheme)) {
		value = strings.TrimSpace(rest)
	}
	if !isDummy(value) && !slices.ContainsFunc(*s, func(other Secret) bool { return other.Value == value }) {
		*s = append(*s, Secret{name, value})
	}
}

// addNamed takes a value by its name, and the secret parts of an address or a connection string.
func (s *secrets) addNamed(name, value string) {
	if _, rest, isURL := strings.Cut(value, "://"); isURL && !strings.ContainsAny(value, " \n") {
		s.addURL(name, rest)
	} else if namesSecret(name, value) {
		s.add(name, value)
	}
	for _, pair := range strings.FieldsFunc(value, func(r rune) bool { return r == ';' || r == ' ' }) {
		if key, value, _ := strings.Cut(pair, "="); len(key) <= 32 && namesSecret(key, value) && !strings.Contains(value, "&") {
			s.add(name, value)
		}
	}
}

// addVariable also takes what a .env holds under any other name, unless it is plainly a setting.
func (s *secrets) addVariable(name, value string) {
	if strings.HasPrefix(name, secretPrefix) || !isSettingName(name) && isOpaque(value) {
		s.add(name, value)
	}
	s.addNamed(name, value)
}

// addURL takes apart what follows the scheme. A password often has signs in it that url.Parse refuses.
func (s *secrets) addURL(name, rest string) {
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		if password != user {
			plain, _ := url.PathUnescape(password)
			s.add(name, plain)
			s.add(name, password)
		}
		if isGenerated(user) {
			s.add(name, user)
		}
	}
	for part := range strings.SplitSeq(path, "/") {
		if isGenerated(part) || len(part) >= 12 && !strings.Contains(part, ".") && hasRandomRun(part) { // as in a webhook's address
			s.add(name, part)
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); namesSecret(key, value) {
			plain, _ := url.QueryUnescape(value)
			s.add(name, cmp.Or(plain, value))
		}
	}
}

func isGenerated(text string) bool {
	return len(text) >= 20 && strings.ContainsFunc(text, unicode.IsDigit) && !strings.ContainsAny(text, ".,") &&
		(strings.ContainsFunc(text, unicode.IsUpper) || !strings.ContainsAny(text, "-_"))
}
