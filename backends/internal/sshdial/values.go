package sshdial

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The methods here return a directive's value or its default. They leave a
// mistake in c.err, to be checked once.

func (c *config) fail(l line, err error) {
	if err != nil && c.err == nil {
		c.err = l.blame(err)
	}
}

// value parses a directive that takes one word.
func value[T any](c *config, name string, otherwise T, parse func(string) (T, error)) T {
	if len(c.lines[name]) == 0 {
		return otherwise
	}
	l := c.lines[name][0]
	if len(l.words) > 1 {
		c.fail(l, fmt.Errorf("%q follows the value", l.words[1]))
	}
	parsed, err := parse(l.words[0])
	c.fail(l, err)
	return parsed
}

func (c *config) word(name string) string {
	return value(c, name, "", func(word string) (string, error) { return word, nil })
}

// choice returns one of the words allowed, by default the first.
func (c *config) choice(name string, allowed ...string) string {
	return value(c, name, allowed[0], func(word string) (string, error) {
		word = strings.ToLower(word)
		word = cmp.Or(map[string]string{"true": "yes", "false": "no"}[word], word)
		if !slices.Contains(allowed, word) {
			return "", fmt.Errorf("%q is not one of %s", word, strings.Join(allowed, ", "))
		}
		return word, nil
	})
}

// flag reads a yes or no that is no by default.
func (c *config) flag(name string) bool { return c.choice(name, "no", "yes") == "yes" }

func (c *config) count(name string, otherwise int) int {
	return value(c, name, otherwise, func(word string) (int, error) {
		n, err := strconv.ParseUint(word, 10, 31)
		if err != nil {
			return 0, fmt.Errorf("%q is not a number", word)
		}
		return int(n), nil
	})
}

// parseTime reads seconds, or a sum such as 1m30s. Zero stands for none.
func parseTime(word string) (total time.Duration, err error) {
	if word == "none" {
		return 0, nil
	}
	seconds := map[string]time.Duration{"": 1, "s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
	for rest := strings.ToLower(word); rest != ""; {
		digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		end := min(digits+1, len(rest))
		n, err := strconv.ParseUint(rest[:digits], 10, 31)
		unit := seconds[rest[digits:end]]
		if total += time.Duration(n) * unit; err != nil || unit == 0 || total >= 1<<31 {
			return 0, fmt.Errorf("%q is not a length of time", word)
		}
		rest = rest[end:]
	}
	return total * time.Second, nil
}

// paths returns the files that all directives in a slot name, each once.
func (c *config) paths(name string, otherwise ...string) (paths []string) {
	if len(c.lines[name]) == 0 {
		return otherwise
	}
	for _, l := range c.lines[name] {
		for _, word := range l.words {
			path, err := c.expandPath(word)
			c.fail(l, err)
			if !strings.EqualFold(word, "none") && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// hostName keeps its case until the files have been read once.
func (c *config) hostName() string {
	if c.finalName != "" {
		return c.finalName
	}
	return value(c, "hostname", c.alias, func(word string) (string, error) {
		if strings.Contains(strings.NewReplacer("%%", "", "%h", "").Replace(word), "%") {
			return "", fmt.Errorf("%q has a token other than %%h and %%%%", word)
		}
		return unbracket(strings.NewReplacer("%%", "%", "%h", c.alias).Replace(word)), nil
	})
}

// lowerName spares the name of an interface that follows an address.
func lowerName(name string) string {
	address, _, _ := strings.Cut(name, "%")
	return strings.ToLower(address) + name[len(address):]
}

func (c *config) remoteUser() string { return cmp.Or(c.destination.user, c.word("user"), c.local.user) }

func (c *config) remotePort() int { return cmp.Or(c.port, value(c, "port", 22, parsePort)) }

func (c *config) keyAlias() string { return strings.ToLower(c.word("hostkeyalias")) }

func (c *config) canonicalizes() string {
	return c.choice("canonicalizehostname", "no", "yes", "always")
}
