// Package casefold gives tests a disk like a Mac's: a name keeps the spelling
// that it was made with, and is found in any case and Unicode normal form.
//
// The disk is a FUSE file system. A second copy of the test binary serves it,
// because a Go process can deadlock when it starts a child on its own mount.
package casefold

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// serverName is the program name under which a test binary serves a disk.
const serverName = "berth-casefold"

// mounted is the server's first line of output, unless it has failed.
const mounted = "mounted\n"

func init() {
	if os.Args[0] != serverName {
		return
	}
	if err := serve(os.Args[1], os.Args[2]); err != nil {
		_, _ = fmt.Fprintln(os.Stdout, err)
	}
	syscall.Exit(0)
}

// Mount puts an empty disk on the folder dir until the test ends. Every user
// can reach the disk. The test is skipped where FUSE cannot be mounted.
func Mount(t testing.TB, dir string) {
	t.Helper()
	if _, err := os.Stat("/dev/fuse"); err != nil || runtime.GOOS != "linux" || os.Geteuid() != 0 {
		testenv.Skip(t, "a disk that ignores case takes root on Linux, and /dev/fuse")
	}
	program, err := os.Executable()
	expect.NoError(t, err)
	server := exec.Command(program, filepath.Join(t.TempDir(), "storage"), dir)
	server.Args[0] = serverName
	server.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it outlives a Ctrl-C, and unmounts
	lifeline, err := server.StdinPipe()
	expect.NoError(t, err)
	output, err := server.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, server.Start())
	t.Cleanup(func() {
		expect.NoError(t, lifeline.Close())
		if complaint, _ := io.ReadAll(output); len(complaint) > 0 {
			t.Errorf("cannot unmount %s: %s", dir, complaint)
		}
		expect.NoError(t, server.Wait())
	})
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != mounted {
		testenv.Skip(t, "cannot mount a disk that ignores case: %s", strings.TrimSpace(line))
	}
}
