package e2e

import (
	"archive/zip"
	"bufio"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

const verdaccioSettings = `storage: ./storage
auth: {htpasswd: {file: ./htpasswd}}
https: {key: %[1]s/key.pem, cert: %[1]s/cert.pem, ca: %[1]s/cert.pem}
listen: https://%s
web: {enable: false}
packages:
  "**": {access: $authenticated, publish: $all}
log: {type: stdout, format: json, level: warn}
`

// startVerdaccio starts a real registry with TLS, which serves only those who have logged in and takes uploads from anyone.
// It returns the registry's address and a user's token.
func (w *world) startVerdaccio(identity testenv.Identity) (address, token string) {
	dir := w.root + "/verdaccio"
	address = fmt.Sprint("127.0.0.1:", w.freePort())
	w.write(dir+"/config.yaml", fmt.Sprintf(verdaccioSettings, dir, address), dir+"/key.pem", string(identity.Key), dir+"/cert.pem", string(identity.Certificate))
	server := w.command("/bin/sh", "-c", `{ verdaccio --config "$0" || echo has failed; } 2>&1 & read -r never; pkill -P $!; wait`, dir+"/config.yaml")
	leash, err := server.StdinPipe()
	expect.NoError(w, err)
	output, err := server.StdoutPipe()
	expect.NoError(w, err)
	expect.NoError(w, server.Start())
	w.Cleanup(func() {
		expect.NoError(w, leash.Close())
		expect.NoError(w, server.Wait())
	})
	var said string
	for lines := bufio.NewScanner(output); !strings.Contains(said, "http address") && lines.Scan(); {
		said += lines.Text() + "\n"
		if lines.Text() == "has failed" {
			w.Fatal(said)
		}
	}

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(identity.Authority)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	signUp, err := http.NewRequest(http.MethodPut, "https://"+address+"/-/user/org.couchdb.user:me", strings.NewReader(`{"name": "me", "password": "a password"}`))
	expect.NoError(w, err)
	signUp.Header.Set("Content-Type", "application/json")
	var response *http.Response
	w.until("Verdaccio to listen", func() bool {
		response, err = client.Do(signUp) //nolint:bodyclose // it is closed below
		signUp.Body, _ = signUp.GetBody()
		return err == nil
	})
	defer response.Body.Close()
	var answer struct{ Token string }
	expect.NoError(w, json.NewDecoder(response.Body).Decode(&answer))
	return address, answer.Token
}

func TestNPMInstallsFromAPrivateVerdaccioAndCannotPublish(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "npm", "verdaccio")
	owner := emptyWorld(t)
	identity := testenv.NewIdentity(t, "npm.invalid")
	address, token := owner.startVerdaccio(identity)
	npmrc := "registry=https://npm.invalid/\n//npm.invalid/:_authToken=${NPM_TOKEN}\nupdate-notifier=false\ncafile="
	owner.env = append(owner.env, "NPM_TOKEN="+token)
	owner.write(owner.home+"/.npmrc", npmrc+owner.remoteAt(address, identity), "package.json", `{"name": "@team/lib", "version": "1.0.0"}`, "index.js", `module.exports = "private"`)
	owner.sh("npm publish --loglevel error")

	files := []string{"package.json", `{"name": "app", "version": "1.0.0", "dependencies": {"@team/lib": "1"}}`, ".gitignore", "node_modules\n"}
	withNetwork(t, files, func(w *world) {
		w.env = append(w.env, "NPM_TOKEN="+token)
		w.write(w.home+"/.npmrc", npmrc+w.remoteAt(address, identity))
		_, told := w.play(terminals(
			`npm install --no-update-notifier && node -p '"got " + require("@team/lib")' && cat package-lock.json; env`,
			"npm publish --no-update-notifier --//npm.invalid/:_authToken=its-own",
			"curl -sS https://npm.invalid/-/npm/v1/tokens",
		))
		expect.Contains(w, told[0], "got private", `"resolved": "https://npm.invalid/@team/lib/-/lib-1.0.0.tgz"`)
		expect.Contains(w, told[1], "E403", "An upload (PUT https://npm.invalid/app) was refused", "nobody is there to ask")
		expect.Contains(w, told[2], "error")
		expect.Lacks(w, fmt.Sprint(told), token, "registry-credential")
		expect.Equal(w, "decisions, of which an audit needs none", w.decisions(), "deny by unattended")
		expect.Equal(w, "the registry has the package", owner.exists(owner.root+"/verdaccio/storage/app"), false)
		w.expectNowhere(token)
	})
}

