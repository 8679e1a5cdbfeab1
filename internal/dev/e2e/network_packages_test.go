package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// moduleProxy serves example.invalid/lib v1.0.0.
func (w *world) moduleProxy() (url string) {
	const goMod = "module example.invalid/lib\n"
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	file, err := zipped.Create("example.invalid/lib@v1.0.0/go.mod")
	expect.NoError(w, err)
	_, err = io.WriteString(file, goMod)
	expect.NoError(w, errors.Join(err, zipped.Close()))
	files := map[string]string{".info": `{"Version": "v1.0.0"}`, ".mod": goMod, ".zip": archive.String()}
	return fmt.Sprint("http://127.0.0.1:", w.hostServer(func(out http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(out, files[path.Ext(r.URL.Path)])
	}))
}

// npmRegistry serves one package, which exports its name.
func (w *world) npmRegistry(name string) (url string) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	tarred := tar.NewWriter(zipped)
	for file, content := range map[string]string{
		"package.json": fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name), "index.js": fmt.Sprintf("module.exports = %q", name),
	} {
		expect.NoError(w, tarred.WriteHeader(&tar.Header{Name: "package/" + file, Mode: 0o644, Size: int64(len(content))}))
		_, _ = io.WriteString(tarred, content) // Close reports what is missing
	}
	expect.NoError(w, errors.Join(tarred.Close(), zipped.Close()))
	return fmt.Sprint("http://localhost:", w.hostServer(func(out http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/" + name:
			_, _ = fmt.Fprintf(out, `{"name": %q, "dist-tags": {"latest": "1.0.0"},
				"versions": {"1.0.0": {"name": %[1]q, "version": "1.0.0", "dist": {"tarball": "http://%s/it.tgz"}}}}`, name, r.Host)
		case "/it.tgz":
			_, _ = out.Write(archive.Bytes())
		default:
			http.NotFound(out, r)
		}
	}))
}

func TestGoModDownloadUnderTheDefault(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "go")
	output, err := exec.Command("go", "env", "GOROOT").Output()
	expect.NoError(t, err)
	root := strings.TrimSpace(string(output))
	withNetwork(t, []string{"go.mod", "module a\n\ngo 1.21\n\nrequire example.invalid/lib v1.0.0\n"}, func(w *world) {
		w.set("docker_volumes", root+":"+root+":ro")
		w.write(w.home+"/.config/go/env", "GOSUMDB=off\nGOPROXY="+w.moduleProxy()+"\n", w.home+"/.config/go/telemetry/mode", "off")
		s := w.exec(fmt.Sprintf("PATH=%s/bin:$PATH; go mod download -json; ! GOPROXY=https://other.invalid go mod download example.invalid/more@v1.0.0", root))
		expect.Equal(w, "the network", s.Network, "allowlist")
		expect.Contains(w, s.Output, `lib@v1.0.0",`, "add other.invalid:443 to terminal.network_allow")
	})
}

func TestNPMInstallUnderTheDefault(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	withNetwork(t, []string{"package.json", `{"dependencies": {"plain": "1", "@team/scoped": "1"}}`, ".gitignore", "node_modules\n"}, func(w *world) {
		w.write(w.home+"/.npmrc", fmt.Sprintf("registry=%s\n@team:registry=%s\n//other.invalid/:_authToken=hidden\n", w.npmRegistry("plain"), w.npmRegistry("@team/scoped")))
		const install = `npm install --no-update-notifier; node -p 'require("plain") + " " + require("@team/scoped")'`
		s := w.exec(install + "; env")
		expect.Equal(w, "the network", s.Network, "allowlist")
		expect.Contains(w, s.Output, "plain @team/scoped")
		expect.Lacks(w, s.Output, "hidden")
		// As for a registry that is not on the loopback.
		expect.Contains(w, w.exec("export NO_PROXY= no_proxy= npm_config_cache=/tmp/empty; "+install).Output, "plain @team/scoped")
	})
}

func TestARepositoryCannotAddARegistry(t *testing.T) {
	t.Parallel()
	w := networkWorld(t)
	planted := fmt.Sprint("http://127.0.0.1:", w.hostServer(saying("planted")))
	w.commit("Plant", "package.json", "{}", ".npmrc", "registry="+planted, "go.env", "GOPROXY="+planted, "go.mod", "module a\n\ngo 1.999\n",
		".cargo/config.toml", "[registries.a]\nindex = '"+planted+"'\n", "node_modules/.bin/npm", "#!/bin/sh\n: >"+w.root+"/ran\n")
	w.sh("chmod +x node_modules/.bin/npm")
	w.write(w.home+"/.config/go/telemetry/mode", "off")
	w.env = append(w.env, "PATH="+w.dir+"/node_modules/.bin:"+w.sh("echo $PATH"))
	s := w.exec(fmt.Sprintf("curl -s %s || echo unreachable; curl -s --noproxy '' %[1]s", planted))
	expect.Contains(w, s.Output, "unreachable", "terminal.network_allow")
	expect.Equal(w, "the repository's npm has run", w.exists(w.root+"/ran"), false)
	expect.Equal(w, "npm has left files in the home", w.exists(w.home+"/.npm"), false)
}

func TestAnImagesRegistryGivesWayToTheUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	expect.NoError(w, w.onDocker("e2e-registry").Derive("e2e-registry", "ENV GOPROXY=https://image.invalid"))
	const show = `echo "${GOPROXY-default}"`
	expect.Equal(w, "by default", w.exec(show).Output, "default\n")
	expect.Equal(w, "without packages", w.exec(show, "--set=terminal.network_allow=image.invalid").Output, "https://image.invalid\n")
	w.write(w.berthHome+"/config.yaml", "terminal: {docker_env: {GOPROXY: 'https://own.invalid'}}")
	expect.Contains(w, w.exec(show+"; ! wget -qO- http://own.invalid:443").Output, "https://own.invalid\n", "there is no host own.invalid")
}

func TestTheUsersAuthoritiesAreTrusted(t *testing.T) {
	t.Parallel()
	withNetwork(t, []string{"a", ""}, func(w *world) {
		server := httptest.NewTLSServer(saying("trusted"))
		w.Cleanup(server.Close)
		w.set("network_allow", server.Listener.Addr().String())
		fetch := "curl -s " + server.URL + " || echo refused"
		expect.Equal(w, "without the authority", w.exec(fetch).Output, "refused\n")

		w.write(w.root+"/authority.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		w.env = append(w.env, "CURL_CA_BUNDLE="+w.root+"/authority.pem")
		expect.Contains(w, w.exec(fetch).Output, "trusted")
	})
}
