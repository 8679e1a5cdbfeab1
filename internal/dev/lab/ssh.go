package lab

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	sshServer = "/usr/sbin/sshd"
	// sshFolders is not /tmp, which NoexecTmp covers.
	sshFolders    = "/var/tmp"
	sshStartLimit = time.Minute
)

// SSHOptions describe the machine that an SSH server pretends to be.
type SSHOptions struct {
	// Shell is the login shell, by name or path. The default is bash.
	Shell string
	// Config holds lines of sshd_config, which beat the defaults.
	Config []string
	// Hide names programs that the machine does not have.
	Hide []string
	// NoexecTmp gives it an empty /tmp from which nothing can be run.
	NoexecTmp bool
	// Root makes the account root's. It still has a home of its own.
	Root bool
}

// SSH is an OpenSSH server on loopback, without SFTP. It shares the caller's
// files but numbers its processes apart: a pid that a session prints means
// nothing outside.
type SSH struct {
	Port int
	// User is the one account. Home is empty at first, and belongs to UID,
	// which is also the number of the account's group.
	User, Home string
	UID        int
	// Key is a private key that AuthorizedKeys lets in. HostKey is the server's,
	// which KnownHosts lists. Each has its .pub beside it.
	Key, AuthorizedKeys, HostKey, KnownHosts string

	dir      string
	log      *serverLog
	lifeline io.Closer
	exited   chan struct{}
}

// SSHMissing returns why no SSH server can be started here, or nil.
func SSHMissing() error { return sshMissing() }

var sshMissing = sync.OnceValue(func() error {
	if _, err := os.Stat(sshServer); err != nil {
		return errors.New("sshd is not installed")
	}
	if os.Geteuid() != 0 {
		return errors.New("only root can give sshd an account of its own")
	}
	if output, err := exec.Command("unshare", "--mount", "--pid", "--fork", "--mount-proc", "true").CombinedOutput(); err != nil {
		return fmt.Errorf("sshd cannot have namespaces of its own: %w %s", err, output)
	}
	return nil
})

// StartSSH returns a server that is listening. Should the caller be killed,
// the server ends and removes its files.
func StartSSH(options SSHOptions) (*SSH, error) {
	if err := SSHMissing(); err != nil {
		return nil, err
	}
	shell, err := exec.LookPath(cmp.Or(options.Shell, "bash"))
	if err != nil {
		return nil, err
	}
	options.Shell = shell
	for tries := 1; ; tries++ {
		s, err := sshStart(options)
		// Another process can take the port between its choice and its use.
		if err == nil || tries == 5 || !strings.Contains(err.Error(), "Address already in use") {
			return s, err
		}
	}
}

func sshStart(options SSHOptions) (*SSH, error) {
	port, err := sshFreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(sshFolders, "berth-sshd-")
	if err != nil {
		return nil, err
	}
	s := &SSH{
		Port: port, User: "lab", UID: 4242, Home: filepath.Join(dir, "home"),
		Key: filepath.Join(dir, "id"), AuthorizedKeys: filepath.Join(dir, "authorized_keys"),
		HostKey: filepath.Join(dir, "host"), KnownHosts: filepath.Join(dir, "known_hosts"),
		dir: dir, log: newServerLog("Server listening on"), exited: make(chan struct{}),
	}
	if options.Root {
		s.User, s.UID = "root", 0
	}
	if err = s.sshWriteFiles(options); err == nil {
		err = s.sshRun(options)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func sshFreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// sshKeeper outlives the namespaces, so that it can clean up after a caller
// that was killed. unshare returns once their last process is gone.
const sshKeeper = `unshare --mount --pid --fork --mount-proc sh -ec "$1" sshd </dev/null
rm -rf "$2"`

func (s *SSH) sshRun(options SSHOptions) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd := exec.Command("sh", "-c", sshKeeper, "sshd", sshInit(options), s.dir)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + strings.Join(sshPath, ":")}
	cmd.Stderr, cmd.ExtraFiles = s.log, []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, ours.Close())
	}
	s.lifeline = ours
	go func() {
		_ = cmd.Wait() // the log says more
		close(s.exited)
	}()
	select {
	case <-s.log.listening:
		return nil
	case <-s.exited:
		return fmt.Errorf("sshd did not start: %s", s.Log())
	case <-time.After(sshStartLimit):
		return fmt.Errorf("sshd is not listening after %v: %s", sshStartLimit, s.Log())
	}
}

// Addr returns the server's host:port.
func (s *SSH) Addr() string { return fmt.Sprintf("127.0.0.1:%d", s.Port) }

// Log returns what the server has logged so far.
func (s *SSH) Log() string { return s.log.String() }

// Close ends the server and all that its sessions started, and removes its files.
func (s *SSH) Close() error {
	if s.lifeline != nil {
		_ = s.lifeline.Close() // fails only the second time
		<-s.exited
	}
	return os.RemoveAll(s.dir)
}
