package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

// interact runs a shell for a person, or the program that takes its place. To its reaper it is a command like any other.
func (g *guest) interact(ctx context.Context, call *wire.Call, req wire.Shell) (wire.Result, error) {
	if req.Terminal != nil {
		return g.onTerminal(ctx, call, *req.Terminal, cmp.Or(string(req.Line), "exec "+quote(g.shell.program)+" -i"))
	}
	line := cmp.Or(string(req.Line), "exec "+quote(g.shell.program))
	c, err := g.startCommand(wire.Command{Line: []byte(line), Isolated: true, Stream: true}, true)
	if err != nil {
		return wire.Result{}, err
	}
	defer context.AfterFunc(ctx, c.stop)()
	go feed(call, c.reaper.stdin, func(wire.Size) {})
	return c.conclude(c.wait(call.Outputs()))
}

func (g *guest) onTerminal(ctx context.Context, call *wire.Call, terminal wire.Terminal, program string) (wire.Result, error) {
	p, err := openPTY()
	if err != nil {
		return wire.Result{}, hint.Errorf("the sandbox has no pseudo-terminal to give: %w", err).
			Hint("a shell whose input is a pipe needs none: cat | berth shell ID")
	}
	defer p.close()
	p.resize(terminal.Size)
	// The command leads a session, so the first terminal that it opens controls it.
	line := fmt.Sprintf("exec <>%s >&0 2>&0 || exit\nunset TERM %s\nexport TERM=%s SHELL=%s\n%s", quote(p.inside.Name()),
		strings.Join(jail.Unattended(g.options.Env), " "), quote(knownTerminal(terminal.Name)), quote(g.shell.program), program)
	c, err := g.startCommand(wire.Command{Line: []byte(line), Isolated: true}, false)
	if err != nil {
		return wire.Result{}, err
	}
	defer context.AfterFunc(ctx, func() {
		p.close() // a shell takes no notice of SIGTERM, but passes a hang-up on to its jobs
		c.stop()
	})()
	go feed(call, p.outside, p.resize)
	stdout, _ := call.Outputs()
	finish := p.show(stdout)
	defer finish()
	return c.conclude(c.wait(stdout, nil))
}

// feed passes on the host's input until the call ends.
func feed(call *wire.Call, to io.WriteCloser, resize func(wire.Size)) {
	for {
		var input wire.Input
		if call.Get(&input, nil, nil) != nil {
			return
		}
		if input.Size != nil {
			resize(*input.Size)
		}
		if len(input.Data) > 0 {
			_, _ = to.Write(input.Data) // the shell may have ended, which its result says
		}
		if input.End {
			_ = to.Close()
		}
	}
}

// conclude ends all that a person's shell has left running.
func (c *command) conclude(rep report) (wire.Result, error) {
	c.reaper.kill()
	c.reaper.close()
	c.script.remove()
	if rep.Error != "" {
		return wire.Result{}, errors.New("cannot start the shell: " + rep.Error)
	}
	return c.result(rep), nil
}

// knownTerminal replaces a name such as xterm-kitty, if the sandbox can describe only the usual one.
func knownTerminal(name string) string {
	const usual = "xterm-256color"
	described := func(name string) bool {
		return slices.ContainsFunc([]string{"/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo"}, func(dir string) bool {
			_, err := os.Stat(filepath.Join(dir, name[:1], name))
			return err == nil
		})
	}
	if name == "" || !described(name) && described(usual) {
		return usual
	}
	return name
}
