package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// newCryptWorld has a filter whose script is tracked, and a file under it. "secret" is stored as "enc:frperg".
func newCryptWorld(t *testing.T) *world {
	w := newWorld(t, "crypt.sh", `case $1 in clean) printf enc:; tr a-z n-za-m;; smudge) tail -c +5 | tr a-z n-za-m;; esac`+"\n")
	w.sh(`git config filter.crypt.clean 'sh ./crypt.sh clean'; git config filter.crypt.smudge 'sh ./crypt.sh smudge'`)
	w.commit("Encrypt", ".gitattributes", "old.key filter=crypt\nopen.* -filter\n", "old.key", "secret\n")
	return w
}

func TestAFilterRuleThatTheSessionAddsApplies(t *testing.T) {
	t.Parallel()
	const add = "echo 'new.* filter=crypt' >> .gitattributes; echo 'open.* filter=crypt' >> .gitattributes; " +
		"mkdir dir; echo '*.env filter=crypt' > dir/.gitattributes; echo secret | tee new.key open.key dir/a.env; "
	for name, line := range map[string]string{"files": add + "true", "commits": add + "git add .; git commit -qm Keys"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newCryptWorld(t)
			run := w.berth("exec", "--json", "echo \"touch $PWD/ran "+w.root+"/ran\" >> crypt.sh; "+line).want(0)
			s := run.info()
			expect.Lacks(w, run.reviewFlags(), "unfiltered")
			expect.Lacks(w, w.git("log", "--patch", "--format=", *s.Branch), "secret")
			expect.Equal(w, "the blob", w.onBranch(s, "dir/a.env"), "enc:frperg")
			expect.Equal(w, "status at the next turn", w.again(s, "git status --porcelain").Output, "")

			w.berth("merge", "last").want(0)
			expect.Equal(w, "merged files", w.sh("cat new.key open.key dir/a.env"), "secret\nsecret\nsecret")
			expect.Equal(w, "the session's script ran", w.exists(w.root+"/ran"), false)
		})
	}
}

func TestFilteredFilesStartClean(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"local", "ssh"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			w := newCryptWorld(t)
			w.on(backend)
			s := w.exec("git status --porcelain; cat old.key; echo secrets > old.key; git status --porcelain; git commit -qam Key")
			expect.Equal(w, "output", s.Output, "secret\n M old.key\n")
			expect.Equal(w, "the blob", w.onBranch(s, "old.key"), "enc:frpergf")
			expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), "Key")
		})
	}
}

func TestAFileThatMissesItsFilterIsFlagged(t *testing.T) {
	t.Parallel()
	const notYours = "the session's attributes do not give it your filter \"crypt\""
	for name, c := range map[string]struct{ line, flag, reason string }{
		"rule removed":    {"rm .gitattributes; echo more >> old.key", "old.key: is stored unfiltered: ", notYours},
		"rule overridden": {"echo 'old.key filter=none' >> .gitattributes; echo more >> old.key", "old.key: is stored unfiltered: ", notYours},
		"rule put back": {"git rm -q .gitattributes; git add --renormalize .; git commit -qm Off; git checkout -q HEAD~ .gitattributes",
			"old.key: is stored unfiltered in commit ", notYours},
		"rule added later": {"echo secret > new; git add .; git commit -qm New; echo 'new filter=crypt' >> .gitattributes",
			"new: is stored unfiltered in commit ", "came later"},
		"filter not set up": {"echo 'new filter=git-crypt' >> .gitattributes; echo text > new", "new: is stored unfiltered: ", `"git-crypt" is not set up`},
		"filter fails":      {"echo 'new filter=broken' >> .gitattributes; echo text > new", "new: is stored unfiltered: ", `"broken" failed`},
		"filter fails in a commit": {"echo 'new filter=broken' >> .gitattributes; echo text > new; git add .; git commit -qm New; rm new",
			"new: is stored unfiltered in commit ", `"broken" failed`},
		"file moved away": {"mv old.key plain", "plain: is stored unfiltered: ", `the content of "old.key"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newCryptWorld(t)
			w.sh("git config filter.broken.clean false; git config filter.none.clean cat")
			expect.Contains(w, w.flagsOf(c.line), c.flag, c.reason)
			expect.Contains(w, w.flagsOf("true", "-r", "last"), c.flag, c.reason)
			expect.Contains(w, w.berth("merge", "last").want(0).stdout, c.reason)
		})
	}
}