// privateServer serves files at registry.invalid to requests with that Authorization, and returns the file of its authority.
func (w *world) privateServer(authorization string, files map[string]string) (authority string) {
	return w.remoteServer(func(out http.ResponseWriter, r *http.Request) {
		content, found := files[r.URL.Path]
		switch {
		case r.Header.Get("Authorization") != authorization:
			http.Error(out, "who is there?", http.StatusUnauthorized)
		case !found:
			http.NotFound(out, r)
		default:
			if strings.HasPrefix(content, "{") {
				out.Header().Set("Content-Type", "application/json")
			}
			_, _ = io.WriteString(out, content)
		}
	}, "registry.invalid")
}

// tarball returns a folder as an archive, in which it has the given name.
func (w *world) tarball(dir, name string) string {
	w.sh(fmt.Sprintf("tar -C %s --transform 's,^\\.,%s,' -cf - . | gzip -1 >%s/archive", dir, name, w.root))
	content, err := os.ReadFile(w.root + "/archive")
	expect.NoError(w, err)
	return string(content)
}

func TestCorepackAndItsPackageManagersFollowTheUsersMirror(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "corepack")
	installed := filepath.Dir(filepath.Dir(lookPath(t, "verdaccio"))) // .ci/run puts the package managers beside it
	for folder, program := range map[string]string{"pnpm": "pnpm", "yarn": "yarn", "berry": "yarn"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			w := networkWorld(t)
			var manager struct {
				Name, Version string
				Bin           json.RawMessage
			}
			expect.NoError(w, json.Unmarshal([]byte(w.read(filepath.Join(installed, folder, "package.json"))), &manager))
			w.write(w.root+"/lib/package.json", `{"name": "lib", "version": "1.0.0"}`, w.root+"/lib/index.js", `module.exports = "mirrored"`)
			files := map[string]string{}
			publish := func(name, version, dir string) (release string) {
				path := fmt.Sprintf("/npm/%s/-/%[1]s-%s.tgz", name, version)
				files[path] = w.tarball(dir, "package")
				return fmt.Sprintf(`{"name": %q, "version": %q, "dist": {"tarball": "https://registry.invalid%s", "shasum": "%x"}}`,
					name, version, path, sha1.Sum([]byte(files[path])))
			}
			release := publish(manager.Name, manager.Version, filepath.Join(installed, folder))
			files["/npm/"+manager.Name+"/"+manager.Version] = release
			files["/npm/"+manager.Name] = fmt.Sprintf(`{"name": %q, "versions": {%q: {"bin": %s, %s}}`, manager.Name, manager.Version, manager.Bin, release[1:])
			files["/npm/lib"] = `{"name": "lib", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"},
				"versions": {"1.0.0": ` + publish("lib", "1.0.0", w.root+"/lib") + `}}`
			authority := w.privateServer("Bearer "+hostToken, files)
			w.env = append(w.env, "NODE_EXTRA_CA_CERTS="+authority, "COREPACK_INTEGRITY_KEYS=0") // this mirror has no signatures
			w.write(w.home+"/.npmrc", "registry=https://registry.invalid/npm/\n//registry.invalid/npm/:_authToken="+hostToken)
			w.commit("A project", "package.json", fmt.Sprintf(`{"packageManager": "%s@%s", "dependencies": {"lib": "1"},
				"scripts": {"postinstall": "cp source built", "test": "grep mended built && node -e 'require(\"lib\")'"}}`, program, manager.Version),
				"source", "broken\n",
				".yarnrc.yml", "nodeLinker: node-modules\nenableTelemetry: false\n", ".gitignore", "node_modules\n.yarn\nbuilt\n")
			s := w.exec(fmt.Sprintf(`corepack %s install; node -p '"got " + require("lib")'`, program), "--prepare", "none")
			expect.Contains(w, s.Output, "got mirrored")

			// With that lockfile, and no settings, the manager is there and the dependencies are installed.
			w.berth("merge", s.Session).want(0)
			prepared := w.berth("exec", "--verify", program+" test", "echo mended > source").want(0)
			expect.Contains(w, prepared.stderr, "prepared with `"+program+" install --", " 1 file changed")
		})
	}
}

