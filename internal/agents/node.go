package agents

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// nodeMajor is the version of Node that the adapters ask for.
const nodeMajor = "22"

// addNode gives the bundle bin/node and the libraries that it loads, and returns the names of those files.
func (b builder) addNode(ctx context.Context, system string) ([]string, error) {
	if names := b.shareNode(system); names != nil {
		return names, nil
	}
	prefix, err := b.fetchNode(ctx, system)
	if err != nil {
		return nil, err
	}
	names := []string{"bin/node"}
	for i := 0; i < len(names); i++ {
		libraries, err := copyProgram(prefix, b.dir, names[i])
		if err != nil {
			return nil, fmt.Errorf("cannot take %s from Node: %w", names[i], err)
		}
		for _, library := range libraries {
			name := "lib/" + filepath.Base(library)
			// A library that Node does not bring is the system's.
			if _, err := os.Stat(filepath.Join(prefix, name)); err == nil && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// shareNode takes Node from another agent's bundle by hard links, which saves the download and the space.
// It returns nothing if no bundle has an unchanged Node, or if the file system has no hard links.
func (b builder) shareNode(system string) []string {
	for _, a := range catalogue {
		bundles, _ := b.store.bundles(a, system) // Node is then downloaded
		for _, other := range bundles {
			if other.State == Ready && other.manifest.Node != nil && b.linkNode(other) {
				return other.manifest.Node
			}
		}
	}
	return nil
}

func (b builder) linkNode(other Installed) bool {
	for _, name := range other.manifest.Node {
		source, target := filepath.Join(other.Path, name), filepath.Join(b.dir, name)
		found, err := describeFile(source)
		if err != nil || found != other.manifest.Files[name] || makeFolders(filepath.Dir(target)) != nil || os.Link(source, target) != nil {
			_ = os.RemoveAll(b.dir) // Node is the first thing in it
			return false
		}
	}
	return true
}

// copyProgram copies a program or a library from one folder to another, and returns the libraries that it needs.
func copyProgram(prefix, dir, name string) (libraries []string, err error) {
	content, err := os.ReadFile(filepath.Join(prefix, name))
	if err != nil {
		return nil, err
	}
	program, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if libraries, err = program.ImportedLibraries(); err != nil {
		return nil, err
	}
	forgetPrefix(content, prefix)
	return libraries, writeFile(filepath.Join(dir, name), bytes.NewReader(content), true)
}

// forgetPrefix changes the paths that conda has written into a library, such as that of OpenSSL's settings.
// They lead to a scratch folder, and would make each install differ. A C string keeps its length, by padding.
func forgetPrefix(content []byte, prefix string) {
	const nowhere = "/nowhere" // shorter than any scratch folder
	for {
		start := bytes.Index(content, []byte(prefix))
		if start < 0 {
			return
		}
		text, _, _ := bytes.Cut(content[start:], []byte{0})
		changed := bytes.ReplaceAll(text, []byte(prefix), []byte(nowhere))
		clear(text)
		copy(text, changed)
		content = content[start+len(text):]
	}
}

// fetchNode returns a scratch folder with a whole Node for a system, npm included.
func (b builder) fetchNode(ctx context.Context, system string) (prefix string, err error) {
	// conda would write the path without its links into the libraries.
	scratch, err := filepath.EvalSymlinks(b.scratch)
	if err != nil {
		return "", err
	}
	prefix = filepath.Join(scratch, "node-"+strings.ReplaceAll(system, "/", "-"))
	if _, err := os.Stat(prefix); err == nil {
		return prefix, nil
	}
	b.progress.Report("downloading Node", 0, 0)
	if conda := findConda(); conda != "" {
		err := nodeFromConda(ctx, conda, system, prefix)
		if err == nil || ctx.Err() != nil || nodeMirror() == "" {
			return prefix, err
		}
		if err := os.RemoveAll(prefix); err != nil {
			return "", err
		}
	}
	return prefix, b.nodeFromArchive(ctx, system, prefix)
}

func findConda() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

var condaPlatforms = map[string]string{
	"linux/amd64": "linux-64", "linux/arm64": "linux-aarch64", "darwin/amd64": "osx-64", "darwin/arm64": "osx-arm64",
}

func nodeFromConda(ctx context.Context, conda, system, prefix string) error {
	variables := []string{"CONDA_SUBDIR=" + condaPlatforms[system], "CONDA_REGISTER_ENVS=false"}
	if system != runtime.GOOS+"/"+runtime.GOARCH {
		// conda cannot see the other machine's glibc. This is the oldest that Node runs on.
		variables = append(variables, "CONDA_OVERRIDE_GLIBC=2.28")
	}
	err := run(ctx, filepath.Dir(prefix), variables,
		conda, "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "--override-channels", "nodejs="+nodeMajor)
	if err != nil {
		return hint.Errorf("%s cannot install Node %s for %s: %w", filepath.Base(conda), nodeMajor, system, err).
			Hint("to fall back on Node's own archive, set %s=%s", mirrorVariable, nodeDownloads)
	}
	return nil
}
