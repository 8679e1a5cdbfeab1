package site

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/singularity"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/store"
)

func (s *Site) singularity() (backends.Backend, store.Sandbox, error) {
	t, r := s.Settings.Terminal, s.Record
	memory, _ := s.Settings.Get("terminal.container_memory")
	wanted := s.repoImage("singularity")
	options := singularity.Options{
		// The home is not that of local: what is built in it fits the image, and not this machine.
		Dir: filepath.Join(s.request.Dir, "singularity"), Profile: s.home().Path("homes", s.repoKey()+"-singularity"), Images: s.home().Path("images"),
		Image: cmp.Or(wanted, s.singularityImage()), Untrusted: wanted != "", Hidden: append(s.hidden(), r.Checkout),
		Network: r.Network, HomeMode: t.HomeMode, Environ: os.Environ(), Extra: s.passedVariables(), Git: !r.Private || !r.InPlace,
		CPUs: t.ContainerCPU, Memory: t.ContainerMemory, MemoryOptional: memory.Default,
		Progress: s.progress, Notice: s.notify,
	}
	if s.repoKey() == "" {
		options.Profile = filepath.Join(options.Dir, "home")
	}
	return singularity.New(options, s.guests()), store.Sandbox{}, nil
}

// singularityImage returns the user's. A relative path starts where the session began, wherever it is resumed.
func (s *Site) singularityImage() string {
	image := cmp.Or(s.Settings.Terminal.SingularityImage, "docker://"+images.Public)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(image, "~/") {
		return filepath.Join(home, image[1:])
	}
	if filepath.IsAbs(image) || strings.Contains(image, "://") {
		return image
	}
	return filepath.Join(s.Record.Checkout, s.Record.Dir, image)
}
