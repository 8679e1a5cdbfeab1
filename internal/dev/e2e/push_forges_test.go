package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/githublab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// aGitea is a Gitea on which ann and bob have accounts.
type aGitea struct {
	*lab.Gitea
	tokens map[string]string
}

func (g aGitea) call(w *world, account, method, path string, fields args, result any) {
	w.Helper()
	expect.NoError(w, g.Call(account, method, path, fields, result))
}

// newProject gives ann a repository with the files, and returns her checkout. Git has her token from a credential helper.
func (g aGitea) newProject(t *testing.T, name string, files ...string) *world {
	w := newWorld(t, files...)
	g.call(w, "ann", http.MethodPost, "/user/repos", args{"name": name}, nil)
	w.write(w.home+"/.git-credentials", strings.Replace(g.URL, "://", "://ann:"+g.tokens["ann"]+"@", 1)+"\n")
	w.sh(fmt.Sprintf("git config --global credential.helper store; git remote add origin %s/ann/%s.git; git push -qu origin main", g.Root, name))
	w.until("Gitea to take note of the first push", func() bool {
		var repository struct{ Empty bool }
		g.call(w, "ann", http.MethodGet, "/repos/ann/"+name, nil, &repository)
		return !repository.Empty
	})
	return w
}

func TestGitea(t *testing.T) {
	t.Parallel()
	testenv.NeedServer(t, lab.GiteaMissing)
	testenv.Need(t, "git-lfs", "ssh")
	server, err := lab.StartGitea()
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	g := aGitea{server, map[string]string{}}
	for _, name := range []string{"ann", "bob"} {
		g.tokens[name], err = g.AddUser(name)
		expect.NoError(t, err)
	}
	for name, test := range map[string]func(*testing.T, aGitea){
		"one pull request": checkOnePullRequest, "a fork over SSH": checkForkOverSSH, "LFS and prompts": checkLFSAndPrompts,
		"from the page": checkPullRequestFromThePage,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, g)
		})
	}
}

func checkOnePullRequest(t *testing.T, g aGitea) {
	w := g.newProject(t, "plain", "a", "one\n")
	const repository = "/repos/ann/plain"
	g.call(w, "ann", http.MethodPost, repository+"/issues", args{"title": "Stays open"}, nil)
	secret := fakeToken()
	answer := "Fixes #1, @bob.\n```\n![picture](x.png) <h1>large</h1> " + secret + " " + g.tokens["ann"]
	w.serve(scripted.Steps(terminal("echo two >> a; touch Makefile; git add -A; git commit -qm 'Add two for @bob'"), scripted.Say(answer)))
	s := w.berth("run", "--json", "--verify", "grep two a", "add a line\nand close #1").want(0).info()

	opened := w.publish("pr", s.Session, "--draft").PullRequest
	expect.Equal(t, "the pull request", fmt.Sprint(opened), fmt.Sprintf("{2 %s/ann/plain/pulls/2 ann/plain main true true}", g.Root))
	var pull struct{ Title, Body string }
	g.call(w, "ann", http.MethodGet, repository+"/pulls/2", nil, &pull)
	expect.Equal(t, "the title", pull.Title, "WIP: Add two for @\u2060bob")
	expect.Contains(t, pull.Body, "add a line\nand close", "<h1>large</h1>", "The check has passed.", "grep two a", "Makefile: runs on your machine")
	expect.Lacks(t, pull.Body, secret, g.tokens["ann"])
	var page string
	g.call(w, "ann", http.MethodPost, "/markdown", args{"Text": pull.Body, "Mode": "comment", "Context": "/code/ann/plain"}, &page)
	expect.Contains(t, page, "<h3", "&lt;h1&gt;large")
	expect.Lacks(t, page, "<img", "<h1", "href=")
	var references []struct{ Type string }
	g.call(w, "ann", http.MethodGet, repository+"/issues/1/timeline", nil, &references)
	expect.Lacks(t, fmt.Sprint(references), "pull_ref")

	// A newer pull request takes the first page of the list.
	g.call(w, "ann", http.MethodPost, repository+"/branches", args{"new_branch_name": "other", "old_ref_name": "berth/" + s.Session}, nil)
	g.call(w, "ann", http.MethodPost, repository+"/pulls", args{"title": "Another", "head": "other", "base": "main"}, nil)
	g.call(w, "ann", http.MethodPatch, repository+"/pulls/2", args{"title": "Ann's title", "body": "Ann's words\n\n" + pull.Body}, nil)
	w.again(s, "touch b")
	expect.Contains(t, w.berth("pr", s.Session).want(0).stdout, "updated pull request #2, into main of ann/plain")
	g.call(w, "ann", http.MethodGet, repository+"/pulls/2", nil, &pull)
	expect.Equal(t, "the title", pull.Title, "Ann's title")
	expect.Contains(t, pull.Body, "Ann's words", "add a line")
	expect.Lacks(t, pull.Body, "The check has passed.")
	expect.Equal(t, "it is a draft again", w.publish("pr", s.Session, "--draft").PullRequest.Draft, true)
}

