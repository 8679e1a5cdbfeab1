package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// marking returns a script that notes in the user's home that it has run, and then does the rest.
func (w *world) marking(rest string) string {
	return fmt.Sprintf("#!/bin/sh\necho \"$0 $*\" 2>/dev/null >>%s/ran\n%s\n", w.home, rest)
}

func (w *world) wantNothingRan() {
	w.Helper()
	if w.exists(w.home + "/ran") {
		w.Errorf("these ran on the host:\n%s", w.read(w.home+"/ran"))
	}
}

// configuredHook returns the section of git's configuration for a hook on every event that Berth's git could set off.
func configuredHook(name, command string) string {
	return fmt.Sprintf("[hook %q]\nevent = reference-transaction\nevent = post-index-change\nevent = post-checkout\ncommand = %s\n", name, command)
}

// wantHooksToRun checks that the user's own git runs the marking hook, since a git before 2.54 knows of none.
// Where TEST_NEWEST_GIT is set, as under `make test-newest-git`, no git is excused.
func (w *world) wantHooksToRun() {
	w.Helper()
	var major, minor int
	_, err := fmt.Sscanf(w.git("version"), "git version %d.%d", &major, &minor)
	expect.NoError(w, err)
	w.git("update-ref", "refs/probe", "HEAD")
	expected := major > 2 || minor >= 54 || os.Getenv("TEST_NEWEST_GIT") != ""
	expect.Equal(w, "whether git runs configured hooks", w.exists(w.home+"/ran"), expected)
	expect.NoError(w, os.RemoveAll(w.home+"/ran"))
}

func TestConfiguredHooksNeverRun(t *testing.T) {
	t.Parallel()
	appendTo := func(w *world, file, text string) { w.write(file, w.read(file)+text) }
	for name, configure := range map[string]func(w *world, command string){
		"odd names": func(w *world, command string) {
			for _, name := range []string{"check", "a.b.c", "a=b", "Two Words", ""} {
				appendTo(w, ".git/config", configuredHook(name, command))
			}
			// With this, git takes the event's name for a hook's, and the event cannot be turned off.
			w.git("config", "hook.reference-transaction.parallel", "true")
		},
		"an included file": func(w *world, command string) {
			w.write(w.home+"/hooks", configuredHook("check", command))
			w.git("config", "--global", "includeIf.gitdir:"+w.root+"/.path", "hooks")
		},
		"the environment": func(w *world, command string) {
			w.env = append(w.env, "GIT_CONFIG=/dev/null", "GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=hook.check.event", "GIT_CONFIG_VALUE_0=reference-transaction",
				"GIT_CONFIG_KEY_1=hook.check.command", "GIT_CONFIG_VALUE_1="+command)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.commit("First", "check.sh", w.marking(""), "a", "1\n")
			configure(w, "sh "+w.path("check.sh"))
			w.wantHooksToRun()
			expect.Equal(w, "the flags", w.flagsOf("echo 2 >a; git commit -qam Mine; echo true >>check.sh"), "check.sh: runs on your machine as a git hook\n")
			for _, command := range []string{"diff", "undo", "undo", "merge", "discard"} {
				w.berth(command, "last").want(0)
			}
			expect.Equal(w, "the work", w.read("a"), "2\n")
			w.wantNothingRan()
		})
	}
}

func TestConfiguredHooksOfOtherRepositoriesNeverRun(t *testing.T) {
	t.Parallel()
	t.Run("a submodule", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, "a", "1\n")
		w.addSubmodule()
		w.write("../hook", w.marking(""), ".git/modules/lib/config", w.read(".git/modules/lib/config")+configuredHook("own", "sh "+w.root+"/hook"))
		w.in("lib").wantHooksToRun()
		w.write("a", "2\n")
		expect.Equal(w, "the submodule's file", w.exec("cat lib/lib.txt; echo 3 >a", "--dirty").Output, "in lib\n")
		w.berth("merge", "last").want(0)
		w.wantNothingRan()
	})
	t.Run("Berth's own", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, "a", "1\n")
		w.write("../hook", w.marking(""), "../plain/file", "", w.home+"/.gitconfig", w.read(w.home+"/.gitconfig")+configuredHook("all", "sh "+w.root+"/hook"))
		w.wantHooksToRun()
		expect.Equal(w, "changes", w.in("../plain").exec("echo 2 >a").changes(), "added a")
		w.wantNothingRan()
	})
}

