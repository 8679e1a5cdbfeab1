package backendtest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

// person sits at a shell's terminal.
type person struct {
	*pending
	keyboard *io.PipeWriter
	resized  chan backends.Size

	mu    sync.Mutex
	shown bytes.Buffer
}

func (b *Box) sitDown(ctx context.Context) *person {
	in, keyboard := io.Pipe()
	p := &person{pending: &pending{box: b, done: make(chan error, 1)}, keyboard: keyboard, resized: make(chan backends.Size)}
	terminal := &backends.Terminal{Name: "vt100", Size: backends.Size{Rows: 24, Columns: 80}}
	go func() {
		defer in.Close()
		var err error
		p.got, err = b.Shell(ctx, backends.Console{In: in, Out: p, Terminal: terminal, Resized: p.resized})
		p.done <- err
	}()
	return p
}

func (p *person) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shown.Write(data)
}

// press types keys, and waits until something is shown that the keys' own echo cannot hold.
func (p *person) press(keys, want string) {
	p.box.Helper()
	_, err := io.WriteString(p.keyboard, keys)
	expect.NoError(p.box, err)
	p.box.until(want, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		at := bytes.Index(p.shown.Bytes(), []byte(want))
		if at >= 0 {
			p.shown.Next(at + len(want))
		} else if p.box.Context().Err() != nil {
			p.box.Logf("shown: %q", &p.shown)
		}
		return at >= 0
	})
}

func shellOnPipes(b *Box) {
	var stdout, stderr bytes.Buffer
	tree, filler := b.newTree("left"), strings.Repeat("more than a window\n", 200_000)
	lines := tree.line + tree.untilStarted() + "\ntest -t 0 || echo out; echo err >&2\ncat >big <<'END'\n" + filler[:95] + "END\nexit 7\n" + filler
	result, err := b.Shell(b.Context(), backends.Console{In: strings.NewReader(lines), Out: &stdout, Err: &stderr})
	expect.NoError(b, err)
	expect.Equal(b, "the code", result.Code, 7)
	expect.Equal(b, "the two outputs", stdout.String()+"|"+stderr.String(), "out\n|err\n")
	expect.Equal(b, "what it left is gone", tree.gone(), true)

	result, err = b.Shell(b.Context(), backends.Console{In: strings.NewReader("false"), Out: &stdout, Err: &stderr})
	expect.NoError(b, err)
	expect.Equal(b, "the code at the input's end", result.Code, 1)
	expect.Equal(b, "the next command", b.Sh("cat; cat big"), filler[:94])
}

func shellOnATerminal(b *Box) {
	p := b.sitDown(b.Context())
	p.press("PS1=ready$((1+1)); echo $TERM/$PAGER$EDITOR/$(stty size </dev/tty)\n", "vt100//24 80")
	p.press("", "ready2")
	p.resized <- backends.Size{Rows: 50, Columns: 132}
	p.press("stty size\n", "50 132")

	p.press("sh -c 'echo step$((1+2)); read a; echo got$a; exec sleep 600'\n", "step3")
	p.press("\x1a", "ready2") // Ctrl-Z
	p.press("jobs\n", "Stopped")
	p.press("", "ready2")
	p.press("fg\n", "sleep 600")
	p.press("é\x7f4\n", "got4")
	p.press("\x03", "ready2") // Ctrl-C
	expect.Equal(b, "a command beside it has a terminal", b.Try("true </dev/tty").Code == 0, false)
	p.press("exit 9\n", "")
	expect.Equal(b, "the code", p.result().Code, 9)
}

func shellWithoutTerminals(b *Box) {
	fails(b, <-b.sitDown(b.Context()).done, "no pseudo-terminal")
}

func terminalLosesNoOutput(b *Box) {
	p := b.sitDown(b.Context())
	p.press("exec sh -c 'yes | head -n 200000; echo la\"\"st'\n", "")
	expect.Equal(b, "the code", p.result().Code, 0)
	expect.Equal(b, "lines", strings.Count(p.shown.String(), "y\r\n"), 200000)
	expect.Contains(b, p.shown.String(), "y\r\nlast\r\n")
}

func shellEndsWithAllItStarted(b *Box) {
	// The tree has a shell of its own, so that it is one job, in the foreground.
	begin := func(ctx context.Context, name string) (*person, *tree) {
		p, tree := b.sitDown(ctx), b.newTree(name)
		expect.NoError(b, b.Write(b.Context(), name+".sh", []byte(tree.line+"wait")))
		p.press("sh "+name+".sh\n", "")
		tree.waitForStart()
		return p, tree
	}
	ctx, cancel := context.WithCancel(b.Context())
	p, tree := begin(ctx, "cancelled")
	cancel()
	fails(b, <-p.done, "canceled")
	b.until("the end of a cancelled shell's processes", tree.gone)

	p, tree = begin(b.Context(), "hung-up")
	expect.NoError(b, p.keyboard.Close())
	p.result()
	b.until("the end of a hung-up shell's processes", tree.gone)

	p, tree = begin(b.Context(), "lost")
	_, members := tree.onMachine()
	expect.NoError(b, b.Close())
	expect.Equal(b, "the shell is lost", errors.Is(<-p.done, backends.ErrLost), true)
	b.waitForEnd(members)
}
