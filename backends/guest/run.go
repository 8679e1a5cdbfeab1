package guest

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
)

// command is a shell that a reaper has been ordered to run.
type command struct {
	reaper   *reaper
	script   *script
	timer    *time.Timer
	timedOut atomic.Bool
	stopped  atomic.Bool
	excerpt  excerpt
	// killsBefore is the kernel's count of kills for lack of memory at its start.
	kills       *counter
	killsBefore int64
}

func (g *guest) run(call *wire.Call, req wire.Command) (wire.Result, error) {
	c, err := g.startCommand(req, req.Background)
	if err != nil {
		return wire.Result{}, err
	}
	if req.Background {
		return g.jobs.add(c, req.Line), nil
	}
	var stdout, stderr io.Writer = &c.excerpt, nil
	if req.Stream {
		stdout, stderr = call.Outputs()
	} else {
		done := g.awaited.begin(&c.excerpt)
		defer done()
	}
	// Any further record from the host, or its leaving, means stop.
	var finished atomic.Bool
	go func() {
		_ = call.Get(nil, nil, nil)
		if finished.CompareAndSwap(false, true) {
			c.stop()
		}
	}()
	rep := c.wait(stdout, stderr)
	undisturbed := finished.CompareAndSwap(false, true) && !c.timedOut.Load() && c.reaper.blamed() == ""
	if !undisturbed {
		c.reaper.kill()
	}
	if !undisturbed || !rep.Idle || !g.reapers.keep(c.reaper) {
		go c.linger(rep, io.Discard)
	}
	result := c.result(rep)
	result.Dir = g.shell.finish(c.script, undisturbed)
	if rep.Error != "" {
		return result, errors.New("cannot start the shell: " + rep.Error)
	}
	return result, nil
}

// startCommand gives the command its reaper's input if it reads, and else none.
func (g *guest) startCommand(req wire.Command, reads bool) (*command, error) {
	if req.Dir != "" {
		req.Dir = g.locate(req.Dir)
	}
	s, err := g.shell.prepare(req, reads)
	if err != nil {
		return nil, err
	}
	g.ceilings.watchdog.Prepare()
	killsBefore := g.ceilings.kills.read()
	r, err := g.reapers.order(filepath.Base(s.files))
	if err != nil {
		s.remove()
		return nil, err
	}
	g.ceilings.watchdog.Wake()
	c := &command{script: s, reaper: r, excerpt: excerpt{heard: &g.heard}, kills: g.ceilings.kills, killsBefore: killsBefore}
	c.excerpt.kept = keptOutput{files: &g.kept, threshold: min(req.KeepAbove, excerptSize)}
	if !req.Background {
		c.excerpt.kept.command = req.Line
	}
	if req.Timeout > 0 {
		c.timer = time.AfterFunc(req.Timeout, func() {
			c.timedOut.Store(true)
			c.reaper.kill()
		})
	}
	return c, nil
}

func (c *command) stop() {
	c.stopped.Store(true)
	c.reaper.kill()
}

// wait copies output until the shell has ended, whoever still holds the pipes.
func (c *command) wait(stdout, stderr io.Writer) report {
	var wg sync.WaitGroup
	pipes := map[*os.File]io.Writer{c.reaper.stdout: stdout}
	if stderr != nil {
		pipes[c.reaper.stderr] = stderr
	}
	for pipe, w := range pipes {
		wg.Go(func() { pump(w, pipe) })
	}
	rep := c.reaper.wait()
	if c.timer != nil && !c.timer.Stop() {
		c.timedOut.Store(true)
	}
	for pipe := range pipes {
		_ = pipe.SetReadDeadline(time.Unix(1, 0)) // pipes take deadlines
	}
	wg.Wait()
	return rep
}

// pump copies from a pipe until its deadline, and then what is left in it.
// It goes on after a failed write, so that the command is never blocked.
func pump(w io.Writer, pipe *os.File) {
	_ = change.Copy(wire.Lenient{Writer: w}, pipe) // the deadline ends it
	_ = pipe.SetReadDeadline(time.Time{})
	buffer := change.Buffers.Get().(*[64 << 10]byte)
	defer change.Buffers.Put(buffer)
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			// A pipe holds a megabyte at most. More than that is a background job's.
			for range 16 {
				n, _ := syscall.Read(int(fd), buffer[:])
				if n <= 0 {
					return
				}
				_, _ = w.Write(buffer[:n])
			}
		})
	}
}

// linger reads the output of what the shell left running, until that has ended.
func (c *command) linger(rep report, w io.Writer) {
	defer c.reaper.close()
	if rep.Idle {
		c.reaper.kill()
		return
	}
	go io.Copy(io.Discard, c.reaper.stderr) //nolint:errcheck // ends with the pipe
	_, _ = io.Copy(w, c.reaper.stdout)
}

func (c *command) result(rep report) wire.Result {
	r := wire.Result{Code: rep.Code, TimedOut: c.timedOut.Load(), Stopped: c.stopped.Load(), Note: joinNotes(c.script.note, c.reaper.blamed())}
	c.excerpt.moveTo(&r)
	return r
}
