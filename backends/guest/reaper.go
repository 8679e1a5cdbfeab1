package guest

import (
	"encoding/json"
	"errors"
	"os"
	"syscall"
	"time"
)

// A reaper is a second process of this program. It runs one command at a time
// and adopts its orphans, so "all that the command started" is simply the
// reaper's descendants. It takes orders on descriptor 3 and reports on 4. When
// descriptor 3 ends, also by the guest's death, it kills them all and exits.

type order struct {
	Args, Env []string
	Dir       []byte
	// Input passes on the reaper's standard input. Split keeps standard error apart.
	Input, Split bool
	// Portable makes do with a process group.
	Portable bool
}

type report struct {
	Code  int
	Error string
	// Idle says that nothing is left running, so the reaper takes another order.
	Idle bool
}

func reap() error {
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	orders := readOrders(os.NewFile(3, "orders"))
	reports := json.NewEncoder(os.NewFile(4, "reports"))
	adopts := adoptOrphans()
	for o := range orders {
		pid, err := spawn(o, null)
		if err != nil {
			_ = reports.Encode(report{Error: err.Error(), Idle: true}) // without a guest, orders ends
			continue
		}
		if !supervise(pid, adopts && !o.Portable, orders, reports) {
			break
		}
	}
	return nil
}

func readOrders(file *os.File) <-chan order {
	orders := make(chan order)
	go func() {
		defer close(orders)
		for in := json.NewDecoder(file); ; {
			var o order
			if in.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	return orders
}

func spawn(o order, null *os.File) (pid int, err error) {
	files := []uintptr{null.Fd(), 1, 1}
	if o.Input {
		files[0] = 0
	}
	if o.Split {
		files[2] = 2
	}
	// The pipes outlive a command, which may have left them non-blocking.
	if err := errors.Join(syscall.SetNonblock(1, false), syscall.SetNonblock(2, false)); err != nil {
		return 0, err
	}
	// A session of its own leaves the command without a terminal.
	return syscall.ForkExec(o.Args[0], o.Args, &syscall.ProcAttr{
		Dir: string(o.Dir), Env: o.Env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true},
	})
}

// supervise reports the shell's end, and returns whether it left nothing
// behind. Otherwise it returns only when all of that has ended too.
func supervise(shell int, adopts bool, orders <-chan order, reports *json.Encoder) (idle bool) {
	targets := func() []int { return liveGroup(shell) }
	if adopts {
		targets = func() []int { return descendants(os.Getpid(), nil) }
	}
	ended := make(chan report, 1)
	go func() { ended <- report{Code: waitFor(shell), Idle: adopts && !collect()} }()
	select {
	case <-orders:
		kill(targets)
		_ = reports.Encode(report{Code: (<-ended).Code})
		collect()
		return false
	case r := <-ended:
		if _ = reports.Encode(r); r.Idle {
			return true
		}
	}
	for collect() || !adopts && len(targets()) > 0 {
		select {
		case <-orders:
			kill(targets)
			collect()
			return false
		case <-time.After(100 * time.Millisecond):
		}
	}
	return false
}

// waitFor collects children until pid is among them, and returns its exit code.
func waitFor(pid int) int {
	for {
		var status syscall.WaitStatus
		switch got, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.ECHILD):
			return -1
		case got == pid && status.Signaled():
			return 128 + int(status.Signal())
		case got == pid:
			return status.ExitStatus()
		}
	}
}

// collect takes away the children that have ended, and reports whether others remain.
func collect() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
	}
}
