package lab

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/docker/docker/client"
)

// DockerVariable names an engine that withdocker has started for all the tests.
const DockerVariable = "TEST_DOCKER_HOST"

// rootlessUID is the user of a rootless engine. It exists in no other namespace.
const rootlessUID = 4343

//go:embed docker.sh
var dockerScript []byte

// DockerOptions choose what an engine has beside its socket.
type DockerOptions struct {
	// Podman runs Podman's service in place of Docker's daemon. It goes with neither TLS nor Registry.
	Podman bool
	// Rootless runs the daemon as an ordinary user, who has no cgroups to set limits with.
	Rootless bool
	// TLS adds a listener that demands a client certificate.
	TLS bool
	// Registry adds a registry at RegistryHost that demands a password.
	Registry bool
}

// Docker is a running engine that holds the image Busybox. It has a network
// and process ids of its own: nothing in it has a route out, and the ids that
// it reports mean nothing outside.
type Docker struct {
	// Host is the value for DOCKER_HOST: a unix socket.
	Host string
	// Client is connected to Host.
	Client *client.Client
	// UID is the user that the daemon runs as.
	UID int
	// TLSHost and Certs are the values for DOCKER_HOST and DOCKER_CERT_PATH, with the option TLS.
	TLSHost, Certs string
	// Folder is removed with the engine. It is empty for a shared one.
	Folder string

	closers []io.Closer
	closed  sync.Once
}

// DockerMissing returns why no engine can be started here, or nil.
func DockerMissing() error { return DockerOptions{}.Missing() }

// Missing returns why an engine with these options cannot be started here, or nil.
func (o DockerOptions) Missing() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("only root on Linux can start a Docker engine for tests")
	}
	programs := []string{"dockerd", "unshare", "ip", "busybox"}
	if o.Podman {
		programs = []string{"podman", "findmnt", "unshare", "ip", "busybox"}
	}
	if o.Rootless {
		programs = append(programs, "rootlesskit", "newuidmap", "setpriv")
	}
	if o.Registry {
		programs = append(programs, "docker-registry")
	}
	for _, program := range programs {
		if _, err := daemonProgram(program); err != nil {
			return err
		}
	}
	return nil
}

// daemonPath has the folders for root's programs, which PATH may lack.
func daemonPath() string { return os.Getenv("PATH") + ":/usr/sbin:/sbin" }

// daemonProgram finds a program on PATH or among those for root.
func daemonProgram(name string) (string, error) {
	for _, folder := range filepath.SplitList(daemonPath()) {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", name)
}

// SharedDocker returns the engine that TEST_DOCKER_HOST names, which Close
// leaves running. Without that variable it starts one.
func SharedDocker() (*Docker, error) {
	host := os.Getenv(DockerVariable)
	if host == "" {
		return StartDocker(DockerOptions{})
	}
	d := &Docker{Host: host}
	err := d.connect()
	if err == nil && !d.Has(Busybox) {
		err = d.Derive(Busybox)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", DockerVariable, err), d.Close())
	}
	return d, nil
}

// StartDocker starts an engine. It is removed, with its containers, mounts,
// cgroups and files, by Close or else when this process dies.
func StartDocker(options DockerOptions) (*Docker, error) {
	if err := options.Missing(); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "lab-docker-")
	if err != nil {
		return nil, err
	}
	d := &Docker{Host: "unix://" + filepath.Join(folder, "docker.sock"), Folder: folder}
	if err := d.start(options); err != nil {
		log, _ := os.ReadFile(filepath.Join(folder, "log")) // there is none if nothing ran
		err = fmt.Errorf("cannot start a Docker engine: %w\n%s", err, log[max(0, len(log)-3000):])
		return nil, errors.Join(err, d.Close(), os.RemoveAll(folder))
	}
	return d, nil
}

