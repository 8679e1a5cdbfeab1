package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

const ledgerTask = "Count the steps, and leave none out."

var ledgerFiles = []string{".gitignore", "begun\n"}

// ledger is a model whose numbered steps each leave a trace, so that one that
// was lost or repeated shows. It knows only what the request tells it.
type ledger struct {
	w     *world
	model *scripted.Server
	steps int
	// reached is the newest step that a request has had.
	reached atomic.Int32
}

// newLedger calls asked before each reply.
func newLedger(w *world, steps int, asked func()) *ledger {
	l := &ledger{w: w, steps: steps}
	l.model = w.serve(func(request scripted.Request) scripted.Reply {
		last := max(lastStep(request), highestStep(userText(request))) // a summary may be all that is left of it
		if reached := int(l.reached.Load()); last > reached {
			l.reached.Store(int32(last))
		}
		expect.Equal(w, "times that the request has the task", strings.Count(userText(request), ledgerTask), 1)
		asked()
		if last == steps {
			return scripted.Say("done")
		}
		return ledgerStep(last + 1)
	})
	return l
}

func highestStep(text string) (highest int) {
	for _, name := range stepNumber.FindAllString(text, -1) {
		highest = max(highest, stepIn(name))
	}
	return highest
}

// ledgerStep writes to begun, which git ignores and so no checkpoint puts back. Some steps commit.
func ledgerStep(step int) scripted.Reply {
	line := fmt.Sprintf("echo step-%d >> begun && echo step-%[1]d >> ran && echo %[1]d > file-%[1]d", step)
	if step%5 == 0 {
		line += " && { git add --all; git commit -qm Step; true; }"
	}
	return terminal(fmt.Sprintf("%s && printf '%%02000d step-%d\\n' 0", line, step))
}

// finishedSteps returns those with a stored result, which is not that of a call cut short.
func (l *ledger) finishedSteps(log string) (steps []int) {
	for _, e := range l.w.parseEvents(log, "tool_result") {
		if !e.Failed {
			steps = append(steps, stepIn(e.Output))
		}
	}
	return steps
}

func (l *ledger) checkResultsHaveTheirFiles(log string) {
	l.w.Helper()
	if steps := l.finishedSteps(log); len(steps) > 0 {
		checkpoints := l.w.parseEvents(log, "checkpoint")
		l.checkFiles(checkpoints[len(checkpoints)-1].Commit, steps)
	}
}

func (l *ledger) checkFiles(commit string, steps []int) {
	l.w.Helper()
	files, ran := strings.Fields(l.w.gitOnCheckpoints("ls-tree", "--name-only", commit)), strings.Fields(l.w.gitOnCheckpoints("show", commit+":ran"))
	for _, step := range steps {
		if !slices.Contains(files, fmt.Sprint("file-", step)) || !slices.Contains(ran, fmt.Sprint("step-", step)) {
			l.w.Fatalf("step %d has a result, and %s has %v and ran %v", step, commit, files, ran)
		}
	}
}

// checkTheEnd holds a session that has completed against all that its commands did.
func (l *ledger) checkTheEnd() {
	w := l.w
	w.Helper()
	w.wantNoRefusals(l.model)
	session, log := w.show("last"), w.berth("log", "--json", "last").want(0).stdout
	expect.Equal(w, "the end", *session.StopReason+": "+session.Answer, "completed: done")
	l.checkFiles(*session.Branch, l.finishedSteps(log))

	results := w.parseEvents(log, "tool_result")
	expect.Equal(w, "results", len(results), l.steps)
	for _, e := range results {
		if e.Failed && !strings.HasPrefix(e.Output, "Interrupted") && !strings.Contains(e.Output, "No space left") {
			w.Errorf("a call failed: %.500s", e.Output)
		}
	}
	begun := strings.Fields(w.read(w.berthHome + "/sessions/" + session.Session + "/sandbox/workspace/begun"))
	if len(slices.Compact(slices.Sorted(slices.Values(begun)))) < len(begun) {
		w.Errorf("a command ran twice: %v", begun)
	}
	w.git("fsck", "--no-dangling")
	w.berth("merge", "last").want(0)
	expect.Equal(w, "what the merge brought", w.read("ran"), w.read(w.berthHome+"/sessions/"+session.Session+"/sandbox/workspace/ran"))
}