func checkForkOverSSH(t *testing.T, g aGitea) {
	w := g.newProject(t, "forked", "a", "")
	g.call(w, "bob", http.MethodPost, "/repos/ann/forked/forks", args{}, nil)
	key := w.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key; cat ~/key.pub; rm ~/.git-credentials")
	g.call(w, "bob", http.MethodPost, "/user/keys", args{"title": "key", "key": key}, nil)
	w.write(w.home+"/ssh_config", fmt.Sprintf("Port %d\nIdentityFile %s/key\nIdentitiesOnly yes\nUserKnownHostsFile %[2]s/known_hosts\n", g.SSHPort, w.home))
	w.write(w.home+"/.config/tea/config.yml", fmt.Sprintf("logins:\n- url: %s\n  token: %s\n", g.Root, g.tokens["bob"]))
	w.sh(fmt.Sprintf(`git config core.sshCommand "ssh -F $HOME/ssh_config"; git remote set-url origin git@127.0.0.1:bob/forked.git
		git remote add upstream ssh://git@127.0.0.1:%d/ann/forked.git`, g.SSHPort))
	w.commit("Bob's own", "b", "")
	s := w.exec("touch c")

	expect.Contains(t, w.berth("pr", s.Session).want(1).stderr, "Host key verification failed", "without a terminal nothing is asked")
	w.write(w.home+"/known_hosts", g.HostKey)
	p := w.publish("pr", s.Session)
	expect.Equal(t, "the push", fmt.Sprintln(p.Remote, p.Others, p.PullRequest.Repository, p.PullRequest.Opened), "origin [{Bob's own}] ann/forked true\n")
	again := w.publish("pr", s.Session)
	expect.Equal(t, "the second time", fmt.Sprintln(again.Others, again.PullRequest.Number, again.PullRequest.Opened), "[{Bob's own}] 1 false\n")
}

func checkLFSAndPrompts(t *testing.T, g aGitea) {
	w := g.newProject(t, "large", ".gitattributes", "*.bin filter=lfs -text\n")
	w.git("lfs", "install", "--skip-repo")
	token := fakeToken()
	leaky := w.exec(fmt.Sprintf("printf %%s%%s %s %s >key.bin", token[:12], token[12:]))
	expect.Contains(t, w.berth("push", leaky.Session).want(2).stderr, "key.bin: has a secret (github-token)")
	s := w.exec("echo large content > a.bin")
	w.publish("push", s.Session)
	expect.Contains(t, w.onBranch(s, "a.bin"), "oid sha256:")
	var content string
	g.call(w, "ann", http.MethodGet, "/repos/ann/large/media/a.bin?ref="+url.QueryEscape("berth/"+s.Session), nil, &content)
	expect.Equal(t, "the content on the server", content, "large content\n")

	// Without a helper, git asks at a terminal, and only there. Its error names the address, in which a token is the user.
	w.sh("git config --global --unset credential.helper")
	w.git("remote", "set-url", "origin", strings.Replace(g.Root, "://", "://expired-token@", 1)+"/ann/large.git")
	said := w.berth("push", s.Session).want(1).stderr
	expect.Contains(t, said, "without a terminal nothing is asked")
	expect.Lacks(t, said, "expired-token")
	w.git("remote", "set-url", "origin", strings.Replace(g.Root, "://", "://ann@", 1)+"/ann/large.git")
	shown, keyboard, finish := w.onTerminal("push", s.Session)
	w.until("git's question", func() bool { return strings.Contains(shown.String(), "Password for") })
	w.press(keyboard, g.tokens["ann"]+"\n")
	expect.Contains(t, finish(0), "already has the work")
}

