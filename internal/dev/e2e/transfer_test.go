package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

var farBackends = []string{"docker", "ssh"}

// addCommits adds so many to the current branch, each with a change to a file of that name.
func (w *world) addCommits(name string, count int) {
	w.Helper()
	var stream strings.Builder
	branch := w.git("symbolic-ref", "HEAD")
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&stream, "commit %s\ncommitter T <t@example.com> now\ndata <<END\n%s %d\nEND\n", branch, name, i)
		if i == 1 {
			fmt.Fprintf(&stream, "from %s^0\n", branch)
		}
		fmt.Fprintf(&stream, "M 644 inline %s\ndata <<END\n%d\nEND\n", name, i)
	}
	w.write("../commits", stream.String())
	w.sh("git fast-import --quiet --date-format=now <../commits; git reset -q --hard")
}

func TestHistoryHasTheDepthAskedFor(t *testing.T) {
	t.Parallel()
	onBackends(t, farBackends, []string{"secret", "long gone\n"}, func(w *world) {
		gone := w.git("rev-parse", "HEAD:secret")
		w.sh("git branch old; git rm -q secret; git commit -qm Remove")
		w.addCommits("file", 78)
		const look = "git fsck --no-dangling; git log -p >/dev/null; git rev-list --count HEAD; git branch --list main old; git cat-file -t %s 2>/dev/null || true"
		for _, c := range [][2]string{{"1", "1\n  main\n"}, {"5", "5\n  main\n"}, {"", "50\n  main\n"}, {"0", "80\n  main\n  old\nblob\n"}} {
			w.set("git_depth", c[0])
			expect.Equal(w, "at depth "+c[0], w.exec(fmt.Sprintf(look, gone)).Output, c[1])
		}
	})
}

func TestHistoryReachesTheDefaultBranchAndTheNearestTag(t *testing.T) {
	t.Parallel()
	onBackends(t, farBackends, []string{"file", "text\n"}, func(w *world) {
		w.addCommits("early", 20)
		w.git("tag", "--annotate", "--message", "One", "v1")
		w.addCommits("late", 10)
		w.sh("git tag light; git branch topic")
		w.addCommits("on-main", 10)
		w.git("switch", "--quiet", "topic")
		w.addCommits("on-topic", 10)
		w.set("git_depth", "3")
		const look = "git describe; git describe --tags; git diff --name-only main...; git rev-list --count ..main"
		expect.Equal(w, "what git says", w.exec(look).Output, w.sh(look)+"\n")

		s := w.exec("git rev-list --count HEAD; git merge -q -m Merge main")
		expect.Equal(w, "commits", s.Output, "21\n")
		expect.Equal(w, "the merge's other side", w.git("rev-parse", *s.Branch+"^2"), w.git("rev-parse", "main"))
		expect.Equal(w, "at the next turn", w.again(s, "git fsck --no-dangling; git rev-list --count HEAD").Output, "32\n")
	})
}

func TestHistoryIsNotCutAtAMergeOfAnOldBranch(t *testing.T) {
	t.Parallel()
	onBackends(t, farBackends, []string{"file", "text\n"}, func(w *world) {
		w.sh("git switch -qc old; GIT_COMMITTER_DATE=2001-01-01T00:00Z git commit -q --allow-empty -m Old; git switch -q main")
		w.addCommits("file", 20)
		w.git("merge", "--quiet", "--no-edit", "old")
		w.set("git_depth", "5")
		expect.Equal(w, "first parents", w.exec("git rev-list --count --first-parent HEAD").Output, "5\n")
	})
}

func TestAFarTagComesWithoutTheWayToIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "text\n")
	w.onSSH()
	w.git("tag", "v1")
	w.addCommits("file", 1100)
	expect.Equal(w, "output", w.exec("git rev-list --count HEAD; git show v1:file; git fsck --no-dangling").Output, "50\ntext\n")
}

