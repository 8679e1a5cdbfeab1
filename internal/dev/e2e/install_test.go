package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

const releaseTag = "v0.0.7"

// cloneOfSource returns a clone of a repository that has this source, tagged.
// edit may change the files first. The repository itself is deleted.
func cloneOfSource(t *testing.T, edit func(*world)) *world {
	t.Helper()
	w := newWorld(t)
	source := os.DirFS("../../..")
	expect.NoError(t, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			if slices.Contains([]string{".git", "bin", "dist", "built"}, filepath.Base(path)) && entry.IsDir() {
				return fs.SkipDir
			}
			return err
		}
		if path != ".git" { // as in a linked worktree
			w.write(path, w.read(absolute(t, "../../../"+path)))
		}
		return nil
	}))
	edit(w)
	w.commit("A release")
	w.git("tag", releaseTag)
	w.git("clone", "--quiet", "file://"+w.dir, w.root+"/clone")
	expect.NoError(t, os.RemoveAll(w.dir))
	return w.in(w.root + "/clone")
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	expect.NoError(t, err)
	return path
}

// compile runs a line with the tester's own Go, caches and home, for as long as it takes.
func (w *world) compile(line string) {
	w.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = w.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", line, err, output)
	}
}

func TestInstalledByGo(t *testing.T) {
	t.Parallel()
	w := cloneOfSource(t, func(*world) {})
	w.compile(`GOBIN="$PWD/../bin" go install -buildvcs=true ./cmd/berth; rm -rf "$PWD"`)
	tryInstalled(t, w.root+"/bin/berth", true)
}

func TestInstalledFromARelease(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "goreleaser", "make", "dpkg", "groff")
	system := runtime.GOOS + "_" + runtime.GOARCH
	w := cloneOfSource(t, func(w *world) { // each further system would take minutes
		w.write(".goreleaser.yaml", regexp.MustCompile(`targets: .*`).ReplaceAllString(w.read(".goreleaser.yaml"), "targets: ["+system+"]"))
	})
	w.compile(`make release RELEASE=--skip=publish,validate; mv dist ..; rm -rf "$PWD"`)
	w = w.in(w.root)
	t.Run("archive", func(t *testing.T) {
		w.sh("tar -xzf dist/*.tar.gz; mv berth_* archive; cd archive; ls LICENSE docs/commands.md docs/reference/json.md share/berth.bash share/berth.zsh share/berth.fish share/berth.1.gz")
		expect.Contains(t, w.read("archive/share/licences.txt"), "===== github.com/spf13/cobra", "Apache License")
		tryInstalled(t, w.root+"/archive/berth", false)
	})
	t.Run("deb", func(t *testing.T) {
		w.sh(`mkdir -p system/var/lib/dpkg; PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/system" --force-not-root --force-depends --force-script-chrootless --log=/dev/null --install dist/*.deb
			cd system/usr/share; ls bash-completion/completions/berth zsh/vendor-completions/_berth fish/vendor_completions.d/berth.fish doc/berth/docs/commands.md doc/berth/docs/reference/json.md`)
		expect.Contains(t, w.read("system/usr/share/berth/apparmor/berth"), "profile berth /usr/bin/berth")
		expect.Equal(t, "a profile in force without AppArmor", w.exists("system/etc/apparmor.d"), false)
		expect.Equal(t, "groff's warnings", w.sh("gzip -dc system/usr/share/man/man1/berth.1.gz | groff -man -ww -z 2>&1"), "")
		tryInstalled(t, w.root+"/system/usr/bin/berth", false)
	})
}

// tryInstalled has a program make a change and merge it, in a new home, on local and in busybox.
func tryInstalled(t *testing.T, berth string, withGo bool) {
	for _, backend := range []string{"local", lab.Busybox} {
		t.Run(backend, func(t *testing.T) {
			w := newWorld(t, "a", "1\n")
			expect.NoError(t, os.RemoveAll(w.berthHome))
			if backend != "local" {
				w.onDocker(backend)
			}
			if withGo {
				cache, err := exec.Command("go", "env", "GOCACHE").Output()
				expect.NoError(t, err)
				w.env = append(w.env, "GOCACHE="+strings.TrimSpace(string(cache)), "GOPROXY=off", "GOTELEMETRY=off")
			} else {
				w.write(w.root+"/no/go", "#!/bin/sh\nexit 1\n")
				expect.NoError(t, os.Chmod(w.root+"/no/go", 0o755))
				w.env = append(w.env, fmt.Sprint("PATH=", w.root, "/no:", os.Getenv("PATH")))
			}
			w.serve(scripted.Steps(terminal("echo 2 > a"), scripted.Say("done")))
			run := func(args ...string) string { return w.start(w.command(berth, args...)).wait().want(0).stdout }
			expect.Equal(t, "the version", run("--version"), "berth version "+releaseTag+"\n")
			run("run", "the task")
			run("merge", "last")
			expect.Equal(t, "the file", w.read("a"), "2\n")
		})
	}
}

func TestTheManPageHasEveryCommand(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	page := w.berth("manual").want(0).stdout
	for line := range strings.Lines(w.berth("__completeNoDesc", "").want(0).stdout) {
		if name := strings.TrimSpace(line); name != "help" && name[0] != ':' {
			expect.Contains(t, page, ".SS berth "+name)
		}
	}
	expect.Contains(t, page, ".SS berth config set KEY VALUE", `\fB\-r, \-\-resume\fR \fIID\fR`)
	expect.Lacks(t, page, "detached")
}

func TestCompletionsKnowSessionsAndSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	id := w.exec("echo '\x1b[2J' > a\ntrue").Session
	for line, want := range map[string]string{"diff ": id + "\t", "shell l": "last\t", "run --resume ": id + "\t", "exec --backend ": "docker\n", "config set ": "agent.max_turns\n"} {
		offered := w.berth(append([]string{"__complete"}, strings.Split(line, " ")...)...).want(0).stdout
		expect.Contains(t, offered, want)
		expect.Lacks(t, offered, "\x1b", "\ntrue")
	}
	expect.Lacks(t, w.berth("__complete", "diff", id, "").want(0).stdout, id)
	w.berth("discard", id).want(0)
	expect.Lacks(t, w.berth("__complete", "diff", "").want(0).stdout, id)
}

func TestTheLibraryExample(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.in(absolute(t, "../../../examples/library")).compile("go build -o " + w.root + "/library")
	w.serve(inTurn(terminal("echo 2 > a"), scripted.Say("done")))
	expect.Contains(t, w.start(w.command(w.root+"/library", "the task", "grep 3 a")).wait().want(1).stderr, "verify_failed")
	expect.Equal(t, "the file after a failed check", w.read("a"), "1\n")
	w.serve(inTurn(terminal("echo 3 > a"), scripted.Say("done")))
	expect.Contains(t, w.start(w.command(w.root+"/library", "the task", "grep 3 a")).wait().want(0).stdout, `"terminal"`, "passed: true", "merged ")
	expect.Equal(t, "the file", w.read("a"), "3\n")
}
