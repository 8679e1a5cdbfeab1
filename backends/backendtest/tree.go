package backendtest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

// tree is a set of processes that each hold a FIFO open, so that a write that
// finds no reader proves that all of them are gone.
type tree struct {
	box  *Box
	fifo string
	// line starts them. Each has mark among its arguments.
	line, mark string
	count      int
}

// newTree returns a line that leaves processes behind in every way that the guest can follow.
func (b *Box) newTree(name string) *tree {
	t := &tree{box: b, fifo: name, mark: fmt.Sprintf("600.%012d", rand.N(int64(1e12)))}
	stay := fmt.Sprintf(`sh -c 'printf x >>%s.started; exec sleep %s'`, name, t.mark)
	children := []string{stay + " &", "( (" + stay + " &) & )", "env -i PATH=$PATH " + stay + " &", "(trap '' TERM; " + stay + ") &"}
	if !b.subject.Portable {
		children = append(children, "setsid "+stay+" &", "(setsid env -i PATH=$PATH "+stay+" >/dev/null 2>&1 &)")
	}
	t.line, t.count = fmt.Sprintf("mkfifo %s; exec 9<>%[1]s\n%s\n", name, strings.Join(children, "\n")), len(children)
	return t
}

// untilStarted is a line that waits for all of the processes.
func (t *tree) untilStarted() string {
	return fmt.Sprintf(`until [ "$(cat %s.started 2>/dev/null)" = %s ]; do sleep 0.01; done`, t.fifo, strings.Repeat("x", t.count))
}

func (t *tree) waitForStart() {
	t.box.Helper()
	t.box.Do(backends.Command{Line: []byte(t.untilStarted()), Isolated: true})
	expect.Equal(t.box, "the tree is gone as soon as it has started", t.gone(), false)
}

func (t *tree) gone() bool {
	t.box.Helper()
	// The first descriptor keeps the opening of the second from waiting.
	probe := fmt.Sprintf(`test -p %s || exit; exec 8<>%[1]s 9>%[1]s 8<&-; if (echo >&9) 2>/dev/null; then echo held; else echo gone; fi`, t.fifo)
	answer := output(t.box.Do(backends.Command{Line: []byte(probe), Isolated: true}))
	if answer != "held" && answer != "gone" {
		t.box.Fatalf("the probe of %s said %q", t.fifo, answer)
	}
	return answer == "gone"
}
