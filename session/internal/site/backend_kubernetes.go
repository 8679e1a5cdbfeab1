package site

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/kubernetes"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
)

func (s *Site) kubernetes() (backends.Backend, store.Sandbox, error) {
	options, err := s.kubernetesOptions()
	address, _ := json.Marshal(options.Address) // it holds plain values
	return kubernetes.New(options, s.guests()), store.Sandbox{Address: address}, err
}

func (s *Site) kubernetesOptions() (options kubernetes.Options, err error) {
	t := s.Settings.Terminal
	options = kubernetes.Options{
		Remote: s.remoteOptions("kubernetes", t.KubernetesImage), RuntimeClass: t.KubernetesRuntimeClass,
		CPURequest: t.KubernetesCPURequest, MemoryRequest: t.KubernetesMemoryRequest, Wait: t.KubernetesWait,
		Notice: s.notify,
	}
	if s.request.Earlier != nil {
		err = json.Unmarshal(s.request.Earlier.Address, &options.Address)
	} else {
		options.Address, err = kubernetes.Find(s.Settings.Getenv, t.KubernetesContext, t.KubernetesNamespace)
	}
	return options, err
}

// Sweep removes the pods that have ended, in each namespace that the records or the settings name.
func (p *Planner) Sweep(ctx context.Context, records []store.Session, show func(agent.Event)) {
	var places []*store.Sandbox // nil is that of the settings
	if p.Settings.Terminal.Backend == "kubernetes" || p.Settings.Delegation.Backend == "kubernetes" {
		places = append(places, nil)
	}
	for _, record := range records {
		for _, sandbox := range record.Sandboxes {
			if sandbox.Backend == "kubernetes" && !slices.ContainsFunc(places, func(place *store.Sandbox) bool { return place != nil && place.Is(sandbox) }) {
				places = append(places, &sandbox)
			}
		}
	}
	for _, place := range places {
		removed := 0
		options, err := p.newSite(Request{Earlier: place, Show: show}).kubernetesOptions()
		if err == nil {
			removed, err = kubernetes.New(options, backends.Guests{}).Sweep(ctx)
		}
		if err != nil {
			show(agent.Notice("pods that have ended may be left: " + hint.OneLine(err)))
		} else if removed > 0 {
			show(agent.Notice(fmt.Sprintf("pods that had ended in the namespace %s are removed: %d", options.Address.Namespace, removed)))
		}
	}
}
