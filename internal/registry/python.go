package registry

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/broker"
)

const pypi = "https://pypi.org/simple"

func (u User) readPython(f *Found) {
	config := u.settings("/etc/xdg/pip/pip.conf", "/etc/pip.conf", u.inHome(".pip/pip.conf"), u.inHome(".config/pip/pip.conf"),
		filepath.Join(u.configDir(), "pip", "pip.conf"), u.env["PIP_CONFIG_FILE"])
	option := func(name string) string {
		key := strings.ToLower(strings.TrimPrefix(name, "PIP_"))
		dashed := strings.ReplaceAll(key, "_", "-")
		return cmp.Or(u.env[name], config["install."+dashed], config["install."+key], config["global."+dashed], config["global."+key])
	}
	// Without PIP_TRUSTED_HOST, pip skips an index on plain HTTP.
	for _, name := range []string{"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST"} {
		f.set(name, option(name))
	}
	index, extra := option("PIP_INDEX_URL"), strings.Fields(option("PIP_EXTRA_INDEX_URL"))
	for _, url := range append([]string{cmp.Or(index, pypi)}, extra...) {
		f.addIndex(url)
	}
	if u.env["PIP_CERT"] == "" {
		f.authorities = append(f.authorities, authoritySource{file: u.expandHome(option("PIP_CERT"))})
	}
	u.readUV(f, unless(index, pypi), extra)
}

// addIndex notes a Python index. Its files lie beside the folder that lists them, so a credential covers the folder above.
// At a server's root, it covers only the folders in which servers keep files.
func (f *Found) addIndex(url string) source {
	return f.addSource(broker.Files, url, func(s *source) {
		last := len(s.Path) - 1
		if last < 0 || s.Path[last] != "simple" && s.Path[last] != "+simple" {
			return
		}
		above := s.Address
		above.Path = s.Path[:last]
		if last > 0 {
			s.folders = []broker.Address{above}
		} else {
			s.folders = append(s.folders, above.Join("packages"), above.Join("files"))
		}
	})
}

// uvSettings is the part of uv.toml that names indexes.
type uvSettings struct {
	IndexURL      string   `toml:"index-url"`
	ExtraIndexURL []string `toml:"extra-index-url"`
	Index         []uvIndex
}

type uvIndex struct {
	Name, URL         string
	Default, Explicit bool
}

func (s uvSettings) hasDefault() bool {
	return s.IndexURL != "" || slices.ContainsFunc(s.Index, func(index uvIndex) bool { return index.Default })
}

// readUV leads uv to its own indexes. If it has none, it follows pip's, as it would not by itself.
func (u User) readUV(f *Found, pipIndex string, pipExtra []string) {
	index := cmp.Or(u.env["UV_DEFAULT_INDEX"], u.env["UV_INDEX_URL"])
	extra := strings.Fields(u.env["UV_INDEX"] + " " + u.env["UV_EXTRA_INDEX_URL"])
	var explicit []string
	own := filepath.Join(cmp.Or(u.env["XDG_CONFIG_HOME"], u.inHome(".config")), "uv", "uv.toml")
	for _, file := range []string{cmp.Or(u.env["UV_CONFIG_FILE"], own), "/etc/uv/uv.toml"} {
		var saved uvSettings
		u.decodeTOML(file, &saved)
		for _, entry := range saved.Index {
			switch named := strings.TrimPrefix(entry.Name+"="+entry.URL, "="); {
			case entry.Default:
				index = cmp.Or(index, named)
			case entry.Explicit: // only for the packages that a project pins to it
				explicit = append(explicit, named)
			default:
				extra = append(extra, named)
			}
		}
		index = cmp.Or(index, saved.IndexURL)
		extra = append(extra, saved.ExtraIndexURL...)
	}
	for _, named := range slices.Concat([]string{cmp.Or(index, pypi)}, extra, explicit) {
		name, url := cutName(named)
		s := f.addIndex(url)
		prefix := "UV_INDEX_" + variableName(name)
		if password := u.env[prefix+"_PASSWORD"]; password != "" {
			f.logIn(s, basic(u.env[prefix+"_USERNAME"], password))
		}
	}
	if index == "" && len(extra) == 0 {
		index, extra = pipIndex, pipExtra
		f.uvFollowsPip = true
	}
	u.setPortable(f, "UV_DEFAULT_INDEX", index)
	u.setPortable(f, "UV_INDEX", strings.Join(extra, " "))
	f.set("UV_INDEX_URL", "")
	f.set("UV_EXTRA_INDEX_URL", "")
}

// cutName splits uv's NAME=URL, in which the name is optional.
func cutName(named string) (name, url string) {
	name, url, ok := strings.Cut(named, "=")
	if !ok || strings.Contains(name, ":") {
		return "", named
	}
	return name, url
}
