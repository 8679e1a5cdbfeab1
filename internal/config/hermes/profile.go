package hermes

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

const profilesFolder = "profiles"

// Root returns the folder that holds all profiles' settings and keys. Home is that folder, or one profile's.
func Root(home string) string {
	if above := filepath.Dir(home); filepath.Base(above) == profilesFolder {
		if _, err := os.Stat(filepath.Join(filepath.Dir(above), "config.yaml")); err == nil {
			return filepath.Dir(above)
		}
	}
	return home
}

// ActiveProfile returns the folder of the profile that `hermes profile use` has chosen in a home, or else the home.
// A missing profile is an error, since the default one may allow more.
func ActiveProfile(home string) (string, error) {
	choice := filepath.Join(home, "active_profile")
	f, err := file.Read(choice)
	name := strings.TrimSpace(f.Content)
	if err != nil || name == "" || name == "default" {
		return home, file.IgnoreMissing(err)
	}
	folder := filepath.Join(home, profilesFolder, name)
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || filepath.Base(folder) != name {
		return home, hint.Errorf("%s names the profile %s, which does not exist", choice, setting.Shown(name)).
			Hint("choose another with `hermes profile use`, or remove that file")
	}
	return folder, nil
}
