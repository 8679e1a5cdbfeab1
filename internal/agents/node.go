package agents

import (
	"context"
	"os"
	"path/filepath"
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
	return b.addProgram(prefix, "bin/node")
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

// fetchNode returns a scratch folder with a whole Node for a system, npm included.
func (b builder) fetchNode(ctx context.Context, system string) (prefix string, err error) {
	prefix = filepath.Join(b.scratch, "node-"+strings.ReplaceAll(system, "/", "-"))
	if _, err := os.Stat(prefix); err == nil {
		return prefix, nil
	}
	b.progress.Report("downloading Node", 0, 0)
	if conda := findConda(); conda != "" {
		err := condaCreate(ctx, conda, "nodejs="+nodeMajor, system, prefix)
		if err == nil || ctx.Err() != nil {
			return prefix, err
		}
		if nodeMirror() == "" {
			return "", hint.For(err).Hint("to fall back on Node's own archive, set %s=%s", mirrorVariable, nodeDownloads)
		}
		if err := os.RemoveAll(prefix); err != nil {
			return "", err
		}
	}
	return prefix, b.nodeFromArchive(ctx, system, prefix)
}
