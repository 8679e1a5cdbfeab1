package forge

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/git"
)

// web answers every request in memory, and notes each that has a token.
type web struct {
	handle     http.HandlerFunc
	authorized []string
}

func (w *web) RoundTrip(r *http.Request) (*http.Response, error) {
	if token := r.Header.Get("Authorization"); token != "" {
		w.authorized = append(w.authorized, r.URL.String()+" "+token)
	}
	answer := httptest.NewRecorder()
	w.handle(answer, r)
	return answer.Result(), nil
}

// byHostName has a host be the forge that its name begins with.
func byHostName(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.Contains(r.URL.Path, "/repos/"), strings.HasPrefix(r.URL.Host, "gitea.") && strings.HasSuffix(r.URL.Path, "/api/v1/version"):
		_, _ = w.Write([]byte(`{"version": "1"}`))
	case strings.HasPrefix(r.URL.Host, "enterprise.") && r.URL.Path == "/api/v3/meta":
		w.Header().Set("X-GitHub-Enterprise-Version", "3.19.0")
	default:
		http.NotFound(w, r)
	}
}

// newUser returns the options of a user who has the variables, and log-ins of gh, tea and git for a few hosts.
func newUser(t *testing.T, network *web, variables string) Options {
	home := t.TempDir()
	files := map[string]string{
		"gh":         "#!/bin/sh\n" + `[ -z "$GH_ENTERPRISE_TOKEN" ] || exec echo "$GH_ENTERPRISE_TOKEN"; [ "$4" = enterprise.gh.test ] && echo from-gh`,
		"ssh":        "#!/bin/sh\n" + `case $3 in work | github.com-work) echo hostname github.com ;; *) echo "hostname $3" ;; esac`,
		".gitconfig": `[credential "https://enterprise.git.test"]` + "\n" + `helper = "!f() { echo username=me; echo password=from-git; }; f"`,
		".config/tea/config.yml": `logins:
- {url: "https://tea.test:3000/code/", token: second}
- {url: "https://tea.test:3000/code", token: from-tea, ssh_host: "ssh.tea.test:2222", default: true}`,
	}
	for name, text := range files {
		file := filepath.Join(home, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		expect.NoError(t, os.WriteFile(file, []byte(text+"\n"), 0o700))
	}
	t.Setenv("PATH", home+":"+os.Getenv("PATH"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	env := map[string]string{"HOME": home}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
		t.Setenv(name, value)
	}
	return Options{Getenv: func(name string) string { return env[name] }, Git: git.Runner{Dir: home}, transport: network}
}

func TestATokenGoesOnlyToItsOwnForge(t *testing.T) {
	const (
		all     = "GH_TOKEN=a GITHUB_TOKEN=b GH_ENTERPRISE_TOKEN=c GITEA_TOKEN=d"
		dotCom  = "https://api.github.com/repos/o/r Bearer "
		noToken = "there is no token"
		other   = "is not on GitHub or Gitea"
	)
	for _, c := range []struct{ remote, variables, want string }{
		{"https://github.com/o/r.git", all, dotCom + "a"},
		{"http://GitHub.com/o/r/", all, dotCom + "a"},
		{"git@github.com:o/r.git", "GITHUB_TOKEN=b", dotCom + "b"},
		{"ssh://git@ssh.github.com:443/o/r", all, dotCom + "a"},
		{"work:o/r", all, dotCom + "a"},
		{"git@github.com-work:/o/r.git", all, dotCom + "a"},
		{"https://github.com/o/r", "GITHUB_TOKEN=b GITHUB_SERVER_URL=https://enterprise.test", noToken},
		{"https://enterprise.test/o/r", "GITHUB_TOKEN=b GITHUB_SERVER_URL=https://enterprise.test", "https://enterprise.test/api/v3/repos/o/r Bearer b"},
		{"https://enterprise.test/o/r", all, noToken},
		{"git@enterprise.test:o/r", all + " GH_HOST=enterprise.test", "https://enterprise.test/api/v3/repos/o/r Bearer c"},
		{"http://enterprise.test/o/r", all + " GH_HOST=enterprise.test", noToken},
		{"https://enterprise.test:8443/o/r", all + " GH_HOST=enterprise.test", noToken},
		{"https://enterprise.gh.test/o/r", all, "https://enterprise.gh.test/api/v3/repos/o/r Bearer from-gh"},
		{"git@enterprise.git.test:o/r", all, "https://enterprise.git.test/api/v3/repos/o/r Bearer from-git"},
		{"https://firm.ghe.com/o/r", all, noToken},
		{"https://firm.ghe.com/o/r", all + " GH_HOST=firm.ghe.com", "https://api.firm.ghe.com/repos/o/r Bearer a"},
		{"https://gitea.test/o/r", all, noToken},
		{"https://gitea.test/o/r", all + " GITEA_INSTANCE_URL=https://gitea.other.test", noToken},
		{"https://gitea.test:443/sub/o/r", all + " GITEA_INSTANCE_URL=https://gitea.test/sub/", "https://gitea.test/sub/api/v1/repos/o/r Bearer d"},
		{"https://me:word@gitea.test/o/r", "", "https://gitea.test/api/v1/repos/o/r Basic bWU6d29yZA=="},
		{"ssh://git@ssh.tea.test:2222/o/r.git", all, "https://tea.test:3000/code/api/v1/repos/o/r Bearer from-tea"},
		{"https://github.com.example.test/o/r", all, other},
		{"https://github.com@example.test/o/r", all, other},
		{"git@example.test:group/o/r.git", all, other},
		{"/srv/git:old/o/r.git", all, other},
		{"file:///srv/o/r.git", all, other},
	} {
		t.Run(c.remote, func(t *testing.T) {
			network := &web{handle: byHostName}
			f, err := Find(t.Context(), c.remote, newUser(t, network, c.variables))
			if c.want == noToken || c.want == other {
				expect.Contains(t, fmt.Sprint(err), c.want)
				expect.Equal(t, "is another forge", errors.Is(err, ErrOther), c.want == other)
				expect.Equal(t, "requests with a token", len(network.authorized), 0)
				return
			}
			expect.NoError(t, err)
			name, _ := f.Locate(t.Context(), c.remote)
			_, err = f.Describe(t.Context(), name)
			expect.NoError(t, err)
			expect.Equal(t, "requests with a token", strings.Join(network.authorized, "\n"), c.want)
		})
	}
}

func TestARedirectIsFollowedOnlyOnTheSameServer(t *testing.T) {
	for target, followed := range map[string]bool{
		"https://api.github.com/repositories/1":     true,
		"https://sub.api.github.com/repositories/1": false,
		"http://api.github.com/repositories/1":      false,
	} {
		network := &web{handle: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/repos/o/r" {
				http.Redirect(w, r, target, http.StatusMovedPermanently)
			} else {
				_, _ = w.Write([]byte(`{"full_name": "new/name"}`))
			}
		}}
		f, err := Find(t.Context(), "git@github.com:o/r", newUser(t, network, "GH_TOKEN=token"))
		expect.NoError(t, err)
		found, err := f.Describe(t.Context(), Repository{"o", "r"})
		expect.Equal(t, target+" is followed", err == nil && found.String() == "new/name", followed)
		expect.Equal(t, target+" gets the token", len(network.authorized) > 1, followed)
	}
}

