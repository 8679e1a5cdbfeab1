package guest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/backends/internal/wire"
)

// The files in the folder of a [trust].
const (
	bundleFile    = "authorities.pem"
	nodeFile      = "node.pem"
	javaStoreFile = "java.jks"
	aptFile       = "apt.conf"
	wgetFile      = "wgetrc"
)

const nodeVariable = "NODE_EXTRA_CA_CERTS"

var (
	// bundleVariables each name the one file that some programs trust. The first serves OpenSSL, Go, uv, Ruby, .NET and apk.
	bundleVariables = []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "DENO_CERT"}
	// rarerVariables beat those, so they are replaced where they are set.
	rarerVariables = []string{"NIX_SSL_CERT_FILE", "AWS_CA_BUNDLE", "BUNDLE_SSL_CA_CERT", "npm_config_cafile", "NPM_CONFIG_CAFILE", "YARN_HTTPS_CA_FILE_PATH"}
)

// trust has a sandbox's programs trust the host's authorities too. Its files lie in the sandbox's
// state, since the home and the workspace are kept and shared.
type trust struct {
	wire.Trust
	dir string
	// env has the variables of commands as they were before.
	env map[string]string
	// lacksRoots says that the sandbox's system has no authorities of its own.
	lacksRoots bool
	// writing is under way until the files are there, or failure says why they are not.
	writing sync.WaitGroup
	failure error
}

func (t *trust) path(name string) string { return filepath.Join(t.dir, name) }

// install returns the variables of commands. It writes the files in the background, while the workspace is filled.
func (t *trust) install(options wire.Start) []string {
	env := options.Env
	if len(options.Ports.Trust.Authorities) == 0 {
		return env
	}
	t.Trust = options.Ports.Trust
	t.dir = filepath.Join(options.State, "trust")
	t.env = envvar.Map(env)
	t.lacksRoots = wire.LacksSystemRoots()
	t.writing.Go(func() { t.failure = t.write(wire.SystemRoots()) })
	changes := []string{
		nodeVariable + "=" + t.path(nodeFile), "APT_CONFIG=" + t.path(aptFile), "SYSTEM_WGETRC=" + t.path(wgetFile),
		"JAVA_TOOL_OPTIONS=" + withTrustStore(t.env["JAVA_TOOL_OPTIONS"], t.path(javaStoreFile)),
	}
	for _, name := range t.variables() {
		changes = append(changes, name+"="+t.path(bundleFile))
	}
	return override(env, changes)
}

// await returns once the files are there, as they must be before a command runs.
func (t *trust) await() error {
	t.writing.Wait()
	return t.failure
}

// variables returns those that are to name the bundle.
func (t *trust) variables() []string {
	set := slices.DeleteFunc(slices.Clone(rarerVariables), func(name string) bool { return t.env[name] == "" })
	return slices.Concat(bundleVariables, set, t.Variables)
}

// write makes the files anew, with these roots as the system's.
func (t *trust) write(roots []byte) error {
	var added, forNode [][]byte
	for _, authorities := range t.Authorities {
		added = append(added, authorities.PEM)
		if authorities.ForNode {
			forNode = append(forNode, authorities.PEM)
		}
	}
	bundle := t.path(bundleFile)
	apt := readRegular(t.env["APT_CONFIG"])
	wget := readRegular(t.env["SYSTEM_WGETRC"], "/etc/wgetrc")
	files := map[string][]byte{
		bundleFile:    joinOnce(slices.Concat([][]byte{roots}, t.trustedBefore(), added)),
		nodeFile:      joinOnce(append(forNode, readRegular(t.env[nodeVariable]))),
		javaStoreFile: javaStore(t.env, roots, joinOnce(added)),
		aptFile:       fmt.Appendf(apt, "\nAcquire::https::CaInfo \"%s\";\n", bundle),
		wgetFile:      fmt.Appendf(wget, "\nca_certificate = %s\n", bundle),
	}
	// An earlier command may have left anything there. Other users may read the files, as apt's does.
	err := errors.Join(os.RemoveAll(t.dir), os.MkdirAll(t.dir, 0o755))
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(t.path(name), content, 0o644))
	}
	if err != nil {
		return fmt.Errorf("cannot store the certificates that commands must trust: %w", err)
	}
	return nil
}

// trustedBefore returns the content of the files that the variables have named.
func (t *trust) trustedBefore() (contents [][]byte) {
	var files []string
	for _, name := range t.variables() {
		files = append(files, t.env[name])
	}
	// Some programs read this folder only if no file is named. The system's own folder has what its bundle has.
	for _, dir := range filepath.SplitList(t.env["SSL_CERT_DIR"]) {
		if _, err := os.Stat(filepath.Join(dir, "ca-certificates.crt")); err != nil {
			hashed, _ := filepath.Glob(filepath.Join(dir, "????????.[0-9]")) // an odd name finds nothing
			files = append(files, hashed...)
		}
	}
	slices.Sort(files)
	for _, file := range slices.DeleteFunc(slices.Compact(files), wire.HasSystemRoots) {
		contents = append(contents, readRegular(file))
	}
	return contents
}

// readRegular returns the content of the first of the files that can be read, or nothing.
func readRegular(names ...string) []byte {
	for _, name := range names {
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if content, err := os.ReadFile(name); err == nil {
			return content
		}
	}
	return nil
}

// joinOnce puts texts on lines of their own, and leaves out a text that has come before.
func joinOnce(texts [][]byte) []byte {
	var kept [][]byte
	for _, text := range texts {
		if len(text) > 0 && !slices.ContainsFunc(kept, func(other []byte) bool { return bytes.Equal(text, other) }) {
			kept = append(kept, text)
		}
	}
	return bytes.Join(kept, []byte("\n"))
}
