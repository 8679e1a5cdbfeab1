package agents

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// A world has the made-up agents one and two, a registry with their packages, and a mirror of Node.
// Its PATH has the real npm, and no conda.
type world struct {
	*testing.T
	store Store
	// bin is the whole PATH.
	bin, url string

	mu       sync.Mutex
	files    map[string][]byte
	requests map[string]int
}

const nodeRelease = "v" + nodeMajor + ".1.0"

func newWorld(t *testing.T) *world {
	testenv.Slow(t)
	testenv.Need(t, "npm", "node")
	if runtime.GOOS != "linux" {
		t.Skip("/bin/sh stands in for Node, and must be a program for Linux")
	}
	home := t.TempDir()
	w := &world{T: t, store: Store{Dir: home + "/berth/agents"}, bin: t.TempDir(), files: map[string][]byte{}, requests: map[string]int{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.url = server.URL

	npm, _ := exec.LookPath("npm")
	realNpm := fmt.Sprintf("#!/bin/sh\nPATH='%s' exec '%s' \"$@\"\n", os.Getenv("PATH"), npm)
	w.write(w.bin+"/npm", realNpm)
	w.write(home+"/.npmrc", "registry="+w.url+"/\nfetch-retries=0\n")
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "npm_config_") || strings.HasSuffix(lower, "_proxy") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("npm_config_globalconfig", home+"/none")
	t.Setenv("HOME", home)
	t.Setenv("PATH", w.bin)
	t.Setenv(mirrorVariable, w.url+"/node/")
	t.Setenv("NVM_"+mirrorVariable, "")

	w.publishNode(realNpm)
	before := catalogue
	t.Cleanup(func() { catalogue = before })
	catalogue = []agent{w.publishAgent("one", "1.0.0"), w.publishAgent("two", "1.0.0")}
	return w
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests[r.URL.Path]++
	content, found := w.files[r.URL.Path]
	if !found {
		http.NotFound(out, r)
		return
	}
	_, _ = out.Write(content)
}

func (w *world) serve(path string, content []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.files[path] = content
}

// asked counts the requests whose path has the part.
func (w *world) asked(part string) (count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for path, times := range w.requests {
		if strings.Contains(path, part) {
			count += times
		}
	}
	return count
}

func (w *world) write(path, content string) {
	expect.NoError(w, os.WriteFile(path, []byte(content), 0o755))
}

// pack returns a .tar.gz of names and contents, in turn.
func (w *world) pack(files ...string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for i := 0; i < len(files); i += 2 {
		expect.NoError(w, archive.WriteHeader(&tar.Header{Name: "package/" + files[i], Mode: 0o700, Size: int64(len(files[i+1]))}))
		_, _ = archive.Write([]byte(files[i+1]))
	}
	expect.NoError(w, archive.Close())
	expect.NoError(w, zipped.Close())
	return packed.Bytes()
}

// publishNode serves a Node that is really a shell, whose npm is therefore a shell script.
func (w *world) publishNode(npm string) {
	shell, err := os.ReadFile("/bin/sh")
	expect.NoError(w, err)
	archive := w.pack("bin/node", string(shell), "lib/node_modules/npm/bin/npm-cli.js", npm, "include/node.h", "")
	var checksums []byte
	for _, cpu := range []string{"x64", "arm64"} {
		name := "node-" + nodeRelease + "-linux-" + cpu + ".tar.gz"
		w.serve("/node/"+nodeRelease+"/"+name, archive)
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	w.serve("/node/latest-v"+nodeMajor+".x/SHASUMS256.txt", checksums)
}

// publish serves a package whose scripts would leave the file ran in the home, and returns its line for the pins.
func (w *world) publish(name, version string, files ...string) string {
	manifest := fmt.Sprintf(`"name": %q, "version": %q, "scripts": {"postinstall": %[3]q, "prepack": %[3]q}`, name, version, ": >$HOME/ran")
	archive := w.pack(append(files, "package.json", "{"+manifest+"}")...)
	sum := sha512.Sum512(archive)
	integrity := "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
	path := "/" + name + "/-/" + version + ".tgz"
	w.serve(path, archive)
	w.serve("/"+name, fmt.Appendf(nil, `{"name": %q, "versions": {%q: {%s, "dist": {"tarball": %q, "integrity": %q}}}}`,
		name, version, manifest, w.url+path, integrity))
	return fmt.Sprintf("node_modules/%s %[1]s@%s %s\n", name, version, integrity)
}

func (w *world) publishAgent(name, version string) agent {
	a := agent{name: name, version: version, adapter: "node_modules/" + name + "-acp/index.js", natives: map[string]native{}}
	a.pins = w.publish(name+"-acp", version, "index.js", "console.log('adapter')", "index.d.ts", "")
	for _, system := range systems {
		program := name + "-" + filepath.Base(system)
		a.pins += w.publish(program, version, "vendor/"+name, "#!/bin/sh\necho "+version+" "+system)
		a.natives[system] = native{folder: "node_modules/" + program, from: "vendor/", to: "bin"}
	}
	return a
}
