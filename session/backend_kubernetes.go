package session

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/kubernetes"
	"github.com/berth/berth/internal/store"
)

func (s site) kubernetes() (backends.Backend, store.Sandbox, error) {
	options, err := s.kubernetesOptions()
	address, _ := json.Marshal(options.Address) // it holds plain values
	return kubernetes.New(options, s.guests()), store.Sandbox{Address: address}, err
}

func (s site) kubernetesOptions() (options kubernetes.Options, err error) {
	t := s.settings.Terminal
	options = kubernetes.Options{
		Remote: s.remoteOptions("kubernetes", t.KubernetesImage), RuntimeClass: t.KubernetesRuntimeClass,
		CPURequest: t.KubernetesCPURequest, MemoryRequest: t.KubernetesMemoryRequest, Wait: t.KubernetesWait,
		Notice: func(text string) { s.client.show(s.record.ID, agent.Notice(text)) },
	}
	if s.earlier != nil {
		err = json.Unmarshal(s.earlier.Address, &options.Address)
	} else {
		options.Address, err = kubernetes.Find(s.settings.Getenv, t.KubernetesContext, t.KubernetesNamespace)
	}
	return options, err
}

// sweepPods removes the pods that have ended, in each namespace that the records or the settings name.
func (c *Client) sweepPods(ctx context.Context, records []store.Session) {
	var places []*store.Sandbox // nil is that of the settings
	if c.config.Terminal.Backend == "kubernetes" || c.config.Delegation.Backend == "kubernetes" {
		places = append(places, nil)
	}
	for _, record := range records {
		for _, sandbox := range record.Sandboxes {
			if sandbox.Backend == "kubernetes" && !slices.ContainsFunc(places, func(p *store.Sandbox) bool { return p != nil && p.Is(sandbox) }) {
				places = append(places, &sandbox)
			}
		}
	}
	for _, place := range places {
		removed := 0
		options, err := site{client: c, settings: c.config, earlier: place}.kubernetesOptions()
		if err == nil {
			removed, err = kubernetes.New(options, backends.Guests{}).Sweep(ctx)
		}
		if err != nil {
			c.show("", agent.Notice("pods that have ended may be left: "+inOneLine(err)))
		} else if removed > 0 {
			c.show("", agent.Notice(fmt.Sprintf("pods that had ended in the namespace %s are removed: %d", options.Address.Namespace, removed)))
		}
	}
}
