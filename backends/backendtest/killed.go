package backendtest

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/dev/expect"
)

// holderVariable makes the test program a stand-in for Berth, which holds a sandbox until it is killed.
const holderVariable = "BACKENDTEST_HOLDER"

// orders are what a holder reads from its input, and then the backend's options.
type orders struct {
	Guests     string
	Portable   bool
	Resumption backends.Resumption
	// Commands run in turn. The holder closes its output before the last one, and ends with that command's exit code.
	Commands []backends.Command
}

func hold[O any, B backends.Backend](construct func(O, backends.Guests) B) {
	var o orders
	var options O
	in := gob.NewDecoder(os.Stdin)
	must(errors.Join(in.Decode(&o), in.Decode(&options)))
	time.AfterFunc(patience, func() { panic("the holder has hung") })
	ctx := context.Background()
	awake.Start() // until the holder exits
	backend := construct(options, backends.Guests{Dir: o.Guests})
	layout, err := backend.Plan(ctx)
	must(err)
	sandbox, err := backends.Open(ctx, backend, layout, backends.Options{Portable: o.Portable, Resumption: o.Resumption})
	must(err)
	var result backends.Result
	for i, command := range o.Commands {
		if i == len(o.Commands)-1 {
			must(os.Stdout.Close())
		}
		result, err = sandbox.Run(ctx, command, nil, nil)
		must(err)
	}
	must(sandbox.Quiet(ctx)) // the result may have arrived before a cut, so only this needs a new connection
	must(sandbox.Close())
	os.Exit(result.Code) //nolint:forbidigo // the holder is a program
}

// startHolder returns when the holder begins its last command.
func (b *Box) startHolder(commands ...backends.Command) *exec.Cmd {
	b.Helper()
	var input bytes.Buffer
	in := gob.NewEncoder(&input)
	expect.NoError(b, errors.Join(in.Encode(orders{guests.Dir, b.subject.Portable, b.resumption, commands}), in.Encode(b.site.Options)))
	program, err := os.Executable()
	expect.NoError(b, err)
	holder := exec.CommandContext(b.Context(), program)
	holder.Env, holder.Stdin, holder.Stderr = append(os.Environ(), holderVariable+"=1"), &input, os.Stderr
	out, err := holder.StdoutPipe()
	expect.NoError(b, errors.Join(err, holder.Start()))
	_, err = io.ReadAll(out)
	expect.NoError(b, err)
	return holder
}

func berthIsKilled(t *testing.T, s Subject) {
	b, before := newBox(t, s, time.Second), lookAtMachine(t)
	b.resumption = backends.Resumption{Patience: patience, Linger: longLife}
	left, job, running := b.newTree("left"), b.newTree("job"), b.newTree("running")
	holder := b.startHolder(
		backends.Command{Line: []byte(left.line)},
		backends.Command{Line: []byte(job.line + "wait"), Background: true},
		backends.Command{Line: fmt.Appendf(nil, "%s\n%s\n%swait", left.untilStarted(), job.untilStarted(), running.line)},
	)
	// The family has the other trees too, and all that stands between them and Berth.
	m, members := running.onMachine()
	family := m.family(members, before)
	expect.Equal(t, "the family has all three trees", len(family) > 3*running.count, !s.Elsewhere)

	expect.NoError(t, holder.Process.Kill())
	fails(t, holder.Wait(), "killed")
	b.waitForEnd(family)
	if s.NoExpiry {
		expect.Equal(t, "the files", b.Again().Sh("ls running"), "running")
	} else {
		b.until("the sandbox to remove itself", func() bool { return b.left() == "" })
	}
}