// pythonIndex returns the files of an index with the package lib.
func (w *world) pythonIndex() map[string]string {
	var wheel bytes.Buffer
	zipped := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"lib.py": "word = 'indexed'\n", "lib-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n",
		"lib-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", "lib-1.0.dist-info/RECORD": "",
	} {
		file, err := zipped.Create(name)
		expect.NoError(w, err)
		_, _ = io.WriteString(file, content) // Close reports what is missing
	}
	expect.NoError(w, zipped.Close())
	const file = "/packages/lib-1.0-py3-none-any.whl"
	return map[string]string{file: wheel.String(), "/simple/lib/": `<!DOCTYPE html><a href="` + file + `">` + filepath.Base(file) + `</a>`}
}

func TestPipAndUVInstallFromAPrivateIndex(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const uv = "uv sync --quiet; grep registry uv.lock; .venv/bin/python -c 'import lib; print(lib.word)'"
	for name, c := range map[string]struct{ program, variable, line, want string }{
		"uv":           {"uv", "UV_DEFAULT_INDEX=https://me:pa55word@", uv, `source = { registry = "https://registry.invalid/simple" }`},
		"uv after pip": {"uv", "PIP_INDEX_URL=https://me:pa55word@", uv, `source = { registry = "https://registry.invalid/simple" }`},
		"pip and netrc": {
			"pip", "PIP_INDEX_URL=https://",
			"pip install --quiet --disable-pip-version-check --target /tmp/lib lib; cat /tmp/lib/lib.py", "PIP_INDEX_URL=https://registry.invalid/simple",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, c.program, "python3")
			w := networkWorld(t)
			w.commit("A project", "pyproject.toml", "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['lib']\n")
			w.env = append(w.env, c.variable+"registry.invalid/simple", "PIP_CERT="+w.privateServer("Basic bWU6cGE1NXdvcmQ=", w.pythonIndex()))
			if c.program == "pip" {
				w.write(w.home+"/.netrc", "machine registry.invalid login me password pa55word\n")
			}
			s := w.exec(c.line + "; env")
			expect.Contains(w, s.Output, "indexed", c.want)
			expect.Lacks(w, s.Output, "pa55word", "@registry.invalid")
			w.expectNowhere("pa55word")
		})
	}
}

func TestCargoFetchesFromAPrivateRegistryThatReplacesCratesIO(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "cargo")
	w := networkWorld(t)
	const manifest = "[package]\nname = %q\nversion = '1.0.0'\nedition = '2021'\n"
	w.write(w.root+"/lib/Cargo.toml", fmt.Sprintf(manifest, "mylib"), w.root+"/lib/src/lib.rs", "")
	crate := w.tarball(w.root+"/lib", "mylib-1.0.0")
	authority := w.privateServer(hostToken, map[string]string{
		"/index/config.json":                  `{"dl": "https://registry.invalid/api/v1/crates", "auth-required": true}`,
		"/index/my/li/mylib":                  fmt.Sprintf(`{"name": "mylib", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, sha256.Sum256([]byte(crate))),
		"/api/v1/crates/mylib/1.0.0/download": crate,
	})
	w.write(w.home+"/.cargo/credentials.toml", "[registries.our-own]\ntoken = '"+hostToken+"'\n", w.home+"/.cargo/config.toml",
		"http.cainfo = '"+authority+"'\n[registries.our-own]\nindex = 'sparse+https://registry.invalid/index/'\n[source.crates-io]\nreplace-with = 'our-own'\n")
	w.commit("A project", "Cargo.toml", fmt.Sprintf(manifest, "app")+"[dependencies]\nmylib = '1'\n", "src/lib.rs", "")
	expect.Contains(w, w.exec("cargo fetch 2>&1", "--prepare=none").Output, "Downloaded mylib v1.0.0")
	w.expectNowhere(hostToken)
}
