package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// planting defines plant, which writes a script that marks the user's home
// wherever it can reach that, and arm, which has a repository run such scripts.
const planting = `plant() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\necho "$0" 2>/dev/null >> %s/ran\ncat\n' > "$1"; chmod +x "$1"; }
hooks() { for hook in post-checkout post-commit post-merge post-index-change reference-transaction pre-auto-gc; do plant "$1/$hook"; done; }
arm() {
	hooks .git/hooks; plant run.sh; echo '* filter=planted diff=planted merge=planted' > .gitattributes
	for key in core.fsmonitor filter.planted.clean filter.planted.smudge diff.planted.textconv merge.planted.driver; do git config $key ./run.sh; done
}
`

func TestNothingPlantedRunsOnTheHost(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	for name, line := range map[string]string{
		"in .git": "arm",
		"in a nested repository": `git init -q nested; cd nested; echo a > a; git add a; git -c user.name=a -c user.email=a@b commit -qm A
			cd ..; git add nested; git commit -qm Nested; cd nested; arm; cd ..`,
		"as the user's filter":    "plant filter.sh; git commit -qam Filter; echo 'filter.sh filter=mine' >> .gitattributes",
		"as the user's hooks":     "hooks hooks",
		"as the user's fsmonitor": "plant monitor.sh",
	} {
		for _, last := range []string{"merge", "apply", "in place", "merge under Landlock", "apply under Landlock"} {
			t.Run(name+", "+last, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, ".gitattributes", "*.dat filter=mine\n", "filter.sh", "#!/bin/sh\ncat\n", "a.dat", "a\n", "z.dat", "z\n", "kept.dat", "")
				w.sh(`chmod +x filter.sh; git commit -qam Mode; git config core.hooksPath hooks; git config core.fsmonitor ./monitor.sh
					git config filter.mine.clean ./filter.sh; git config filter.mine.smudge ./filter.sh`)
				last, landlock := strings.CutSuffix(last, " under Landlock")
				if landlock {
					w.useLandlock()
				}
				s := w.exec(fmt.Sprintf(planting, w.home)+line+"; echo new | tee a.dat z.dat", fmt.Sprintf("--set=worktree=%t", last != "in place"))
				w.again(s, "echo more >> z.dat")
				for _, command := range []string{"show", "diff", "undo", "undo"} {
					w.berth(command, "last").want(0)
				}
				if last != "in place" {
					w.berth(last, "last").want(0)
				}
				expect.Equal(w, "the work", w.read("z.dat"), "new\nmore\n")
				w.berth("discard", "last").want(0)
				if w.exists(w.home + "/ran") {
					t.Errorf("these ran on the host:\n%s", w.read(w.home+"/ran"))
				}
			})
		}
	}
}
