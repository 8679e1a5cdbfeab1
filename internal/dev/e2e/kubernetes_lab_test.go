package e2e

import (
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// sharedCluster runs only while tests use it, since even an idle cluster takes a tenth of a core.
var sharedCluster struct {
	sync.Mutex
	*lab.Cluster
	users int
}

// useCluster returns the shared cluster, which stays up until the test has ended.
func useCluster(t *testing.T) *lab.Cluster {
	t.Helper()
	shared := &sharedCluster
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		var err error
		shared.Cluster, err = lab.StartCluster()
		expect.NoError(t, err)
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			_ = shared.Close() // it also ends with this process
		}
	})
	return shared.Cluster
}

// clusterWorld is a world whose commands run in a namespace of its own, under the shipped RBAC alone.
type clusterWorld struct {
	*world
	namespace lab.Namespace
}

func inCluster(t *testing.T) clusterWorld {
	t.Helper()
	w := clusterWorld{world: newWorld(t, "a", "1\n")}
	testenv.NeedServer(w, lab.ClusterMissing)
	var err error
	w.namespace, err = useCluster(t).Namespace(w.shipped("rbac.yaml"))
	expect.NoError(t, err)
	t.Cleanup(func() { w.kubectl("delete", "pods", "--all", "--wait=false") })
	w.write(w.home+"/.kube/config", w.namespace.Kubeconfig(nil))
	w.set("backend", "kubernetes", "kubernetes_image", lab.PodImage, "kubernetes_cpu_request", "0.01", "kubernetes_storage_request", "10")
	return w
}

func (w clusterWorld) shipped(name string) string {
	manifest, err := os.ReadFile("../../../deploy/kubernetes/" + name)
	expect.NoError(w, err)
	return string(manifest)
}

func (w clusterWorld) kubectl(args ...string) string {
	w.Helper()
	out, err := w.namespace.Kubectl("", args...)
	expect.NoError(w, err)
	return out
}

// apply takes a manifest.
func (w clusterWorld) apply(manifest string) {
	w.Helper()
	_, err := w.namespace.Kubectl("---\n"+manifest, "apply", "--validate=false", "-f", "-")
	expect.NoError(w, err)
}

func (w clusterWorld) pods(flags ...string) []string {
	w.Helper()
	return strings.Fields(w.kubectl(append([]string{"get", "pods", "--output=jsonpath={.items[*].metadata.name}"}, flags...)...))
}

// podWith waits for a pod whose workspace has a file.
func (w clusterWorld) podWith(file string) (name string) {
	w.Helper()
	w.until("a pod with "+file, func() bool {
		for _, name = range w.pods("--field-selector=status.phase=Running") {
			if _, err := w.namespace.Kubectl("", "exec", name, "--", "test", "-e", "/berth/workspace/"+file); err == nil {
				return true
			}
		}
		return false
	})
	return name
}

// firstOfEach says first once for each path.
func firstOfEach() http.HandlerFunc {
	var seen sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		if _, again := seen.LoadOrStore(r.URL.Path, true); !again {
			_, _ = io.WriteString(w, "first")
		}
	}
}
