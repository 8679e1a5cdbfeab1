package forge

import (
	"context"
	"net/url"
	"strings"
)

// A Repository is a repository's name on a forge.
type Repository struct{ Owner, Name string }

func (r Repository) String() string { return r.Owner + "/" + r.Name }

// Is reports whether two names are those of one repository. Forges ignore letter case.
func (r Repository) Is(other Repository) bool { return strings.EqualFold(r.String(), other.String()) }

func (r Repository) path() string {
	return "/repos/" + url.PathEscape(r.Owner) + "/" + url.PathEscape(r.Name)
}

// An address is what the URL of a git remote says.
type address struct {
	Repository
	// web is the forge's root, for a remote on HTTP. user is what the URL has before its host.
	web  string
	user *url.Userinfo
	// sshHost is the host or its alias, for a remote on SSH.
	sshHost string
}

// parseAddress reads a remote's URL. It reports false for a folder, and for any other URL that names no owner and repository on a host.
func parseAddress(remote string) (address, bool) {
	if !strings.Contains(remote, "://") {
		host, path, isSCP := cutSCP(remote)
		if !isSCP {
			return address{}, false
		}
		remote = "ssh://" + host + "/" + path
	}
	u, err := url.Parse(remote)
	if err != nil || u.Hostname() == "" || strings.HasPrefix(u.Hostname(), "-") {
		return address{}, false
	}
	parts := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	owner := len(parts) - 2
	if owner < 0 {
		return address{}, false
	}
	a := address{Repository: Repository{parts[owner], strings.TrimSuffix(parts[owner+1], ".git")}}
	switch u.Scheme {
	case "http", "https":
		root := url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/" + strings.Join(parts[:owner], "/")}
		a.web = normalRoot(root.String())
		a.user = u.User
	case "ssh", "git+ssh", "ssh+git":
		a.sshHost = u.Hostname()
	default:
		return address{}, false
	}
	return a, true
}

// cutSCP splits an address of the form user@host:path, in which an IPv6 host has brackets.
func cutSCP(remote string) (host, path string, ok bool) {
	if host, path, ok = strings.Cut(remote, "]:"); ok {
		host += "]"
	} else {
		host, path, ok = strings.Cut(remote, ":")
	}
	return host, path, ok && !strings.Contains(host, "/") && !strings.HasPrefix(path, ":")
}

// normalRoot spells a forge's root in one way, so that roots can be compared. A bare host means HTTPS. A malformed root gives nothing.
func normalRoot(root string) string {
	if !strings.Contains(root, "://") {
		root = "https://" + root
	}
	u, err := url.Parse(root)
	if err != nil || u.Hostname() == "" {
		return ""
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	if host == "github.com" || host == "www.github.com" || host == "ssh.github.com" {
		return gitHubCom
	}
	return u.Scheme + "://" + host + strings.TrimRight(u.EscapedPath(), "/")
}

// hostOf returns the host of a root, without its port.
func hostOf(root string) string {
	u, err := url.Parse(root)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// root returns the root of the forge that has an address. For SSH, a log-in may know the forge's port and folder.
func (a address) root(ctx context.Context, logins []login) string {
	if a.web != "" {
		return a.web
	}
	if root := knownRoot(a.sshHost, logins); root != "" {
		return root
	}
	host := sshHostName(ctx, a.sshHost)
	if root := knownRoot(host, logins); root != "" {
		return root
	}
	if strings.Contains(a.sshHost, ".") && !strings.HasPrefix(a.sshHost, host) { // a name in its own right, unlike "work" or "host.example-work"
		host = a.sshHost
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return normalRoot(host)
}

func knownRoot(sshHost string, logins []login) string {
	if normalRoot(sshHost) == gitHubCom {
		return gitHubCom
	}
	for _, l := range logins {
		if strings.EqualFold(sshHost, hostOf(l.root)) || strings.EqualFold(sshHost, hostOf(normalRoot(l.sshHost))) {
			return l.root
		}
	}
	return ""
}

// sshHostName returns the host that the user's SSH settings give for an alias. It makes no connection.
func sshHostName(ctx context.Context, alias string) string {
	for line := range strings.Lines(outputOf(ctx, nil, "ssh", "-G", "--", alias)) {
		if host, ok := strings.CutPrefix(line, "hostname "); ok {
			return strings.TrimSpace(host)
		}
	}
	return alias
}
