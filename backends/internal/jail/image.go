package jail

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
)

const (
	// HomesPath is where a container has the volume with its homes.
	HomesPath = "/berth/homes"
	// PacksPath is the object folder that the host fills in a container.
	PacksPath = StatePath + "/objects"
)

// portable variables mean the same in any image.
var portable = []string{
	"TZ", "NO_COLOR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "no_proxy", "all_proxy",
	"GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "GOINSECURE",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "npm_config_registry", "NPM_CONFIG_REGISTRY",
}

// ForImage returns those of the user's harmless variables that hold in a
// container, where the host's files and loopback are out of reach.
func ForImage(environ []string) []string {
	return slices.DeleteFunc(readHost(Options{Environ: environ}).environment(HomePath, nil), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		local := slices.ContainsFunc([]string{"localhost", "127.0.0.1", "[::1]", "file:"}, func(s string) bool { return strings.Contains(value, s) })
		return !slices.Contains(portable, name) || local && !strings.EqualFold(name, "NO_PROXY")
	})
}

// InImage returns all the variables of commands in a container: the image's,
// those that every sandbox has, and extra. A later one beats an earlier one.
func InImage(image, extra []string) []string {
	h := readHost(Options{Environ: image})
	home := cmp.Or(envvar.Get(extra, "HOME"), h.home)
	// The golang images have the module cache outside the home, and so outside the volume.
	if gopath := h.env["GOPATH"]; home != h.home && gopath != "" && !exists(gopath+"/pkg/mod") {
		image = append([]string{"GOMODCACHE=" + home + "/go/pkg/mod"}, image...)
	}
	return list(envvar.Map(slices.Concat(image, h.environment(home, extra))))
}
