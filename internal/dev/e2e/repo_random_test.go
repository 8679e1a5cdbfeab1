package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/shell"
)

var (
	randomNames = []string{"a", "a.b", "dir", "x.log", "-dash", "two words", "new\nline", "日本語", `q"\*`}
	randomRules = []string{"*.log", "dir/", "/a", "!x.log", "two words", "a/*", ""}

	// fileOperations act on the paths $p and $q, and may fail.
	fileOperations = []string{
		`room "$p"; echo $n > "$p"`,
		`room "$p"; echo $n > "$p"`,
		`room "$p/in"; printf '\0%s\r\n' $n > "$p/in"`,
		`room "$p"; : > "$p"`,
		`room "$p"; ln -s "$q" "$p"`,
		`pick f; room "$p"; ln "$f" "$p"`,
		`pick f; echo $n >> "$f"`,
		`pick f; chmod +x "$f"`,
		`pick f; chmod -x "$f"`,
		`pick f; touch -r "$f" .git/time; tr 0-9 1-90 < "$f" > .git/text; cat .git/text > "$f"; touch -r .git/time "$f"`,
		`pick f; rm "$f"; mkdir "$f"; echo $n > "$f/in"`,
		`pick f; rm "$f"`,
		`pick f; room "$p"; mv "$f" "$p"`,
		`pick d; room "$p"; mv "$f" "$p"`,
		`pick d; rm -r "$f"; echo $n > "$f"`,
		`pick d; mv "$f" .git/away; ln -s "$q" "$f"; room "$q"; mv .git/away "$q"`,
		`echo "$rule" >> .gitignore`,
		`pick d; echo "$rule" > "$f/.gitignore"`,
		`rm .gitignore`,
	}
)

// fileHelpers: room clears the way for a path, and pick sets $f to the nth file or folder.
const fileHelpers = `room() {
	d=$1; while d=${d%/*}; [ "$d" != . ]; do if [ -L "$d" ] || [ -f "$d" ]; then rm "$d"; fi; done
	mkdir -p "${1%/*}"; rm -rf "$1"
}
pick() {
	f=$(find . -mindepth 1 -name .git -prune -o -type $1 ! -name .gitignore -print0 | tr '\n\0' '\1\n' | LC_ALL=C sort |
		awk -v n=$n '{ all[NR] = $0 } END { if (NR) print all[n % NR + 1] }' | tr '\1' '\n')
	[ -n "$f" ]
}
`

// randomStep returns a command that makes some changes, and prints the tree that git sees then.
func randomStep(random *rand.Rand) string {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	path := func() string {
		path := "."
		for range 1 + random.IntN(3) {
			path += "/" + pick(randomNames)
		}
		return shell.Quote(path)
	}
	step := fileHelpers
	for range 1 + random.IntN(6) {
		step += fmt.Sprintf("(set -e; n=%d p=%s q=%s rule=%s; %s) 2>/dev/null\n",
			1000+random.IntN(9000), path(), path(), shell.Quote(pick(randomRules)), pick(fileOperations))
	}
	return step + judgeTree
}

func TestRandomChangesComeBackExactly(t *testing.T) {
	t.Parallel()
	for seed, backend := range []string{"local", "local", "docker", "ssh"} {
		t.Run(fmt.Sprint("seed ", seed, " on ", backend), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			w := newWorld(t, "a", "1\n", "dir/a", "2\n", "dir/x.log", "3\n", "two words/dir/a.b", "4\n")
			w.on(backend)
			s := w.exec(judgeTree)
			trees := []string{strings.TrimSpace(s.Output)}
			var script []scripted.Reply // of the whole conversation
			for range 3 {
				const steps = 4
				for range steps {
					script = append(script, terminal(randomStep(random)))
				}
				_, results := w.play(script, "-r", s.Session)
				script = append(script, scripted.Say("done"))
				for _, result := range results[len(results)-steps:] {
					trees = append(trees, regexp.MustCompile(`[0-9a-f]{40}`).FindString(result))
				}
				expect.Equal(w, "the branch", w.git("rev-parse", "berth/"+s.Session+"^{tree}"), trees[len(trees)-1])
			}

			trees, s = slices.Compact(trees), w.show(s.Session)
			expect.Equal(w, "checkpoints", len(s.Checkpoints), len(trees))
			for _, n := range random.Perm(len(trees)) {
				w.berth("undo", s.Session, "--to", fmt.Sprint(n)).want(0)
				at := fmt.Sprint(" at checkpoint ", n)
				expect.Equal(w, "the sandbox"+at, strings.TrimSpace(w.again(s, judgeTree).Output), trees[n])
				expect.Equal(w, "the worktree"+at, w.treeOfFolder(*s.Worktree), trees[n])
				expect.Equal(w, "the branch"+at, w.git("rev-parse", *s.Branch+"^{tree}"), trees[n])
			}
		})
	}
}
