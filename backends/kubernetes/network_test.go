package kubernetes

import (
	"encoding/json"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/berth/berth/internal/dev/expect"
)

func TestPoliciesAddUp(t *testing.T) {
	const (
		all     = `{"metadata": {"name": "all"}, "spec": {"policyTypes": ["Egress"]}}`
		ingress = `{"metadata": {"name": "in"}, "spec": {"policyTypes": ["Ingress"]}}`
		others  = `{"metadata": {"name": "others"}, "spec": {"podSelector": {"matchLabels": {"app": "x"}}, "policyTypes": ["Egress"], "egress": [{}]}}`
		dns     = `{"metadata": {"name": "dns"}, "spec": {"policyTypes": ["Egress"], "egress": [{"ports": [{"port": 53}]}]}}`
		none    = "no NetworkPolicy in its namespace denies it all egress"
	)
	for list, want := range map[string]string{
		"": none, ingress: none, others: none, all: "all", all + "," + others: "all", all + "," + dns: "the NetworkPolicy dns lets traffic out of it",
	} {
		var policies []networkingv1.NetworkPolicy
		expect.NoError(t, json.Unmarshal([]byte("["+list+"]"), &policies))
		closing, whyOpen := judgePolicies(policies, new(pods).labels())
		expect.Equal(t, list, closing+whyOpen, want)
	}
}
