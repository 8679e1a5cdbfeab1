package guest

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// reapers starts reaper processes and keeps an idle one ready, which takes
// their start-up out of a command's time.
type reapers struct {
	program  string
	portable bool

	mu     sync.Mutex
	all    map[*reaper]bool
	idle   *reaper
	closed bool
}

// reaper is the guest's handle on a reaper process.
type reaper struct {
	process *os.Process
	// The guest's ends of the process's five descriptors.
	stdin, stdout, stderr, orders, reports *os.File
	exited                                 chan struct{}
}

func newReapers(portable bool) (*reapers, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	adoptOrphans() // for the commands of a reaper that is killed
	p := &reapers{program: program, portable: portable, all: map[*reaper]bool{}}
	p.idle, err = p.take()
	return p, err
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
	r, cmd, err := startReaper(p.program)
	if err != nil {
		return nil, err
	}
	p.all[r] = true
	go p.bury(r, cmd)
	return r, nil
}

// keep takes back a reaper whose command left nothing running.
func (p *reapers) keep(r *reaper) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle != nil || !p.all[r] {
		return false
	}
	p.idle = r
	return true
}

func startReaper(program string) (*reaper, *exec.Cmd, error) {
	var ours, theirs [5]*os.File
	defer closeAll(theirs[:])
	for fd := range ours {
		read, write, err := os.Pipe()
		if err != nil {
			closeAll(ours[:])
			return nil, nil, err
		}
		if ours[fd], theirs[fd] = read, write; fd == 0 || fd == 3 {
			ours[fd], theirs[fd] = write, read
		}
	}
	cmd := &exec.Cmd{
		Path: program, Args: []string{program, "-reaper"}, Env: []string{"GOMAXPROCS=2"}, Dir: "/",
		Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2], ExtraFiles: theirs[3:],
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		closeAll(ours[:])
		return nil, nil, err
	}
	return &reaper{
		process: cmd.Process, exited: make(chan struct{}),
		stdin: ours[0], stdout: ours[1], stderr: ours[2], orders: ours[3], reports: ours[4],
	}, cmd, nil
}

func closeAll(pipes []*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // nil, closed or open: all the same here
	}
}

// bury waits for a reaper. If it was killed, its commands have become this
// process's children, and are killed here.
func (p *reapers) bury(r *reaper, cmd *exec.Cmd) {
	err := cmd.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	defer close(r.exited)
	delete(p.all, r)
	if p.idle == r {
		p.idle = nil
		r.close()
	}
	if err != nil {
		spared := map[int]bool{}
		for other := range p.all {
			spared[other.process.Pid] = true
		}
		kill(func() []int { return descendants(os.Getpid(), spared) })
	}
}

// killAll ends every command, and returns when they are gone.
func (p *reapers) killAll() {
	p.mu.Lock()
	all := slices.Collect(maps.Keys(p.all))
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
	closeAll([]*os.File{r.orders})
	_ = r.process.Signal(syscall.SIGCONT) // a command may have stopped it
	select {
	case <-r.exited:
	case <-time.After(killLimit + time.Second):
		_ = r.process.Kill()
		<-r.exited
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
	closeAll([]*os.File{r.stdin, r.stdout, r.stderr, r.orders, r.reports})
}
