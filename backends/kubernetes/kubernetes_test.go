package kubernetes

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestMain(m *testing.M) { backendtest.Main(m, New) }

func TestConformance(t *testing.T) {
	testenv.NeedServer(t, lab.ClusterMissing)
	cluster, err := lab.StartCluster()
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, cluster.Close()) })
	rbac, err := os.ReadFile("../../deploy/kubernetes/rbac.yaml")
	expect.NoError(t, err)
	namespace, err := cluster.Namespace(string(rbac))
	expect.NoError(t, err)
	t.Run("Tolerations", func(t *testing.T) { tolerateATaint(t, namespace) })
	backendtest.Run(t, backendtest.Subject{NoBash: true, Site: func(t testing.TB, lifetime time.Duration) backendtest.Site {
		return site(t, namespace, lifetime)
	}})
}

func site(t testing.TB, namespace lab.Namespace, lifetime time.Duration) backendtest.Site {
	relay, err := namespace.Cluster.Relay()
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, relay.Close()) })
	kubeconfig := t.TempDir() + "/kubeconfig"
	expect.NoError(t, os.WriteFile(kubeconfig, []byte(namespace.Kubeconfig(relay)), 0o600))
	options := Options{
		Container: backends.Container{Session: strings.ToLower(rand.Text()), Image: lab.PodImage, Lifetime: lifetime, Git: true},
		Address:   Address{Files: []string{kubeconfig}, Namespace: namespace.Name},
	}
	kubectl := func(args ...string) string {
		out, err := namespace.Kubectl("", append(args, "--selector=berth.session="+options.Session)...)
		expect.NoError(t, err)
		return out
	}
	return backendtest.Site{
		Options: options, Network: relay,
		// One that has ended by itself holds nothing, and waits for prune.
		Left: func() []string {
			return strings.Fields(kubectl("get", "pods", "--output=name", "--field-selector=status.phase!=Succeeded"))
		},
		Kill: func() { kubectl("delete", "pods", "--wait=false") },
	}
}

func TestRequestsStayWithinLimits(t *testing.T) {
	for want, o := range map[string]Options{
		"100m 256Mi, 0 5Gi":      {CPURequest: 0.1, MemoryRequest: 256, Container: backends.Container{Memory: 5120}},
		"500m 128Mi, 500m 128Mi": {CPURequest: 1, MemoryRequest: 256, Container: backends.Container{CPUs: 0.5, Memory: 128}},
	} {
		r := o.resources()
		expect.Equal(t, "requests, and limits", fmt.Sprintf("%s %s, %s %s", r.Requests.Cpu(), r.Requests.Memory(), r.Limits.Cpu(), r.Limits.Memory()), want)
	}
}

func TestLabelsAndTaintsAreChecked(t *testing.T) {
	for text, want := range map[string]string{
		"pool=agents": "true true", "example.com/gpu=": "true true", "spot": "false true", "spot:NoExecute": "false true", "a=b:NoSchedule": "false true",
		"": "false false", "=b": "false false", ":NoSchedule": "false false", "a=b:": "false false", "a:noschedule": "false false", "a = b": "false false", "a=b=c": "false false",
	} {
		_, isSelector := selectorKind.Parse(text)
		_, isToleration := tolerationKind.Parse(text)
		expect.Equal(t, text+" as a selector and as a toleration", fmt.Sprint(isSelector, isToleration), want)
	}
	expect.Contains(t, fmt.Sprint(Options{NodeSelector: []string{"a=1", "a=2"}}.checkSelector()), "has a=1, and the pod also needs a=2")
	expect.Contains(t, fmt.Sprint(Options{NodeSelector: []string{"kubernetes.io/os=windows"}}.checkSelector()), "needs kubernetes.io/os=linux")
}

// tolerateATaint taints the only node, so no other test may use the cluster meanwhile.
func tolerateATaint(t *testing.T, namespace lab.Namespace) {
	_, err := namespace.Cluster.Kubectl("", "taint", "nodes", "--all", "pool=agents:NoSchedule")
	expect.NoError(t, err)
	start := func(wait time.Duration, tolerations ...string) error {
		options := site(t, namespace, time.Minute).Options.(Options)
		options.Wait, options.Tolerations = wait, tolerations
		b := New(options, backendtest.Guests())
		expect.NoError(t, b.open())
		_, err := b.pods.Create(t.Context(), "spec")
		return errors.Join(err, b.Close())
	}
	expect.NoError(t, start(0, "pool=agents"))
	expect.Contains(t, fmt.Sprint(start(2*time.Second, "pool=other")), "untolerated taint", "terminal.kubernetes_tolerations")
	_, err = namespace.Cluster.Kubectl("", "taint", "nodes", "--all", "pool-")
	expect.NoError(t, err)
}