// Many projects have their users include a tracked file of settings.
func TestSettingsThatAMergeBringsInRunNothing(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"merge", "apply"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "team.conf", "", "kept.dat", "")
			w.git("config", "include.path", "../team.conf")
			w.write("../run", w.marking("cat"))
			run := "sh " + w.root + "/run"
			settings := configuredHook("new", run) + fmt.Sprintf("[filter \"a=b\"]\nclean = %s\nsmudge = %[1]s\n", run)
			flags := w.flagsOf(fmt.Sprintf("echo '%s' >team.conf; echo '*.dat filter=a=b' >.gitattributes; echo new >z.dat", settings))
			expect.Contains(w, flags, "team.conf: can run on your machine, since your git configuration names it\n")
			w.berth(command, "last").want(0)
			expect.Equal(w, "the work", w.read("z.dat"), "new\n")
			w.wantNothingRan()
			w.wantHooksToRun()
		})
	}
}

func TestTheSessionsVersionOfAGitProgramNeverRuns(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "git-lfs")
	// Each script as the user has it, and the settings that name it.
	scripts := map[string][]string{
		"bin/driver": {`git merge-file "$@"`, "merge.mine.driver", "bin/driver %A %O %B"},
		"bin/filter": {"cat", "filter.a=b.clean", "bin/filter", "filter.a=b.smudge", `"$PWD"/bin/filter`},
		"bin/gpg":    {`cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo signature`, "gpg.program", "bin/gpg", "commit.gpgSign", "true"},
		"bin/lfs":    {`git-lfs "$@"`, "filter.lfs.clean", "lfs clean", "filter.lfs.smudge", "lfs smudge"},
		"bin/show":   {`cat "$1"`, "diff.mine.textconv", "sh -c 'cd bin && ./show \"$0\"'"},
	}
	for _, command := range []string{"merge", "apply"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, ".gitattributes", "*.dat merge=mine diff=mine filter=a=b\n*.big filter=lfs\n", "z.dat", "1\n2\n3\n4\n5\n", "kept.big", "big\n")
			w.env = append(w.env, "PATH="+w.path("bin")+":"+os.Getenv("PATH"))
			line := "sed -i s/1/one/ z.dat; mv kept.big moved.big"
			for path, script := range scripts {
				w.write(path, "#!/bin/sh\n"+script[0]+"\n")
				for i := 1; i < len(script); i += 2 {
					w.git("config", script[i], script[i+1])
				}
				line += fmt.Sprintf("; sed -i '1a echo $0 2>/dev/null >>%s/ran' %s", w.home, path)
			}
			w.sh("chmod +x bin/*; git add bin; git add --renormalize .; git commit -qm Scripts")
			// Berth's own next git would be this one.
			flags := w.flagsOf(line + fmt.Sprintf("; echo '%s' >bin/git; chmod +x bin/git", w.marking("exit 1")))
			for path := range scripts {
				expect.Contains(w, flags, path+": can run on your machine")
			}
			w.commit("Mine", "z.dat", "1\n2\n3\n4\nfive\n")
			for _, command := range []string{"show", "diff", command} {
				w.berth(command, "last").want(0)
			}
			expect.Equal(w, "the work", w.read("z.dat")+w.read("moved.big"), "one\n2\n3\n4\nfive\nbig\n")
			w.wantNothingRan()
		})
	}
}

func TestOnlyFilesThatGitCommandsNameAreFlagged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "src/main.go", "", "tools/gone.sh", "")
	for key, value := range map[string]string{
		"hook.a.command": `"$(git rev-parse --show-toplevel)/tools/two words.sh" --rules=tools/rules src .`,
		"hook.b.command": "python3 -m tools.lint; /usr/tools/other.sh",
		"alias.ship":     "!tools/gone.sh",
		"user.name":      "tools/other.sh",
	} {
		w.git("config", key, value)
	}
	flags := w.flagsOf("cd tools; touch 'two words.sh' rules lint.py other.sh ../src/new.go; rm gone.sh")
	expect.Equal(w, "the flags", flags, strings.Join([]string{
		"tools/gone.sh: removes a file that your git configuration names",
		"tools/lint.py: runs on your machine as a git hook",
		"tools/rules: runs on your machine as a git hook",
		"tools/two words.sh: runs on your machine as a git hook", "",
	}, "\n"))
}

func TestChildrenOfASessionInPlaceRunNoneOfItsScripts(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, ".gitattributes", "*.dat merge=mine filter=mine\n", "filter", "cat\n", "driver", `git merge-file "$@"`, "z.dat", "1\n2\n3\n4\n5\n")
	w.sh(`git config filter.mine.clean 'sh filter'; git config filter.mine.smudge 'sh filter'; git config merge.mine.driver 'sh driver %A %O %B'`)
	w.serveCast(cast{
		"the":   calling(terminal(fmt.Sprintf("echo '%s' | tee filter >driver", w.marking("cat"))), delegating("first", "last")),
		"first": doing("sed -i s/1/one/ z.dat"),
		"last":  doing("sed -i s/5/five/ z.dat"),
	})
	w.berth("run", "--set=worktree=false", "the task").want(0)
	expect.Equal(w, "the work", w.read("z.dat"), "one\n2\n3\n4\nfive\n")
	w.wantNothingRan()
}