func TestQuotedTextStaysText(t *testing.T) {
	for _, text := range []string{"a\n```\n<img src=x>", "a\r````\r![x](y)", strings.Repeat("`", 500), sectionEnd, "``\x00`\n# a"} {
		lines := strings.Split(Quote(text, 200), "\n")
		fence := lines[len(lines)-1]
		expect.Equal(t, "the first line", lines[0], fence+"text")
		expect.Lacks(t, strings.Join(lines[1:len(lines)-1], "\n"), fence, sectionEnd, "\r")
	}
	quoted := Quote("@ann (@org/team) fixes #1, o/r#2, !3, @GH-4 and https://host.test/o/r/issues/5; me@example.com #include", 1000)
	expect.Lacks(t, quoted, "@ann", "@org", "#1", "#2", "!3", "GH-4", "issues/5")
	expect.Contains(t, quoted, "me@example.com", "#include")
	expect.Equal(t, "a text that is cut", Quote("ééé", 3), "```text\né [...]\n```")
}

func TestAnUpdateKeepsWhatPeopleHaveWritten(t *testing.T) {
	body := withSection("above\r\n"+withSection("", "old")+"\r\nbelow", "new")
	expect.Equal(t, "the body", body, "above\r\n"+withSection("", "new")+"\r\nbelow")
	body = withSection(withSection(sectionBegin+"mine", "old"), "new")
	expect.Equal(t, "a body that had lost its end", body, "mine\n\n"+withSection("", "new"))
}
