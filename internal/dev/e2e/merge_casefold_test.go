package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// spelledFiles prints the checkout's files, as the disk spells them, with their content.
const spelledFiles = `find . -name .git -prune -o -type f -print | LC_ALL=C sort | while read -r f; do echo "${f#./}=$(cat "$f")"; done | xargs`

func TestLandingARenameThatTheDiskCannotSee(t *testing.T) {
	t.Parallel()
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	for name, c := range map[string]struct{ file, work, want string }{
		"a file":           {"button.tsx", "mv button.tsx t; mv t Button.tsx", "Button.tsx=old"},
		"with an edit":     {"Button.tsx", "rm Button.tsx; echo new > button.tsx", "button.tsx=new"},
		"a folder":         {"src/in/a", "mv src t; mv t Src; echo new > Src/b", "Src/b=new Src/in/a=old"},
		"a file to folder": {"doc", "rm doc; mkdir Doc; echo new > Doc/a", "Doc/a=new"},
		"a folder to file": {"doc/a", "rm -r doc; echo new > Doc", "Doc=new"},
		"normalisation":    {composed, "mv " + composed + " t; mv t " + decomposed, decomposed + "=old"},
	} {
		for _, command := range []string{"merge", "apply"} {
			t.Run(name+"/"+command, func(t *testing.T) {
				t.Parallel()
				w := newFoldingWorld(t, foldedRepo, c.file, "old\n")
				w.exec(c.work)
				for range 2 {
					w.berth(command, "last").want(0)
					expect.Equal(w, "files", w.sh(spelledFiles), c.want)
				}
				w.berth("merge", "last").want(0)
				expect.Equal(w, "files after a merge", w.sh(spelledFiles+"; git status --porcelain"), c.want)
			})
		}
	}
}

func TestLandingSparesAFileThatIsSpeltOtherwise(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ prepare, path string }{
		"untracked":        {"echo mine > NOTES", "NOTES"},
		"the same content": {"echo new > NOTES", "NOTES"},
		"ignored":          {"echo NOTES > .git/info/exclude; echo mine > NOTES", "NOTES"},
		"in a folder":      {"mkdir Notes; echo mine > Notes/a", "Notes/a"},
		"edited":           {"echo mine > button", "utton"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newFoldingWorld(t, foldedRepo, "button", "old\n")
			w.exec("echo new > notes; rm button; echo different > Button")
			w.sh(c.prepare)
			before := w.sh(spelledFiles)
			for _, command := range []string{"merge", "apply"} {
				expect.Contains(w, w.berth(command, "last").want(5).stderr, c.path+"\n")
				expect.Equal(w, "files", w.sh(spelledFiles), before)
			}
		})
	}
}

func TestLandingNamesThatCollide(t *testing.T) {
	t.Parallel()
	for name, work := range map[string]string{
		"two new files":       "echo one > NEW; echo two > new",
		"with a tracked file": "echo new > README",
		"a file and a folder": "echo one > NEW; mkdir new; echo two > new/a",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newFoldingWorld(t, foldedRepo, "readme", "old\n")
			s := w.exec(work)
			expect.Contains(w, w.berth("apply", "last").want(5).stderr, "for one file")
			expect.Equal(w, "files", w.sh(spelledFiles), "readme=old")

			const state = spelledFiles + "; git rev-parse HEAD; git status --porcelain"
			byGit := w.sh("git clone -q . by-git; cd by-git; git merge -q " + s.Head + "; " + state + "; cd ..; rm -rf by-git")
			expect.Contains(w, w.berth("merge", "last").want(0).stderr, "for one file")
			expect.Equal(w, "the checkout", w.sh(state), byGit)
		})
	}
}

func TestAKilledRenameOnADiskThatIgnoresCase(t *testing.T) {
	t.Parallel()
	w := newFoldingWorld(t, foldedRepo, "button", "old\n", "src/a", "old\n")
	s := w.exec("mv button t; mv t Button; mv src t; mv t Src")
	other := w.exec("echo new > z")
	w.pauseGit(movingHead, "").kill("merge", s.Session)
	w.berth("merge", other.Session).want(0)
	expect.Equal(w, "files, taken back", w.sh(spelledFiles+"; git status --porcelain"), "button=old src/a=old z=new")
	w.berth("merge", s.Session).want(0)
	expect.Equal(w, "files, merged", w.sh(spelledFiles+"; git status --porcelain"), "Button=old Src/a=old z=new")
}
