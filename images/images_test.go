package images

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestNameAndBase(t *testing.T) {
	t.Parallel()
	expect.Equal(t, Name(), regexp.MustCompile(`^berth-sandbox:[0-9a-f]{12}$`).MatchString(Name()), true)
	expect.Contains(t, string(dockerfile), "\nARG BASE="+DefaultBase+"\n")
}

func TestProxyArguments(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	config := `{"proxies": {"default": {"httpProxy": "usual"}, "tcp://far:1": {"noProxy": "far"}}}`
	expect.NoError(t, os.WriteFile(filepath.Join(folder, "config.json"), []byte(config), 0o600))
	for _, c := range []struct{ variables, network, daemon, want string }{
		{"TOKEN=secret", "", "", ""},
		{"https_proxy=a HTTPS_PROXY=b NO_PROXY=localhost", "", "", "HTTPS_PROXY=a NO_PROXY=localhost https_proxy=a no_proxy=localhost"},
		{"http_proxy=http://127.0.0.1:3128 all_proxy=localhost:1080", "", "", ""},
		{"http_proxy=localhost:1", "host", "", "HTTP_PROXY=localhost:1 http_proxy=localhost:1"},
		{"https_proxy=a DOCKER_CONFIG=" + folder, "", "unix:///near", "HTTP_PROXY=usual http_proxy=usual"},
		{"DOCKER_CONFIG=" + folder, "", "tcp://far:1", "NO_PROXY=far no_proxy=far"},
	} {
		args := proxyArguments(Options{Environ: strings.Fields(c.variables), Network: c.network}, c.daemon)
		var got []string
		for _, name := range slices.Sorted(maps.Keys(args)) {
			got = append(got, name+"="+*args[name])
		}
		expect.Equal(t, c.variables, strings.Join(got, " "), c.want)
	}
}
