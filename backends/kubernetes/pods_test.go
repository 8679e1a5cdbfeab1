package kubernetes

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/dev/expect"
)

const (
	running  = `"containerStatuses": [{"name": "sandbox", "state": {"running": {}}}]`
	stranded = `"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}], ` + running
)

// withPod scripts a namespace with one pod, for the states that a healthy cluster of one node does not reach.
// The channel gets the query of each deletion.
func withPod(t *testing.T, status string) (*pods, chan string) {
	pod, deletions := `{"metadata": {"name": "p"}, "status": {`+status+`}}`, make(chan string, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			deletions <- r.URL.RawQuery
		}
		if r.URL.Query().Has("labelSelector") {
			_, _ = io.WriteString(w, `{"items": [`+pod+`]}`)
		} else {
			_, _ = io.WriteString(w, pod)
		}
	}))
	t.Cleanup(server.Close)
	const config = "{kind: Config, apiVersion: v1, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}"
	file := t.TempDir() + "/kubeconfig"
	expect.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "---\n"+config, server.URL), 0o600))
	b := New(Options{Address: Address{Files: []string{file}, Context: "c", Namespace: "n"}}, backends.Guests{})
	expect.NoError(t, b.open())
	return &b.pods, deletions
}

func TestAPodOnASilentNodeIsGivenUp(t *testing.T) {
	p, deletions := withPod(t, stranded)
	found, err := p.Find(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "why it has ended", found[0].Ended, "its node is not ready")
	expect.NoError(t, p.Remove(t.Context(), "p"))
	expect.Equal(t, "deletions", <-deletions+", "+<-deletions, ", gracePeriodSeconds=0")

	p, _ = withPod(t, `"conditions": [{"type": "Ready", "status": "False", "reason": "ContainersNotReady"}], `+running)
	found, err = p.Find(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "the end of one whose sidecar is not ready", found[0].Ended, "")
}

func TestAPodThatItsNodeTurnsDownIsGone(t *testing.T) {
	p, _ := withPod(t, `"phase": "Failed", "reason": "OutOfcpu", "message": "Pod was rejected"`)
	_, err := p.Create(t.Context(), "spec")
	expect.Equal(t, "it is gone", errors.Is(err, remote.ErrGone), true)
	expect.Contains(t, err.Error(), "OutOfcpu: Pod was rejected")
}

func TestSweepGoesByBerthsContainer(t *testing.T) {
	for status, want := range map[string]int{
		running: 0, `"containerStatuses": [{"name": "sandbox", "state": {"terminated": {}}}, {"name": "mesh", "state": {"running": {}}}]`: 1,
	} {
		p, deletions := withPod(t, `"phase": "Running", `+status)
		removed, err := p.sweep(t.Context())
		expect.NoError(t, err)
		expect.Equal(t, "pods counted, and deleted", fmt.Sprint(removed, len(deletions)), fmt.Sprint(want, want))
	}
}
