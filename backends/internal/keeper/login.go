package keeper

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	loginLimit = 5 * time.Second
	// fence stands around the environment, apart from what a profile prints.
	fence = "\x00\x00"
)

// PrintEnviron is what a keeper has the login shell run.
func PrintEnviron(out io.Writer) error {
	_, err := io.WriteString(out, fence+strings.Join(os.Environ(), "\x00")+fence)
	return err
}

// loginEnviron returns the environment that the user has after logging in. A
// command that sshd starts gets no profile, and so lacks the user's toolchains.
func loginEnviron(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, loginLimit)
	defer cancel()
	program, _ := os.Executable()
	login := loginShell(ctx, `exec "$BERTH_GUEST" -environ`)
	login.Env, login.WaitDelay = append(os.Environ(), "BERTH_GUEST="+program), 100*time.Millisecond
	login.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	login.Cancel = func() error { return syscall.Kill(-login.Process.Pid, syscall.SIGKILL) }
	output, _ := login.Output() // without the fences it has failed
	parts := strings.Split(string(output), fence)
	if len(parts) != 3 {
		return os.Environ()
	}
	environ := strings.Split(parts[1], "\x00")
	// A profile may drop what the shell's other files, or sshd, have put on PATH.
	if i := slices.IndexFunc(environ, func(v string) bool { return strings.HasPrefix(v, "PATH=") }); i >= 0 {
		environ[i] += ":" + os.Getenv("PATH")
	}
	return environ
}

func loginShell(ctx context.Context, line string) *exec.Cmd {
	shell := os.Getenv("SHELL")
	if !strings.HasSuffix(shell, "csh") {
		return exec.CommandContext(ctx, shell, "-l", "-c", line)
	}
	login := exec.CommandContext(ctx, shell, "-l") // which csh takes only alone
	login.Stdin = strings.NewReader(line + "\n")
	return login
}