// commitNoise commits so many files that do not compress, 8 KiB each.
func (w *world) commitNoise(count int) {
	random := rand.NewChaCha8([32]byte{})
	var files []string
	for i := range count {
		content := make([]byte, 8<<10)
		_, _ = random.Read(content)
		files = append(files, fmt.Sprintf("dir%d/file%d", i%40, i), string(content))
	}
	w.commit("Noise", files...)
}

// traffic returns the bytes that a session moves, both ways.
func (w *world) traffic(relay *lab.Relay, line string, flags ...string) (int64, info) {
	w.Helper()
	before := relay.Sent() + relay.Received()
	s := w.exec(line, flags...)
	return relay.Sent() + relay.Received() - before, s
}

func TestALaterSessionIsSentOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	for name, hidden := range map[string][]string{"with git": nil, "without": {"git"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const files, line = 1000, "cat dir*/* | cksum; echo new >new"
			w := newWorld(t)
			w.onOwnSSH(lab.SSHOptions{Hide: hidden})
			relay := w.throughRelay(0)
			w.traffic(relay, "true") // for the guest
			w.commitNoise(files)
			first, _ := w.traffic(relay, line)
			if first > files*(8<<10)*11/10 {
				t.Errorf("the first session moved %d bytes, so some files went twice", first)
			}
			w.berth("discard", "last").want(0)

			for _, change := range []string{"true", "echo more >>dir1/file1; git rm -q dir2/file2; git commit -qam Change"} {
				w.sh(change)
				w.write("dir3/file3", "not committed: "+change)
				later, s := w.traffic(relay, line, "--dirty")
				expect.Equal(w, "the files", s.Output, w.sh("export LC_ALL=C; cat dir*/* | cksum")+"\n")
				resumed, _ := w.traffic(relay, "true", "-r", s.Session)
				if max(later, resumed)*50 > first {
					t.Errorf("after %q, a new session moved %d bytes and a resumed one %d; the first moved %d", change, later, resumed, first)
				}
			}
		})
	}
}

func TestChangesAreCompressedOnTheirWayBack(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"busybox", "ssh"}, []string{"file", "text\n"}, func(w *world) {
		relay := w.throughRelay(0)
		s := w.exec("seq 1000000 | sed 's/.*/the same line/' >text")
		expect.Equal(w, "the size", w.git("cat-file", "-s", *s.Branch+":text"), "14000000")
		if relay.Received() > 1_400_000 {
			w.Errorf("%d bytes came back", relay.Received())
		}
	})
}

func TestHistoryThatAHostHasLostIsSentAgain(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"all of it": "rm -r objects",
		"the packs": "rm objects/pack/*",
		"the notes": "rm objects/info/*",
		"an index":  "for index in objects/pack/*.idx; do echo garbage >$index; done",
		"content":   "for pack in objects/pack/*.pack; do dd if=/dev/zero of=$pack bs=4096 seek=20 count=1 conv=notrunc; done",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const look = "cat dir*/* | cksum; git status --porcelain; git log -p | cksum"
			w := newWorld(t)
			w.onSSH()
			w.commitNoise(20)
			w.exec("true")
			w.sh("cd " + w.remoteRoot + "/repositories/*; " + damage)
			w.commit("Later", "dir1/later", "text\n")
			expect.Equal(w, "what the sandbox has", w.exec(look).Output, w.sh("export LC_ALL=C; "+look)+"\n")
		})
	}
}

func TestLFSFilesOnAHostWithoutLFS(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.commitWithLFS()
	w.onOwnSSH(lab.SSHOptions{Hide: []string{"git-lfs"}})
	s := w.exec("cat kept.bin; echo new >changed.bin; git commit -qam Mine")
	expect.Equal(w, "output", s.Output, "kept\n")
	expect.Equal(w, "changes", s.changes(), "modified changed.bin")
	expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), "Mine")
	expect.Contains(w, w.onBranch(s, "changed.bin"), "oid sha256:")
}
