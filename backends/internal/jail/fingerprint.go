package jail

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
)

// toolchainPrograms build or run what a preparation installs.
var toolchainPrograms = strings.Fields(`node npm pnpm yarn bun deno go cargo rustc python python3 uv poetry ruby bundle java mvn gradle dotnet php composer cc c++`)

// versionFiles, in a manager's root, change with the version that its shims run.
var versionFiles = []string{"version", "versions", "installs/*", "settings.toml", "toolchains/*/bin/rustc", "tools/user/platform.json"}

// passingVariables differ between one user's terminals, and change nothing that is installed.
var passingVariables = []string{"PATH", "LANG", "LANGUAGE", "TZ", "NO_COLOR", "USER", "LOGNAME"}

// fingerprint sums up the system, the toolchains and the variables that commands have. It starts no program.
func (s *Site) fingerprint() string {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, s.Layout.System, s.Layout.Wall, s.options.HomeMode, os.Geteuid()) // a hash takes all writes
	describeFile(sum, "/etc/os-release")
	for _, name := range toolchainPrograms {
		describeFile(sum, envvar.LookPath(s.host.path, name))
	}
	for _, root := range s.host.roots {
		for _, pattern := range versionFiles {
			files, _ := filepath.Glob(filepath.Join(root, pattern)) // a root with brackets in its name matches nothing
			for _, file := range files {
				describeFile(sum, file)
			}
		}
	}
	withoutOwnPaths := strings.NewReplacer(s.options.Dir, "", shortTemp(s.options.Dir), "")
	for _, variable := range s.Layout.Env {
		name, _, _ := strings.Cut(variable, "=")
		if !slices.Contains(passingVariables, name) && !strings.HasPrefix(name, "LC_") && !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			_, _ = fmt.Fprintf(sum, "%q", withoutOwnPaths.Replace(variable))
		}
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}

func describeFile(to io.Writer, path string) {
	if info, err := os.Stat(path); err == nil {
		_, _ = fmt.Fprintln(to, resolve(path), info.Size(), info.ModTime().UnixNano())
	}
}
