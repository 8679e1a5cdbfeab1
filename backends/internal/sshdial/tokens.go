package sshdial

import (
	"cmp"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/internal/hint"
)

// purpose is what a text is expanded for.
type purpose int

const (
	forName purpose = iota
	// forPath also replaces ${VAR}.
	forPath
	// forShell refuses names that are not plain. Quoting them would not do,
	// since a token may itself stand within quotes.
	forShell
)

// expand replaces % tokens. What it puts in is not looked at again.
func (c *config) expand(text string, use purpose) (string, error) {
	var out strings.Builder
	for text != "" {
		var value string
		var err error
		switch {
		case text == "%":
			err = errors.New("a % ends the value")
		case text[0] == '%':
			value, err = c.token(text[1], use)
			text = text[2:]
		case use == forPath && strings.HasPrefix(text, "${"):
			value, text, err = c.variable(text[2:])
		default:
			value, text = text[:1], text[1:]
		}
		if err != nil {
			return "", err
		}
		out.WriteString(value)
	}
	return out.String(), nil
}

func (c *config) variable(text string) (value, rest string, err error) {
	name, rest, closed := strings.Cut(text, "}")
	if !closed {
		return "", "", errors.New("a ${ is not closed")
	}
	value, set := envvar.Map(c.environ)[name]
	if !set {
		return "", "", fmt.Errorf("%s is not set", name)
	}
	return value, rest, nil
}

func (c *config) token(letter byte, use purpose) (string, error) {
	var name string
	switch letter {
	case 'h':
		name = c.hostName()
	case 'k':
		name = cmp.Or(c.keyAlias(), c.alias)
	case 'n':
		name = c.alias
	case 'r':
		name = c.remoteUser()
	default:
		return c.localToken(letter)
	}
	if use == forShell && !isPlain(name) {
		return "", hint.Errorf("%q cannot be put in a command", name).Hint("write the name out in place of %%%c", letter)
	}
	return name, nil
}

// localToken returns the values that no setting can turn into syntax.
func (c *config) localToken(letter byte) (string, error) {
	machine, err := os.Hostname()
	switch letter {
	case '%':
		return "%", nil
	case 'C':
		if proxy := c.lines["proxy"]; len(proxy) > 0 && proxy[0].keyword == "proxyjump" { // which only newer versions hash too
			return "", unsupported{"the token %C behind a jump host"}
		}
		return fmt.Sprintf("%x", sha1.Sum([]byte(machine+c.hostName()+strconv.Itoa(c.remotePort())+c.remoteUser()))), err
	case 'd':
		home, _, err := c.splitHome("~")
		return home, err
	case 'i':
		return strconv.Itoa(os.Getuid()), nil
	case 'L':
		short, _, _ := strings.Cut(machine, ".")
		return short, err
	case 'l':
		return machine, err
	case 'p':
		return strconv.Itoa(c.remotePort()), nil
	case 'u':
		return c.local.user, nil
	}
	return "", unsupported{"the token %" + string(letter)}
}

// expandPath replaces a leading ~, tokens and variables.
func (c *config) expandPath(path string) (string, error) {
	home, rest, err := c.splitHome(path)
	if err != nil {
		return "", err
	}
	rest, err = c.expand(rest, forPath)
	return home + rest, err
}
