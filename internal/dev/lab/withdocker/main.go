// Withdocker runs a command beside a private Docker engine that holds the
// images lab-busybox and lab-debian, and Berth's default image built on the
// latter. The command finds the engine in TEST_DOCKER_HOST.
//
//	go run ./internal/dev/lab/withdocker [-suite trixie] [-podman] make test
//
// No registry is needed: the base is made by debootstrap from this machine's
// Debian mirror, and kept in the user's cache folder.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/lab"
)

func main() {
	suite := flag.String("suite", "", "the Debian release of the base (default: this machine's)")
	podman := flag.Bool("podman", false, "start Podman in place of Docker")
	flag.Parse()
	code, err := run(*suite, lab.DockerOptions{Podman: *podman}, flag.Args())
	if err != nil {
		say("%v", err)
		code = max(code, 1)
	}
	os.Exit(code) //nolint:forbidigo // this is a program
}

func say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "withdocker: "+format+"\n", args...)
}

func run(suite string, options lab.DockerOptions, command []string) (code int, err error) {
	if len(command) == 0 {
		return 2, errors.New("usage: withdocker [-suite NAME] [-podman] COMMAND [ARGUMENT...]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	began := time.Now()
	docker, err := lab.StartDocker(options)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, docker.Close()) }()
	if err := stock(ctx, docker, suite); err != nil {
		return 0, err
	}
	say("ready in %s: %s=%s", time.Since(began).Round(time.Second), lab.DockerVariable, docker.Host)
	return execute(ctx, docker, command)
}

// stock gives the engine the base and the default image.
func stock(ctx context.Context, docker *lab.Docker, suite string) error {
	mirror, err := findMirror(suite)
	if err != nil {
		return err
	}
	root, err := debianRoot(ctx, mirror, docker.Folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := docker.Import(lab.Debian, root); err != nil {
		return err
	}
	listener, err := docker.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	server := mirror.serve(listener)
	defer server.Close()
	// Neither the network nor the proxy is in the keys of the builder's cache,
	// so a test can build the image again without them.
	say("building %s", images.Name())
	return images.Build(ctx, docker.Client, images.Options{
		Base: lab.Debian, Network: "host", Environ: []string{"http_proxy=http://" + listener.Addr().String()},
	})
}

// execute returns the command's exit code as a shell would.
func execute(ctx context.Context, docker *lab.Docker, command []string) (int, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), lab.DockerVariable+"="+docker.Host)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 127, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