func TestGitHubsStandIn(t *testing.T) {
	t.Parallel()
	testenv.NeedServer(t, githublab.DescriptionMissing)
	w := newWorld(t, "a", "")
	w.sh("git branch release; for name in firm/tool me/tool firm/copy; do git clone -q --bare . ../github/$name.git; done")
	server, err := githublab.Start(w.root + "/github")
	expect.NoError(t, err)
	t.Cleanup(server.Close)
	server.MarkFork("me/tool", "firm/tool")
	server.MarkFork("firm/copy", "firm/tool")
	w.write(w.home+"/ca.pem", server.CertificatePEM())
	w.env = append(w.env, "SSL_CERT_FILE="+w.home+"/ca.pem", "GIT_SSL_CAINFO="+w.home+"/ca.pem", "GH_TOKEN=for-github-com")
	w.sh(fmt.Sprintf(`git remote add origin %s/firm/tool.git; git remote add mine %[1]s/me/tool; git remote add copy %[1]s/firm/copy
		git fetch -q origin; git switch -q release; git branch -qu origin/release`, server.URL))
	s := w.exec("touch b", "--verify", "true")

	expect.Contains(t, w.berth("pr", s.Session).want(1).stderr, "there is no token", "GH_ENTERPRISE_TOKEN")
	w.env = append(w.env, "GH_HOST="+server.Listener.Addr().String(), "GH_ENTERPRISE_TOKEN=has-expired")
	said := w.berth("pr", s.Session).want(1).stderr
	expect.Contains(t, said, "401", "the token from GH_ENTERPRISE_TOKEN")
	expect.Lacks(t, said, "has-expired")
	expect.Equal(t, "branches after a refusal", w.in("../github/firm/tool.git").branchNames(), "main\nrelease")

	w.env = append(w.env, "GH_ENTERPRISE_TOKEN="+server.Token)
	expect.Contains(t, w.berth("pr", s.Session, "--branch", "fix/b").want(0).stdout, "opened pull request #1, into release of firm/tool", server.URL+"/firm/tool/pull/1")
	w.again(s, "touch Makefile")
	expect.Contains(t, w.berth("pr", s.Session, "--draft").want(0).stderr, "open for review already")
	for _, fork := range []string{"mine", "copy"} {
		w.git("config", "remote.pushDefault", fork)
		w.publish("pr", s.Session, "--draft")
	}
	var pulls []string
	for _, pull := range server.Pulls() {
		pulls = append(pulls, fmt.Sprintf("%s:%s %s:%s %t", pull.From, pull.Head, pull.Into, pull.Base, pull.Draft))
		expect.Contains(t, pull.Body, "Makefile: runs on your machine")
	}
	expect.Equal(t, "the pull requests", strings.Join(pulls, ", "),
		"firm/tool:fix/b firm/tool:release false, me/tool:fix/b firm/tool:release true, firm/copy:fix/b firm/tool:release true")

	for _, file := range []string{githublab.DotCom, githublab.Enterprise} {
		description, err := githublab.Load(file)
		expect.NoError(t, err)
		operations := map[string]bool{}
		for _, exchange := range server.Exchanges() {
			expect.Lacks(t, exchange.Authorization, "for-github-com")
			if exchange.Route != "/meta" || file == githublab.Enterprise {
				expect.NoError(t, description.Check(exchange))
			}
			operations[exchange.Method+exchange.Route] = true
		}
		expect.Equal(t, "operations that were called", len(operations), 5)
		wrong := githublab.Exchange{
			Method: http.MethodPost, Route: "/repos/{owner}/{repo}/pulls", Query: url.Values{"limit": {"1"}}, Status: http.StatusCreated,
			Request: []byte(`{"head": "a", "draft": "yes", "text": ""}`), Response: []byte(`{"link": ""}`),
		}
		expect.Contains(t, fmt.Sprint(description.Check(wrong)), "?limit is not", "lacks base", "draft is not of the type", "text is not", "link is not")
	}
}
