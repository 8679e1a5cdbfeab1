package singularity

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
)

// Factory declares the singularity backend.
var Factory = backends.Factory{
	Name:        "singularity",
	New:         fromRequest,
	Aliases:     []string{"apptainer"},
	Unsupported: []hermes.Restriction{hermes.ContainerDisk},
	Settings: []setting.Setting{
		{Key: "terminal.singularity_image", Kind: setting.Text, Traits: setting.OnDemand | setting.Kept, Help: "The container's image: a SIF file, a folder or a `docker://` name."},
	},
}

func fromRequest(r backends.Request) (backends.Backend, backends.Stored, error) {
	var own struct{ SingularityImage string }
	r.Settings.DecodeTerminal(&own)
	session := r.Session
	options := Options{
		Dir: filepath.Join(r.Dir, "singularity"), Images: filepath.Join(r.Home, "images"),
		Container: r.Container(usersImage(own.SingularityImage, session)), Untrusted: r.RepoImage != "",
		Hidden: append(slices.Clip(r.Hidden), session.Checkout),
	}
	return New(options, r.Guests), backends.Stored{}, nil
}

// usersImage returns the image that the setting names. A relative path starts where the session began, wherever it is resumed.
func usersImage(image string, session backends.Session) string {
	image = cmp.Or(image, "docker://"+images.Public)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(image, "~/") {
		return filepath.Join(home, image[1:])
	}
	if filepath.IsAbs(image) || strings.Contains(image, "://") {
		return image
	}
	return filepath.Join(session.Checkout, session.StartDir, image)
}
