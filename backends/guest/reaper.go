package guest

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"syscall"
	"time"
)

// A reaper is a second process of this program. It runs one command at a time
// and adopts its orphans, so "all that the command started" is simply the
// reaper's descendants. It starts each shell ahead, and passes it an order: one
// line from descriptor 3. It reports on descriptor 4. When descriptor 3 ends,
// also by the guest's death, it kills them all and exits.

type report struct {
	Code  int
	Error string
	// Idle says that nothing is left running, so the reaper takes another order.
	Idle bool
}

// A reaper does one thing at a time, and Go keeps memory for each core that it may use. So a reaper
// starts with one core, and the shell's own number of cores, if any, travels under another name.
const (
	coresVariable = "GOMAXPROCS="
	heldBack      = "BERTH_SHELL_"
)

// reapersEnv returns the environment of a reaper whose shell is to have env.
func reapersEnv(env []string) []string {
	own := []string{coresVariable + "1"}
	for _, variable := range env {
		if strings.HasPrefix(variable, coresVariable) {
			variable = heldBack + variable
		}
		own = append(own, variable)
	}
	return own
}

// shellsEnv is the inverse of reapersEnv.
func shellsEnv(own []string) (env []string) {
	for _, variable := range own {
		switch {
		case strings.HasPrefix(variable, heldBack+coresVariable):
			env = append(env, strings.TrimPrefix(variable, heldBack))
		case !strings.HasPrefix(variable, coresVariable):
			env = append(env, variable)
		}
	}
	return env
}

// reap runs the shell that args name. If portable, it makes do with process groups.
func reap(args []string, portable bool) {
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)
	orders := readOrders(os.NewFile(3, "orders"))
	reports := json.NewEncoder(os.NewFile(4, "reports"))
	adopts := !portable && adoptOrphans()
	for {
		shell := startAhead(args)
		order, open := <-orders
		if !open {
			shell.dismiss()
			return
		}
		err := shell.begin(order)
		if err != nil { // it may have been killed while it waited
			shell = startAhead(args)
			err = shell.begin(order)
		}
		if err != nil {
			_ = reports.Encode(report{Error: err.Error(), Idle: true}) // without a guest, orders ends
		} else if !supervise(shell.pid, adopts, orders, reports) {
			return
		}
	}
}

func readOrders(file *os.File) <-chan string {
	orders := make(chan string)
	go func() {
		defer close(orders)
		for in := bufio.NewScanner(file); in.Scan(); {
			orders <- in.Text()
		}
	}()
	return orders
}

// waitingShell reads its order from descriptor 3, unless it could not be started.
type waitingShell struct {
	pid   int
	order *os.File
	err   error
}

func startAhead(args []string) waitingShell {
	// The pipes outlive a command, which may have left them non-blocking.
	for fd := range 3 {
		_ = syscall.SetNonblock(fd, false) // fails only for a closed descriptor
	}
	read, write, err := os.Pipe()
	if err != nil {
		return waitingShell{err: err}
	}
	defer read.Close()
	// A session of its own leaves the command without a terminal.
	pid, err := syscall.ForkExec(args[0], args, &syscall.ProcAttr{
		Env: shellsEnv(os.Environ()), Files: []uintptr{0, 1, 2, read.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err == nil {
		offerFirst(pid)
	}
	return waitingShell{pid, write, err}
}

func (s waitingShell) begin(order string) error {
	defer s.order.Close()
	if s.err != nil {
		return s.err
	}
	_, err := s.order.WriteString(order + "\n")
	return err
}

func (s waitingShell) dismiss() {
	if s.err == nil {
		_ = syscall.Kill(s.pid, syscall.SIGKILL) // a child, if only a dead one
		waitFor(s.pid)
	}
}

// supervise reports the shell's end, and returns whether it left nothing
// behind. Otherwise it returns only when all of that has ended too.
func supervise(shell int, adopts bool, orders <-chan string, reports *json.Encoder) (idle bool) {
	targets := func() []int { return liveGroup(shell) }
	remains := func() bool { return len(targets()) > 0 }
	if adopts {
		targets, remains = func() []int { return descendants(os.Getpid(), nil) }, collect
	}
	defer collect()
	ended := make(chan report, 1)
	go func() { ended <- report{Code: waitFor(shell), Idle: !remains()} }()
	select {
	case <-orders:
		kill(targets)
		_ = reports.Encode(report{Code: (<-ended).Code})
		return false
	case r := <-ended:
		_ = reports.Encode(r)
		if r.Idle {
			return true
		}
	}
	for remains() {
		select {
		case <-orders:
			kill(targets)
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
