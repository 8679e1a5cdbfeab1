package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/hint"
)

// planNetwork claims a closed network only if a policy closes it. Each Connect then sees that the pod cannot reach the servers.
func (b *Backend) planNetwork(ctx context.Context, servers []string) (backends.Layout, error) {
	policy, whyOpen, err := b.closingPolicy(ctx)
	if err == nil && whyOpen == "" {
		b.sandbox.Unreachable = servers
		if b.pods.options.Network == "" {
			whyOpen, err = b.tryPod(ctx)
		}
	}
	switch {
	case err != nil:
		return backends.Layout{}, err
	case whyOpen == "":
		layout := b.sandbox.Layout(cmp.Or(b.pods.options.Network, "allowlist"))
		layout.Firewall = "the NetworkPolicy " + policy + " selects the pod, which could not reach the API server"
		return layout, nil
	case b.pods.options.Network != "":
		return backends.Layout{}, cannotClose(whyOpen)
	}
	b.sandbox.Unreachable = nil
	layout := b.sandbox.Layout("open")
	layout.Notices = []string{"the pod's network is open, since " + whyOpen}
	return layout, nil
}

func cannotClose(why string) error {
	return &backends.NetworkError{Err: hint.Errorf("the kubernetes backend cannot enforce terminal.network: %s", why).
		Hint("apply Berth's deploy/kubernetes/network-policy.yaml, on a cluster that enforces such policies; or set terminal.network to open")}
}

func notEnforced(reached error) string {
	return fmt.Sprintf("a NetworkPolicy selects the pod and the cluster does not enforce it: %v, the API server", reached)
}

// tryPod returns why the pod's network is open, if it is.
func (b *Backend) tryPod(ctx context.Context) (whyOpen string, err error) {
	switch err := b.sandbox.Probe(ctx); {
	case errors.Is(err, remote.ErrReaches):
		return notEnforced(err), nil
	case err != nil: // as it would have been from Connect
		return "", &backends.UnavailableError{Err: withExecHint(err)}
	}
	return "", nil
}

// closingPolicy returns the name of one that denies the pod all egress, or else why there is none.
func (b *Backend) closingPolicy(ctx context.Context) (name, whyOpen string, err error) {
	c := b.pods.cluster
	var list networkingv1.NetworkPolicyList
	request := c.client.Get().AbsPath("/apis/networking.k8s.io/v1").Namespace(c.namespace).Resource("networkpolicies")
	if err := c.do(ctx, "list the network policies", request, &list); apierrors.IsForbidden(err) {
		return "", "Berth " + hint.Cause(err), nil
	} else if err != nil {
		return "", "", err
	}
	name, whyOpen = judgePolicies(list.Items, b.pods.labels())
	return name, whyOpen, nil
}

// judgePolicies minds that policies add up: what any of them allows is allowed.
func judgePolicies(policies []networkingv1.NetworkPolicy, pod labels.Set) (closing, whyOpen string) {
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		switch {
		case !slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress), err == nil && !selector.Matches(pod):
		case len(policy.Spec.Egress) > 0:
			return "", "the NetworkPolicy " + policy.Name + " lets traffic out of it"
		case err == nil:
			closing = policy.Name
		}
	}
	if closing == "" {
		return "", "no NetworkPolicy in its namespace denies it all egress"
	}
	return closing, ""
}
