package lab

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

// Namespace enforces the restricted Pod Security level.
type Namespace struct {
	Cluster *Cluster
	// Token is that of its service account berth.
	Name, Token string
}

// Namespace makes a new one. The manifests must make the service account berth there.
func (c *Cluster) Namespace(manifests string) (n Namespace, err error) {
	n = Namespace{Cluster: c, Name: "test-" + strings.ToLower(rand.Text()[:8])}
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}\n"
	if _, err := n.Kubectl(fmt.Sprintf("---\n"+namespace+"---\n%s", n.Name, manifests), "create", "--validate=false", "-f", "-"); err != nil {
		return n, err
	}
	if n.Token, err = n.Kubectl("", "create", "token", "berth", "--duration=2h"); err != nil {
		return n, err
	}
	// No pod is admitted until a controller has made this account.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if _, err = n.Kubectl("", "get", "serviceaccount", "default"); err == nil || time.Now().After(deadline) {
			return n, err
		}
	}
}

// Kubectl is [Cluster.Kubectl] in the namespace.
func (n Namespace) Kubectl(input string, args ...string) (string, error) {
	return n.Cluster.Kubectl(input, append([]string{"--namespace=" + n.Name}, args...)...)
}

// Kubeconfig returns one with the rights of the service account alone. The relay may be nil.
func (n Namespace) Kubeconfig(relay *Relay) string {
	return n.Cluster.Kubeconfig(n.Cluster.Server(relay), n.Name, n.Token)
}
