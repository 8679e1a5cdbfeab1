package jail

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/internal/filelock"
)

// PacksPath is the object folder that the host fills in a container.
const PacksPath = StatePath + "/objects"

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
	h.buildVariables = nil // the image's own stay as they are
	home := cmp.Or(envvar.Get(extra, "HOME"), h.home)
	// The golang images have the module cache outside the home, where a user other than root cannot write.
	if gopath := h.env["GOPATH"]; home != h.home && gopath != "" && !exists(gopath+"/pkg/mod") {
		image = append([]string{"GOMODCACHE=" + home + "/go/pkg/mod"}, image...)
	}
	return list(envvar.Map(slices.Concat(image, h.environment(home, extra))))
}

// ObtainImage calls obtain, which builds or pulls an image unless that has appeared, while it holds a lock
// on a file. So sessions that start together wait for one of them. What is the thing that they wait for.
func ObtainImage(ctx context.Context, lockFile, what string, waiting func(), obtain func() error) error {
	if err := os.MkdirAll(filepath.Dir(lockFile), 0o700); err != nil {
		return err
	}
	lock, err := os.Create(lockFile)
	if err != nil {
		return err
	}
	defer lock.Close()
	wait := filelock.Wait{What: what, Patience: time.Hour, Waiting: waiting}
	// Doing the work twice does no harm, so a session that is stopped keeps no other from it.
	if err := wait.Lock(ctx, lock, filelock.Exclusive); err != nil && !filelock.IsStopped(err) {
		return err
	}
	return obtain()
}