func (d *Docker) start(options DockerOptions) error {
	if options.Rootless {
		d.UID = rootlessUID
	}
	if err := errors.Join(d.connect(), d.prepare(options)); err != nil {
		return err
	}
	if err := d.keep(d.daemonCommand(options)); err != nil {
		return err
	}
	if err := d.await(d.ping); err != nil {
		return err
	}
	// Docker lets the socket's group in, and Podman would not.
	if err := os.Chmod(strings.TrimPrefix(d.Host, "unix://"), 0o660); err != nil {
		return err
	}
	if options.Registry {
		if err := d.await(d.pingRegistry); err != nil {
			return err
		}
	}
	if options.TLS {
		if err := d.exposeTLS(); err != nil {
			return err
		}
	}
	return d.Derive(Busybox)
}

// prepare writes the files by which the scripts know what to start.
func (d *Docker) prepare(options DockerOptions) error {
	err := errors.Join(os.Chmod(d.Folder, 0o711), os.Chown(d.Folder, d.UID, d.UID), d.write("docker.sh", dockerScript))
	if options.Podman {
		err = errors.Join(err, d.writePodmanSettings())
	}
	if options.TLS {
		err = errors.Join(err, d.writeCertificates())
	}
	if options.Registry {
		err = errors.Join(err, d.writeRegistry())
	}
	return err
}

// write makes a file that the daemon's user can read.
func (d *Docker) write(name string, data []byte) error {
	path := filepath.Join(d.Folder, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o600), os.Chown(path, d.UID, d.UID))
}

func (d *Docker) daemonCommand(options DockerOptions) []string {
	if options.Podman {
		return d.podmanCommand()
	}
	flags := []string{"dockerd", "--host=" + d.Host, "--data-root=" + filepath.Join(d.Folder, "data"), "--iptables=false"}
	if !options.Rootless {
		flags = append(flags, "--exec-opt=native.cgroupdriver=cgroupfs", "--cgroup-parent=/"+filepath.Base(d.Folder))
	}
	if options.TLS {
		flags = append(flags, "--host=tcp://"+dockerTLSAddress, "--tlsverify",
			"--tlscacert=server/ca.pem", "--tlscert=server/cert.pem", "--tlskey=server/key.pem")
	}
	return flags
}

// keep starts the script, which runs the engine for as long as its input is open.
func (d *Docker) keep(command []string) error {
	cmd := exec.Command("sh", append([]string{"docker.sh", "keep"}, command...)...)
	k := &dockerKeeper{cmd: cmd}
	cmd.Dir, cmd.Stderr = d.Folder, &k.stderr
	cmd.Env = []string{"PATH=" + daemonPath(), fmt.Sprint("LAB_UID=", d.UID)}
	// What kills this process's group must leave the script to clean up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var err error
	if k.lifeline, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	d.closers = append(d.closers, k)
	return nil
}

type dockerKeeper struct {
	cmd      *exec.Cmd
	lifeline io.Closer
	stderr   bytes.Buffer
}

func (k *dockerKeeper) Close() error {
	if err := errors.Join(k.lifeline.Close(), k.cmd.Wait()); err != nil {
		return fmt.Errorf("cannot remove the Docker engine: %w: %s", err, strings.TrimSpace(k.stderr.String()))
	}
	return nil
}

func (d *Docker) connect() (err error) {
	if d.Client, err = client.NewClientWithOpts(client.WithHost(d.Host), client.WithAPIVersionNegotiation()); err == nil {
		d.closers = append(d.closers, d.Client)
	}
	return err
}

func (d *Docker) ping(ctx context.Context) error {
	_, err := d.Client.Ping(ctx)
	return err
}

// await repeats a check until it passes, the daemon ends, or it has clearly hung.
func (d *Docker) await(check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for {
		err := check(ctx)
		_, absent := os.Stat(filepath.Join(d.Folder, "ended"))
		if err == nil || ctx.Err() != nil || absent == nil {
			return err
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// Close removes an engine that this process started, and waits until it is gone.
func (d *Docker) Close() (err error) {
	d.closed.Do(func() {
		for _, closer := range d.closers {
			err = errors.Join(err, closer.Close())
		}
	})
	return err
}
