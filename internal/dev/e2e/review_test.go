package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// reviewFlags returns those of a session's JSON, as lines of "path: reason".
func (r result) reviewFlags() (lines string) {
	r.w.Helper()
	var session struct {
		Flags []struct{ Path, Reason string } `json:"review_flags"`
	}
	r.decode(&session)
	for _, flag := range session.Flags {
		lines += flag.Path + ": " + flag.Reason + "\n"
	}
	return lines
}

// flagsOf runs a line, which must succeed, and returns the review flags after it.
func (w *world) flagsOf(line string, flags ...string) string {
	w.Helper()
	return w.berth(append(append([]string{"exec", "--json"}, flags...), "--", "set -e; "+line)...).want(0).reviewFlags()
}

func TestChangesThatWouldRunAreNamedEverywhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "package.json", `{"version": "1"}`, "web/package.json", `{"version": "1"}`, ".github/workflows/old.yml", "on: push", "main.go", "")
	w.git("config", "core.hooksPath", "tools/on-commit")
	w.serve(scripted.Steps(terminal(`mkdir -p .husky .vscode tools/on-commit sub; rm .github/workflows/old.yml; ln -s /etc/hosts out; ln -s main.go in
		touch .github/workflows/ci.yml .husky/pre-commit tools/on-commit/pre-push sub/MAKEFILE .envrc .vscode/tasks.json .gitattributes .gitmodules .berth.yaml
		echo '{"scripts": {"postinstall": "true"}}' > package.json; echo '{"version": "2"}' > web/package.json; echo package main > main.go`), scripted.Say("done")))
	want := strings.Fields(`.berth.yaml .envrc .gitattributes .github/workflows/ci.yml .github/workflows/old.yml .gitmodules .husky/pre-commit
		.vscode/tasks.json out package.json sub/MAKEFILE tools/on-commit/pre-push`)

	summary := w.berth("run", "change things").want(0).stderr
	flags := w.berth("show", "last", "--json").want(0).reviewFlags()
	var paths []string
	for line := range strings.Lines(flags) {
		path, _, _ := strings.Cut(line, ": ")
		paths = append(paths, path)
	}
	expect.Equal(t, "the flagged paths", strings.Join(paths, " "), strings.Join(want, " "))

	applied := w.berth("apply", "last").want(0).stdout
	w.sh("git reset -q --hard; git clean -qfd")
	for _, output := range []string{summary, w.berth("show", "last").want(0).stdout, applied, w.berth("merge", "last").want(0).stdout} {
		expect.Contains(t, output, strings.Split(flags, "\n")...)
	}
}

func TestFlagsFollowTheSessionsFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "main.go", "", "scripts/check", "", "rules.txt", "", "a/b/keep", "")
	w.sh(`ln -s ../../scripts/check .git/hooks/pre-commit; ln -s rules.txt Makefile; ln -s a/b via; ln -s via/.. parent; ln -s /etc/hosts old; git add .; git commit -qm Links`)
	expect.Equal(t, "ordinary work", w.flagsOf("echo package main > main.go"), "")
	expect.Equal(t, "through links", w.flagsOf("echo x > rules.txt; echo x > scripts/check; rm via; ln -s . via", "-r", "last"),
		"parent: is a link to outside the repository\nrules.txt: runs on your machine, through a link\nscripts/check: runs on your machine as a git hook\n")
	expect.Equal(t, "after an undo", w.berth("undo", "last", "--json").want(0).reviewFlags(), "")

	w.write(*w.show("last").Worktree+"/.envrc", "")
	expect.Contains(t, w.berth("merge", "last", "--json").want(0).reviewFlags(), ".envrc: ")
	expect.Contains(t, w.flagsOf("touch justfile", "--set", "worktree=false"), "justfile: ")
}

func TestSecretsInTheDiffAreFlaggedAndNotShown(t *testing.T) {
	t.Parallel()
	known, old, token := rand.Text(), fakeToken(), fakeToken()
	w := newWorld(t, "edited", old+"\n", "moved", old+" too\n", "extended", old+"\n")
	w.env = append(w.env, "API_TOKEN="+known, "OTHER="+token, "BERTH_TERMINAL_ENV_PASSTHROUGH=API_TOKEN,OTHER")
	flags := w.flagsOf(`echo $OTHER > gone; git add gone; git commit -qm "With $API_TOKEN"; git rm -q gone; git commit -qm Without
		echo more >> edited; mv moved elsewhere; echo $OTHER >> extended; printf '\0\1%s\0' $API_TOKEN > binary; echo $API_TOKEN > Makefile`)
	commit := w.git("rev-parse", "--short=12", "berth/"+w.show("last").Session+"~2")
	expect.Equal(t, "the flags", flags, `Makefile: adds a secret (API_TOKEN)
binary: adds a secret (API_TOKEN)
commit `+commit+`: has a secret (API_TOKEN) in its message; merge --squash leaves it out
extended: adds a secret (github-token)
gone: has a secret (github-token) in commit `+commit+`; merge --squash leaves it out
Makefile: runs on your machine
`)
	expect.Lacks(t, w.berth("merge", "last").want(0).stdout, known, token)

	w.exec("echo $OTHER > gone; git add gone; git commit -qm With; git rm -q gone; git commit -qm Without")
	expect.Contains(t, w.berth("merge", "last").want(0).stdout, "gone: has a secret")
}

func TestFilesNamedLikeSecretsAreFlagged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.write("secrets.env", "TOKEN=hunter2\n")
	expect.Equal(t, "the flags", w.flagsOf("echo A=1 | tee .env .env.example", "--dirty"),
		".env: may hold secrets, by its name\nsecrets.env: may hold secrets, by its name\n")
}

func TestManyAndHugeFilesStayBounded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	flags := w.flagsOf(`for i in $(seq 300); do : > $i.mk; done; head -c 40000000 /dev/zero > huge; ln -s /etc/hosts zz`)
	expect.Equal(t, "flags in the JSON", strings.Count(flags, "\n"), 302)
	expect.Contains(t, w.berth("show", "last").want(0).stdout, "huge: was not searched", "zz: is a link to outside", "and 261 more to review")
}
