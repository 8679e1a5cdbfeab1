package forge

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/git"
)

// helperLimit is how long gh, ssh or a credential helper may take to answer.
const helperLimit = 30 * time.Second

// A login is what the user has set up for one forge. Its secret goes to that forge alone.
type login struct {
	root, sshHost string
	// kind is empty where the log-in does not tell. secret is empty where it only says which forge is at root.
	kind   Kind
	secret string
	// user is set if the secret may be a password.
	user string
	// source says where the secret is from, for a person.
	source string
}

// knownLogins returns the log-ins in the variables and in tea's settings, the first choice first.
// A token without a host of its own is never tried on the host that a remote happens to name.
func knownLogins(getenv func(string) string) (logins []login) {
	add := func(kind Kind, root, sshHost string, variables ...string) {
		if root = normalRoot(root); root == "" {
			return
		}
		for _, name := range variables {
			logins = append(logins, login{root: root, sshHost: sshHost, kind: kind, secret: strings.TrimSpace(getenv(name)), source: name})
		}
	}
	enterprise, workflow := getenv("GH_HOST"), getenv("GITHUB_SERVER_URL")
	cloud := gitHubCom
	if isEnterpriseCloud(normalRoot(enterprise)) {
		cloud = enterprise
	}
	add(GitHub, cloud, "", "GH_TOKEN")
	if normalRoot(enterprise) != gitHubCom {
		add(GitHub, enterprise, "", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
	}
	add(Gitea, getenv("GITEA_INSTANCE_URL"), getenv("GITEA_INSTANCE_SSH_HOST"), "GITEA_TOKEN")
	add(Gitea, getenv("GITEA_SERVER_URL"), "", "GITEA_SERVER_TOKEN", "GITEA_TOKEN")
	add("", cmp.Or(workflow, cloud), "", "GITHUB_TOKEN") // in a workflow, the token is that of the server which runs it
	return append(logins, teaLogins(getenv)...)
}

// teaLogins returns the log-ins of Gitea's command line, its default first.
func teaLogins(getenv func(string) string) (logins []login) {
	home := getenv("HOME")
	files := []string{
		filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "tea", "config.yml"),
		filepath.Join(home, "Library", "Application Support", "tea", "config.yml"),
		filepath.Join(home, ".tea", "tea.yml"),
	}
	for _, file := range files {
		if !filepath.IsAbs(file) {
			continue
		}
		var settings struct {
			Logins []struct {
				URL, Token string
				Default    bool
				SSHHost    string `yaml:"ssh_host"`
			}
		}
		text, _ := os.ReadFile(file)        // most users have no such file
		_ = yaml.Unmarshal(text, &settings) // its error could quote a token
		for _, entry := range settings.Logins {
			place := len(logins)
			if entry.Default {
				place = 0
			}
			logins = slices.Insert(logins, place, login{root: normalRoot(entry.URL), sshHost: entry.SSHHost, kind: Gitea, secret: entry.Token, source: "tea's log-in"})
		}
	}
	return logins
}

// ghLogin returns the log-in that GitHub's command line has stored for a forge. Its secret is empty if there is none.
func ghLogin(ctx context.Context, root string) login {
	host, isHTTPS := strings.CutPrefix(root, "https://")
	if !isHTTPS || strings.Contains(host, "/") {
		return login{}
	}
	// gh would answer with these, whatever the host.
	unset := []string{"GH_TOKEN=", "GITHUB_TOKEN=", "GH_ENTERPRISE_TOKEN=", "GITHUB_ENTERPRISE_TOKEN="}
	token := strings.TrimSpace(outputOf(ctx, unset, "gh", "auth", "token", "--hostname", host))
	return login{root: root, kind: GitHub, secret: token, source: "gh's log-in"}
}

// gitLogin returns what git would log in with at a repository's web address. Its secret is empty if git would have to ask.
func gitLogin(ctx context.Context, g git.Runner, root string, a address) login {
	l := login{root: root, source: "git's credentials"}
	u, err := url.Parse(root + "/" + a.Owner + "/" + a.Name + ".git")
	if err != nil {
		return l
	}
	u.User = a.user
	ctx, cancel := context.WithTimeout(ctx, helperLimit)
	defer cancel()
	answer, _ := g.WithInput("url="+u.String()+"\n\n").Output(ctx, "credential", "fill") // it fails if no helper knows the host
	for line := range strings.SplitSeq(answer, "\n") {
		switch key, value, _ := strings.Cut(line, "="); key {
		case "username":
			l.user = value
		case "password":
			l.secret = value
		}
	}
	if l.secret == "x-oauth-basic" { // which says that the user's name is the token
		l.secret = l.user
		l.user = ""
	}
	return l
}

// outputOf returns what a program prints, or nothing if it is missing or fails. The program has no terminal to ask at.
func outputOf(ctx context.Context, env []string, name string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, helperLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return string(output)
}
