package e2e

import (
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/testenv"
)

// behindEachWall is asRootAndUser, and the same again with Landlock in bubblewrap's place.
func behindEachWall(t *testing.T, prepare, test func(*world)) {
	t.Helper()
	for name, run := range map[string]func(*testing.T, func(*world), func(*world)){"bubblewrap": asRootAndUser, "landlock": underLandlock} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, prepare, test)
		})
	}
}

// asRootAndUser runs a confined test as root and as an ordinary user. Files
// that prepare writes belong to that user.
func asRootAndUser(t *testing.T, prepare, test func(*world)) {
	t.Helper()
	testenv.NeedBubblewrap(t)
	asEachUser(t, prepare, test)
}

func underLandlock(t *testing.T, prepare, test func(*world)) {
	t.Helper()
	asEachUser(t, func(w *world) {
		prepare(w)
		w.useLandlock()
	}, test)
}

// useLandlock makes bubblewrap fail. It comes after any other change to PATH.
func (w *world) useLandlock() {
	w.Helper()
	testenv.NeedLandlock(w, 1)
	w.env = append(w.env, "PATH="+testenv.BreakBubblewrap(w, w.root+"/broken")+":"+w.sh("echo $PATH"), "BERTH_TERMINAL_CONFINE=auto")
}

func (w *world) usesLandlock() bool { return w.exists(w.root + "/broken") }

func asEachUser(t *testing.T, prepare, test func(*world)) {
	t.Helper()
	for _, who := range []string{"root", "user"} {
		t.Run(who, func(t *testing.T) {
			t.Parallel()
			if who == "root" && os.Geteuid() != 0 {
				testenv.Skip(t, "the tests do not run as root")
			}
			w := newWorld(t, "a.txt", "one\n")
			prepare(w)
			if who == "user" {
				w.asOrdinaryUser()
			}
			test(w)
		})
	}
}
