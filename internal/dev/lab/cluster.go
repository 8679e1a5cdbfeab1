package lab

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	// PodImage is the only image that a cluster has. It has the files of [Busybox].
	PodImage = "localhost/busybox:lab"
	// clusterAddress is that of the node and the API server, in the cluster's own network.
	clusterAddress = "10.200.0.1"
	cniPlugins     = "/usr/lib/cni"
)

//go:embed cluster.sh
var clusterScript []byte

// Cluster is a real Kubernetes cluster of one node, with no route out. It
// has no Services, and enforces neither resource limits nor NetworkPolicies.
type Cluster struct {
	folder, adminToken string
	cmd                *exec.Cmd
	lifeline           io.Closer
	// door leads from this machine's loopback to the API server.
	door *Relay
}

// ClusterMissing returns why no cluster can be started here, or nil.
func ClusterMissing() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("only root on Linux can start a cluster for tests")
	}
	for _, program := range strings.Fields("etcd kube-apiserver kube-scheduler kube-controller-manager kubelet kubectl containerd ctr runc ip busybox") {
		if _, err := daemonProgram(program); err != nil {
			return err
		}
	}
	if _, err := os.Stat(cniPlugins + "/ptp"); err != nil {
		return errors.New("the package containernetworking-plugins is not installed")
	}
	return nil
}

// StartCluster returns a cluster that can run pods. It ends with Close, or else with this process.
func StartCluster() (*Cluster, error) {
	folder, err := os.MkdirTemp("", "lab-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{folder: folder, adminToken: rand.Text()}
	if err = c.prepare(); err == nil {
		err = c.start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start a cluster: %w\n%s", err, c.logs()), c.Close())
	}
	return c, nil
}

func (c *Cluster) start() (err error) {
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "cluster.sh", clusterAddress)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = c.folder, &stderr, ownNamespaces()
	cmd.Env = []string{"PATH=" + daemonPath(), "HOME=" + c.folder, "KUBECONFIG=kubeconfig"}
	lifeline, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	c.cmd, c.lifeline = cmd, lifeline
	defer time.AfterFunc(5*time.Minute, func() { _ = lifeline.Close() }).Stop()
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if lines.Text() == "ready" {
			c.door, err = startRelay(c.dial, 0)
			return err
		}
	}
	return fmt.Errorf("it has ended (%w): %s", cmp.Or(cmd.Wait(), io.EOF), &stderr)
}

func (c *Cluster) dial() (conn net.Conn, err error) {
	err = inNetworkOf(c.cmd.Process.Pid, func() error {
		conn, err = net.Dial("tcp", "127.0.0.1:6443")
		return err
	})
	return conn, err
}

// Relay returns another way to the API server, for a test to break.
func (c *Cluster) Relay() (*Relay, error) { return startRelay(c.dial, 0) }

func (c *Cluster) logs() (ends string) {
	names, _ := filepath.Glob(c.folder + "/*.log") // the pattern is well formed
	for _, name := range names {
		log, _ := os.ReadFile(name) // what there is, is shown
		ends += fmt.Sprintf("%s: %s\n", filepath.Base(name), log[max(0, len(log)-600):])
	}
	return ends
}

// Kubectl runs it as the cluster's administrator, and returns its output.
func (c *Cluster) Kubectl(input string, args ...string) (string, error) {
	program, err := daemonProgram("kubectl")
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(program, append([]string{"--kubeconfig=kubeconfig", "--server=" + c.Server(nil)}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = c.folder, []string{"HOME=" + c.folder}, strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Server returns the API server's URL, through a relay unless that is nil.
func (c *Cluster) Server(relay *Relay) string {
	return fmt.Sprint("https://localhost:", cmp.Or(relay, c.door).Port())
}

// Close ends the cluster with all its pods, and removes its files.
func (c *Cluster) Close() (err error) {
	if c.door != nil {
		err = c.door.Close()
	}
	if c.cmd != nil {
		_, _ = c.lifeline.Close(), c.cmd.Wait() // either may have been done
	}
	return errors.Join(err, os.RemoveAll(c.folder))
}
