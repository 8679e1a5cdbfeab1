package lab

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// Registry is a real one on this machine's loopback, without TLS. It wants [RegistryUser] and [RegistryPassword].
type Registry struct {
	// Host has the port too.
	Host  string
	cmd   *exec.Cmd
	leash io.Closer
}

// RegistryMissing returns why StartRegistry cannot work here, or nil.
func RegistryMissing() error {
	_, err := daemonProgram("docker-registry")
	return err
}

// StartRegistry keeps its files in dir.
func StartRegistry(dir string) (*Registry, error) {
	program, noProgram := daemonProgram("docker-registry")
	port, noPort := FreePort()
	hash, err := bcrypt.GenerateFromPassword([]byte(RegistryPassword), bcrypt.MinCost)
	r := &Registry{Host: fmt.Sprint("127.0.0.1:", port)}
	err = errors.Join(noProgram, noPort, err,
		os.WriteFile(filepath.Join(dir, "htpasswd"), fmt.Appendf(nil, "%s:%s\n", RegistryUser, hash), 0o600),
		os.WriteFile(filepath.Join(dir, "registry.yml"), []byte(strings.Replace(registrySettings, RegistryHost, r.Host, 1)), 0o600))
	if err != nil {
		return nil, err
	}
	r.cmd = exec.Command("/bin/sh", "-c", `"$0" serve registry.yml & read -r never; kill $!; wait`, program)
	r.cmd.Dir = dir
	if r.leash, err = r.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := r.cmd.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err = r.ask(http.MethodGet, "http://"+r.Host+"/v2/", "", nil); err == nil {
			return r, nil
		}
		if time.Now().After(deadline) {
			return nil, errors.Join(err, r.Close())
		}
	}
}

// Close ends the registry.
func (r *Registry) Close() error { return errors.Join(r.leash.Close(), r.cmd.Wait()) }

// Publish adds an image like [Busybox] under the tag latest. It has one
// variable, as NAME=VALUE, and links: a path, its target, a path, and so on.
func (r *Registry) Publish(name, variable string, links ...string) error {
	const oci = "application/vnd.oci.image."
	root := busyboxRoot()
	for i := 0; i < len(links); i += 2 {
		root.add(tar.Header{Name: links[i], Typeflag: tar.TypeSymlink, Linkname: links[i+1], Mode: 0o777}, nil)
	}
	if err := errors.Join(root.err, root.archive.Close()); err != nil {
		return err
	}
	layer := root.data.Bytes()
	config := fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": {"Env": [%q]}, "rootfs": {"type": "layers", "diff_ids": [%q]}}`,
		runtime.GOARCH, variable, digestOf(layer))
	base := "http://" + r.Host + "/v2/" + name
	for _, blob := range [][]byte{layer, config} {
		place, err := r.ask(http.MethodPost, base+"/blobs/uploads/", "", nil)
		if err == nil {
			_, err = r.ask(http.MethodPut, place+"&digest="+digestOf(blob), "application/octet-stream", blob)
		}
		if err != nil {
			return err
		}
	}
	describe := func(kind string, blob []byte) string {
		return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, oci+kind, digestOf(blob), len(blob))
	}
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%s]}`,
		oci+"manifest.v1+json", describe("config.v1+json", config), describe("layer.v1.tar", layer))
	_, err := r.ask(http.MethodPut, base+"/manifests/latest", oci+"manifest.v1+json", manifest)
	return err
}

func digestOf(blob []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(blob)) }

// ask returns the location in the answer.
func (r *Registry) ask(method, url, kind string, body []byte) (string, error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.SetBasicAuth(RegistryUser, RegistryPassword)
	request.Header.Set("Content-Type", kind)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	if text, _ := io.ReadAll(answer.Body); answer.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s %s: %s %s", method, url, answer.Status, text)
	}
	return answer.Header.Get("Location"), nil
}
