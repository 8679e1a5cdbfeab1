package singularity

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/distribution/reference"

	"github.com/berth/berth/internal/hint"
)

const registryScheme = "docker://"

type image struct {
	// path is where it is on this machine, or will be once it has been pulled from source.
	path, source string
	folder       bool
}

func (i image) String() string { return cmp.Or(i.source, i.path) }

func findImage(o Options) (image, error) {
	const kinds = "terminal.singularity_image takes a SIF file, a folder, or a name such as docker://python:3.13"
	name, inRegistry := strings.CutPrefix(o.Image, registryScheme)
	switch {
	case inRegistry || o.Untrusted:
		return registryImage(name, o.Images)
	case !filepath.IsAbs(name):
		return image{}, hint.Errorf("cannot use the image %q", name).Hint("%s; `apptainer pull` makes a file of any other", kinds)
	}
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return image{}, hint.Errorf("cannot find the image: %w", err).Hint("%s", kinds)
	}
	for _, hidden := range o.Hidden {
		if hidden, err := filepath.EvalSymlinks(hidden); err == nil && strings.HasPrefix(hidden+"/", strings.TrimSuffix(target, "/")+"/") {
			return image{}, hint.Errorf("the image %s holds %s, which commands must not see", name, hidden).Hint("%s", kinds)
		}
	}
	info, err := os.Stat(target)
	return image{path: target, folder: err == nil && info.IsDir()}, err
}

func registryImage(name, cache string) (image, error) {
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		return image{}, hint.Errorf("%q is not the name of an image in a registry: %w", name, err).
			Hint("write it as for `docker pull`, such as python:3.13")
	}
	// The nodes of a cluster may share a home, and not their kind of CPU.
	file := fmt.Sprintf("%.40s-%s-%.12x.sif", path.Base(named.Name()), runtime.GOARCH, sha256.Sum256([]byte(named.String())))
	return image{path: filepath.Join(cache, file), source: registryScheme + named.String()}, nil
}

// unpacks reports whether the program has to make a folder of the image first.
func (b *Backend) unpacks() bool { return !b.image.folder && !b.program.mountsFiles() }
