package registry

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/broker"
)

const askLimit = 15 * time.Second

// Ask returns the registries that go and npm report, which they may have from places
// that [User.Read] does not know. It takes as long as they need to start.
func (u User) Ask(ctx context.Context) Found {
	ctx, cancel := awake.WithTimeout(ctx, askLimit)
	defer cancel()
	var goEnv struct{ GOPROXY, GOSUMDB string }
	var npmConfig map[string]any
	var both sync.WaitGroup
	both.Go(func() { u.report(ctx, &goEnv, "go", "env", "-json", "GOPROXY", "GOSUMDB") })
	// These flags keep npm from a project's files, from the network and from the user's cache.
	u.report(ctx, &npmConfig, "npm", "config", "list", "--json", "--global", "--update-notifier=false", "--logs-max=0", "--cache="+os.DevNull)
	both.Wait()

	var f Found
	f.addGo(goEnv.GOPROXY, goEnv.GOSUMDB)
	for key, value := range npmConfig {
		if url, ok := value.(string); ok && (key == "registry" || isScope(key)) {
			f.add(broker.NPM, url)
		}
	}
	return Found{Registries: f.Registries}
}

// report runs a program in the root folder, above which there is no project. One
// that is missing or fails adds nothing.
func (u User) report(ctx context.Context, into any, name string, args ...string) {
	program := u.program(name)
	if program == "" {
		return
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", append(u.environ(), "GOTOOLCHAIN=local", "GOWORK=off"), time.Second
	if output, err := cmd.Output(); err == nil {
		_ = json.Unmarshal(output, into)
	}
}

// environ leaves out all that leads into an untrusted folder, such as NODE_OPTIONS with a script there.
func (u User) environ() (environ []string) {
	for name, value := range u.env {
		if name == "PATH" {
			dirs := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return !u.trusts(dir) })
			environ = append(environ, "PATH="+strings.Join(dirs, ":"))
		} else if (!filepath.IsAbs(value) || u.trusts(value)) && !slices.ContainsFunc(u.untrusted, func(dir string) bool { return strings.Contains(value, dir+"/") }) {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}
