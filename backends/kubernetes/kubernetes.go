// Package kubernetes is the backend that runs commands in a pod, one for each
// session. The cluster schedules it. It ends by itself once no Berth has held
// it for its lifetime.
package kubernetes

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/install"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/hint"
)

// Options describe one sandbox. Its CPUs and Memory are the pod's limits, and its Notice hears why a pod has to wait.
type Options struct {
	backends.Container
	Address      Address
	RuntimeClass string
	// The requests are what the pod is scheduled by. Memory and storage are in MiB.
	CPURequest                    float64
	MemoryRequest, StorageRequest int
	// NodeSelector has each label as KEY=VALUE, and Tolerations has each taint as KEY[=VALUE][:EFFECT].
	NodeSelector, Tolerations []string
	// Wait bounds the wait for the pod to start, unless it is zero.
	Wait time.Duration
}

// Backend is a [backends.Backend].
type Backend struct {
	pods    pods
	sandbox remote.Sandbox
}

// New returns a backend, and touches nothing yet.
func New(options Options, guests backends.Guests) *Backend {
	b := &Backend{pods: pods{options: options}}
	b.sandbox = remote.Sandbox{
		Service: &b.pods, Options: options.Container, Guests: guests, Name: "the pod",
		Shape:    []any{options.RuntimeClass, options.CPURequest, options.MemoryRequest, options.StorageRequest, options.NodeSelector, options.Tolerations},
		Patience: nodeLimit,
	}
	return b
}

func (b *Backend) open() (err error) {
	if b.pods.cluster == nil {
		b.pods.cluster, err = openCluster(b.pods.options.Address)
	}
	return err
}

// Plan implements [backends.Backend]. If a policy should close the network and
// the options leave the choice open, it makes the pod to see whether that holds.
func (b *Backend) Plan(ctx context.Context) (layout backends.Layout, err error) {
	if err := b.pods.options.checkSelector(); err != nil {
		return layout, err
	}
	if err := b.open(); err != nil {
		return layout, err
	}
	servers, err := b.pods.cluster.servers(ctx)
	if err != nil {
		return layout, err
	}
	// Where pods may not be listed, a session could neither start nor be tidied away.
	if _, err := b.pods.Find(ctx); err != nil {
		return layout, err
	}
	if b.pods.options.Network == "open" {
		return b.sandbox.Layout("open"), nil
	}
	return b.planNetwork(ctx, servers)
}

// Connect implements [backends.Backend].
func (b *Backend) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	defer b.pods.cluster.hangUp()
	stream, err := b.sandbox.Connect(ctx)
	if errors.Is(err, remote.ErrReaches) {
		return nil, cannotClose(notEnforced(err))
	}
	b.pods.unused = false
	return stream, withExecHint(err)
}

// withExecHint is not for the errors of a stream, since the model reads those.
func withExecHint(err error) error {
	if errors.Is(err, install.ErrNoShell) {
		return hint.For(err).Default("`kubectl exec` must work in the namespace; `kubectl get nodes` shows those that are not ready")
	}
	return err
}

// Destroy implements [backends.Backend].
func (b *Backend) Destroy(ctx context.Context) error {
	if err := b.open(); err != nil {
		return err
	}
	b.pods.unused = false
	return b.sandbox.Destroy(ctx)
}

// Close implements [backends.Backend]. It removes a pod that was only made to try its network.
func (b *Backend) Close() error {
	defer b.pods.cluster.hangUp()
	if b.pods.unused {
		return b.Destroy(context.Background())
	}
	return nil
}
