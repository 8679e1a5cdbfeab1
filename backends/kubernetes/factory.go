package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// Factory declares the kubernetes backend.
var Factory = backends.Factory{
	Name:        "kubernetes",
	New:         fromRequest,
	Sweep:       sweep,
	Unsupported: []hermes.Restriction{hermes.ContainerDisk},
	Settings: []setting.Setting{
		{Key: "terminal.kubernetes_image", Kind: setting.Text, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "The pod's image."},
		{Key: "terminal.kubernetes_context", Kind: setting.Text, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "The kubeconfig's context to use. Unset: the current context."},
		{Key: "terminal.kubernetes_namespace", Kind: setting.Text, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "The namespace for pods. Unset: from the kubeconfig."},
		{Key: "terminal.kubernetes_runtime_class", Kind: setting.Text, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "The pod's runtime class."},
		{Key: "terminal.kubernetes_cpu_request", Kind: setting.Amount, Default: "0.1", Traits: setting.Own | setting.Kept, Help: "The cores that a pod is scheduled by. `container_cpu` is its limit."},
		{Key: "terminal.kubernetes_memory_request", Kind: mebibytesKind, Default: "256", Traits: setting.Own | setting.Kept, Help: "The MiB that a pod is scheduled by. `container_memory` is its limit."},
		{Key: "terminal.kubernetes_storage_request", Kind: mebibytesKind, Default: "1024", Traits: setting.Own | setting.Kept, Help: "The MiB of ephemeral storage that a pod is scheduled by. A node that runs short evicts first the pods that use more than they request."},
		{Key: "terminal.kubernetes_node_selector", Kind: selectorKind, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "The labels that a pod's node must have."},
		{Key: "terminal.kubernetes_tolerations", Kind: tolerationKind, Traits: setting.Own | setting.OnDemand | setting.Kept, Help: "The taints that a pod tolerates, written as for `kubectl taint`. A value or an effect that is left out matches any."},
		{Key: "terminal.kubernetes_wait_seconds", Kind: setting.Seconds, Default: "600", Traits: setting.Own, Help: "The longest wait for a pod to start."},
	},
}

type settings struct {
	Image          string        `key:"kubernetes_image"`
	Context        string        `key:"kubernetes_context"`
	Namespace      string        `key:"kubernetes_namespace"`
	RuntimeClass   string        `key:"kubernetes_runtime_class"`
	CPURequest     float64       `key:"kubernetes_cpu_request"`
	MemoryRequest  int           `key:"kubernetes_memory_request"`
	StorageRequest int           `key:"kubernetes_storage_request"`
	NodeSelector   []string      `key:"kubernetes_node_selector"`
	Tolerations    []string      `key:"kubernetes_tolerations"`
	Wait           time.Duration `key:"kubernetes_wait_seconds"`
}

func fromRequest(r backends.Request) (backends.Backend, backends.Stored, error) {
	options, err := optionsFor(r)
	address, _ := json.Marshal(options.Address) // plain values always encode
	return New(options, r.Guests), backends.Stored{Address: address}, err
}

func optionsFor(r backends.Request) (options Options, err error) {
	var own settings
	r.Settings.DecodeTerminal(&own)
	options = Options{
		Container: remote.OptionsFor(r, own.Image), RuntimeClass: own.RuntimeClass,
		CPURequest: own.CPURequest, MemoryRequest: own.MemoryRequest, StorageRequest: own.StorageRequest, Wait: own.Wait,
		NodeSelector: own.NodeSelector, Tolerations: own.Tolerations,
	}
	if r.Earlier != nil {
		err = json.Unmarshal(r.Earlier.Address, &options.Address)
	} else {
		options.Address, err = Find(r.Settings.Getenv, own.Context, own.Namespace)
	}
	return options, err
}

// sweep removes the pods that have ended in the request's namespace.
func sweep(ctx context.Context, r backends.Request) {
	removed := 0
	options, err := optionsFor(r)
	p := pods{options: options}
	if err == nil {
		p.cluster, err = openCluster(options.Address)
	}
	if err == nil {
		defer p.cluster.hangUp()
		removed, err = p.sweep(ctx)
	}
	if err != nil {
		r.Notice("pods that have ended may be left: " + hint.OneLine(err))
	} else if removed > 0 {
		r.Notice(fmt.Sprintf("pods that had ended in the namespace %s are removed: %d", options.Address.Namespace, removed))
	}
}
