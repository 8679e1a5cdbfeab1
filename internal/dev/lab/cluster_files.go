package lab

import (
	"archive/tar"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// These take the cluster's folder.
const (
	containerdConfig = `version = 2
root = "%[1]s/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "%[1]s/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + PodImage + `"
disable_cgroup = true
restrict_oom_score_adj = true
cni = { bin_dir = "` + cniPlugins + `", conf_dir = "%[1]s/cni" }
`
	kubeletConfig = `kind: KubeletConfiguration
apiVersion: kubelet.config.k8s.io/v1beta1
containerRuntimeEndpoint: unix://%[1]s/containerd.sock
volumePluginDir: %[1]s/plugins
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# Without control groups, the code for resizing crashes the kubelet when a pod is deleted as it starts.
featureGates: {KubeletInUserNamespace: true, InPlacePodVerticalScaling: false}
cgroupsPerQOS: false
failCgroupV1: false
enforceNodeAllocatable: []
evictionHard: {nodefs.available: 0%%}
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
resolvConf: ""
`
)

// prepare writes the files that the script starts from.
func (c *Cluster) prepare() error {
	key, keyErr := signingKey()
	image, imageErr := podImage()
	err := errors.Join(keyErr, imageErr, os.Mkdir(c.folder+"/cni", 0o700), c.CutOffPods(false))
	for name, content := range map[string][]byte{
		"cluster.sh": clusterScript, "account.key": key, "image.tar": image,
		"containerd.toml": fmt.Appendf(nil, containerdConfig, c.folder),
		"kubelet.yaml":    fmt.Appendf(nil, kubeletConfig, c.folder),
		"tokens.csv":      []byte(c.adminToken + ",admin,admin,system:masters\n"),
		"kubeconfig":      []byte(c.Kubeconfig("https://localhost:6443", "default", c.adminToken)),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(c.folder, name), content, 0o600))
	}
	return err
}

// Authority returns the file with the API server's certificate.
func (c *Cluster) Authority() string { return c.folder + "/certs/apiserver.crt" }

// Kubeconfig returns one with the context lab.
func (c *Cluster) Kubeconfig(server, namespace, token string) string {
	return fmt.Sprintf(`kind: Config
apiVersion: v1
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab, namespace: %s}}]
clusters: [{name: lab, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: lab, user: {token: %q}}]
`, namespace, server, c.Authority(), token)
}

// CutOffPods leaves those that start from now on without a route, or gives them
// one again. It stands in for a network plugin that enforces a policy.
func (c *Cluster) CutOffPods(cut bool) error {
	routes := `{"dst": "0.0.0.0/0"}`
	if cut {
		routes = ""
	}
	const config = `{"name": "lab", "cniVersion": "0.4.0", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.201.0.0/24", "routes": [%s]}}]}`
	// containerd reads it again when it changes, and must not find half of it.
	draft := c.folder + "/network"
	if err := os.WriteFile(draft, fmt.Appendf(nil, config, routes), 0o600); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, c.folder+"/cni/lab.conflist"), os.WriteFile(c.folder+"/cni/changed", []byte("yes"), 0o600))
}

func signingKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
}

// podImage returns an archive as `docker save` writes it. Its command suits the container that holds a pod's namespaces.
func podImage() ([]byte, error) {
	layer, image := busyboxRoot(), newImageRoot()
	err := errors.Join(layer.err, layer.archive.Close())
	const config = `{"os": "linux", "architecture": %q, "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "999999"]}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`
	image.add(tar.Header{Name: "layer.tar"}, layer.data.Bytes())
	image.add(tar.Header{Name: "config.json"}, fmt.Appendf(nil, config, runtime.GOARCH, sha256.Sum256(layer.data.Bytes())))
	image.add(tar.Header{Name: "manifest.json"}, fmt.Appendf(nil, `[{"RepoTags": [%q], "Config": "config.json", "Layers": ["layer.tar"]}]`, PodImage))
	err = errors.Join(err, image.err, image.archive.Close())
	return image.data.Bytes(), err
}
