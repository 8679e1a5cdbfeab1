package engine

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/hint"
)

const hostHint = "write it as unix:///path/to/socket, tcp://host:port or ssh://user@host"

func scheme(host string) string {
	name, _, _ := strings.Cut(host, "://")
	return name
}

// completeHost fills in what the docker command lets a host leave out.
func completeHost(host string) (string, error) {
	if host = strings.TrimSpace(host); !strings.Contains(host, "://") {
		host = "tcp://" + host
	}
	target, err := parseHost(host)
	if err != nil {
		return "", err
	}
	switch target.Scheme {
	case "unix":
		path, err := filepath.Abs(cmp.Or(target.Path, systemSocket))
		return "unix://" + path, err
	case "tcp":
		return "tcp://" + net.JoinHostPort(cmp.Or(target.Hostname(), "localhost"), cmp.Or(target.Port(), "2375")) + target.Path, nil
	}
	return host, nil
}

// parseHost takes a host apart. Its errors never repeat a password.
func parseHost(host string) (*url.URL, error) {
	if path, ok := strings.CutPrefix(host, "unix://"); ok {
		return &url.URL{Scheme: "unix", Path: path}, nil // a path, in which % and ? mean nothing
	}
	target, err := url.Parse(host)
	if err != nil {
		return nil, hint.Errorf("the Docker host is not an address: %w", errors.Unwrap(err)).Hint(hostHint)
	}
	if problem := hostProblem(target); problem != "" {
		return nil, hint.Errorf("the Docker host %q %s", target.Redacted(), problem).Hint(hostHint)
	}
	return target, nil
}

func hostProblem(target *url.URL) string {
	_, password := target.User.Password()
	switch {
	case target.Scheme != "tcp" && target.Scheme != "ssh":
		return "is of a kind that Berth cannot reach"
	case password:
		return "may not hold a password"
	case target.RawQuery != "" || target.Fragment != "":
		return "may not have a ? or # part"
	case target.Scheme == "tcp":
		return ""
	case target.Hostname() == "":
		return "names no machine"
	case !inert(target.Hostname()) || !inert(target.User.Username()) || !inert(target.Path):
		return "has characters that ssh or a shell would act on"
	}
	return ""
}

// inert reports whether ssh cannot take a word for an option, and a shell (the
// remote one, or that of a ProxyCommand) cannot take it for a command.
func inert(word string) bool {
	return !strings.HasPrefix(word, "-") && !strings.ContainsFunc(word, func(r rune) bool {
		return r <= ' ' || strings.ContainsRune("!\"#$&'()*;<>?[\\]^`{|}~", r)
	})
}
