package guest

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// reapers starts reaper processes and keeps an idle one ready, which takes
// their start-up out of a command's time.
type reapers struct {
	args, env []string
	starter   starter

	mu     sync.Mutex
	all    map[int]*reaper // by process
	idle   *reaper
	closed bool
}

// reaper is the guest's handle on a reaper process.
type reaper struct {
	pid int
	// The guest's ends of the process's five descriptors.
	stdin, stdout, stderr, orders, reports *os.File
	exited                                 chan struct{}
	// blame says which ceiling has ended its command.
	blame atomic.Pointer[string]
}

func (r *reaper) blamed() string {
	if note := r.blame.Load(); note != nil {
		return *note
	}
	return ""
}

func newReapers(shell *shell, starter starter, portable bool) (*reapers, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if !portable {
		adoptOrphans() // for the commands of a reaper that is killed
	}
	args := append([]string{program, "-reaper", "-portable=" + strconv.FormatBool(portable)}, shell.args()...)
	return &reapers{args: args, env: reapersEnv(shell.startEnv), starter: starter, all: map[int]*reaper{}}, nil
}

// startIdle starts the first reaper, before any command.
func (p *reapers) startIdle() error {
	r, err := p.take()
	if err == nil {
		p.keep(r)
	}
	return err
}

// order has a reaper's shell run the script of that name.
func (p *reapers) order(name string) (r *reaper, err error) {
	// The idle reaper may have been killed a moment ago, so there is a second try.
	for range 2 {
		if r, err = p.take(); err != nil {
			break
		}
		if _, err = r.orders.WriteString(name + "\n"); err == nil {
			return r, nil
		}
		r.close()
	}
	return nil, err
}

// take returns a reaper that is running nothing.
func (p *reapers) take() (*reaper, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the sandbox is closing")
	}
	if r := p.idle; r != nil {
		p.idle = nil
		return r, nil
	}
	var r *reaper
	var err error
	p.starter.run(func() { r, err = startReaper(p.args, p.env) })
	if err != nil {
		return nil, err
	}
	p.all[r.pid] = r
	go p.bury(r)
	return r, nil
}

// keep takes back a reaper whose command left nothing running.
func (p *reapers) keep(r *reaper) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle != nil || p.all[r.pid] != r {
		return false
	}
	p.idle = r
	return true
}

// busy returns the processes of the reapers that have a command, or what one has left running.
func (p *reapers) busy() (pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.all {
		if r != p.idle {
			pids = append(pids, r.pid)
		}
	}
	return pids
}

// find returns nil if the process is no reaper.
func (p *reapers) find(pid int) *reaper {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.all[pid]
}

func startReaper(args, env []string) (*reaper, error) {
	var ours, theirs [5]*os.File
	defer closeAll(theirs[:]...)
	attr := &syscall.ProcAttr{Env: env, Dir: "/", Sys: &syscall.SysProcAttr{Setsid: true}}
	for fd := range ours {
		read, write, err := os.Pipe()
		if err != nil {
			closeAll(ours[:]...)
			return nil, err
		}
		ours[fd], theirs[fd] = read, write
		if fd == 0 || fd == 3 {
			ours[fd], theirs[fd] = write, read
		}
		attr.Files = append(attr.Files, theirs[fd].Fd())
	}
	pid, err := syscall.ForkExec(args[0], args, attr)
	if err != nil {
		closeAll(ours[:]...)
		return nil, err
	}
	return &reaper{
		pid: pid, exited: make(chan struct{}),
		stdin: ours[0], stdout: ours[1], stderr: ours[2], orders: ours[3], reports: ours[4],
	}, nil
}

func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // nil, closed or open: all the same here
	}
}

// bury waits for a reaper. If it was killed, its commands have become this
// process's children, and are killed here.
func (p *reapers) bury(r *reaper) {
	killed := !r.waitForExit()
	p.mu.Lock()
	defer p.mu.Unlock()
	defer close(r.exited)
	maps.DeleteFunc(p.all, func(_ int, other *reaper) bool { return other == r }) // a new reaper may have its number
	if p.idle == r {
		p.idle = nil
		r.close()
	}
	if killed {
		kill(func() []int { return descendants(os.Getpid(), p.all) })
	}
}

// killAll ends every command, and returns when they are gone.
func (p *reapers) killAll() {
	p.mu.Lock()
	all := slices.Collect(maps.Values(p.all))
	p.mu.Unlock()
	var wg sync.WaitGroup
	for _, r := range all {
		wg.Go(r.kill)
	}
	wg.Wait()
}

func (p *reapers) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.killAll()
}

// kill ends the reaper with all below it, and returns when they are gone.
func (r *reaper) kill() {
	closeAll(r.orders)
	select {
	case <-r.exited:
	case <-time.After(killLimit + time.Second):
		_ = syscall.Kill(r.pid, syscall.SIGKILL) // it may have ended just now
		<-r.exited
	}
}

// waitForExit reports whether the reaper ended of its own accord. It wakes one
// that a command has stopped.
func (r *reaper) waitForExit() bool {
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(r.pid, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil, status.Exited(), status.Signaled():
			return err == nil && status.ExitStatus() == 0
		default:
			_ = syscall.Kill(r.pid, syscall.SIGCONT) // the next wait tells if it is gone
		}
	}
}

// wait returns the report on the reaper's command.
func (r *reaper) wait() report {
	var rep report
	if json.NewDecoder(r.reports).Decode(&rep) != nil {
		<-r.exited
		return report{Code: 128 + int(syscall.SIGKILL)}
	}
	return rep
}

func (r *reaper) close() {
	closeAll(r.stdin, r.stdout, r.stderr, r.orders, r.reports)
}
