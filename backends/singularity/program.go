package singularity

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// answerLimit allows for a program on a busy network file system.
const answerLimit = time.Minute

// program is Apptainer or Singularity, as this machine has set it up.
type program struct {
	name, path string
	environ    []string
	setuid     bool
	// site holds the settings of the administrator's file, which is at sitePath.
	site     map[string]string
	sitePath string
}

func findProgram(ctx context.Context, environ []string) (*program, error) {
	if runtime.GOOS != "linux" {
		return nil, hint.Errorf("the singularity backend needs Linux").Hint("use --backend docker")
	}
	for _, name := range []string{"apptainer", "singularity"} {
		if path := envvar.LookPath(filepath.SplitList(envvar.Get(environ, "PATH")), name); path != "" {
			p := &program{name: name, path: path, environ: environ}
			if err := p.describe(ctx); err != nil {
				return nil, hint.Errorf("%s cannot run: %w", path, err).
					Hint("`%s buildcfg` has to work for this user; or use --backend local", name)
			}
			return p, nil
		}
	}
	return nil, hint.Errorf("neither apptainer nor singularity is on PATH").
		Hint("install Apptainer, or on a cluster try `module load apptainer`")
}

func (p *program) describe(ctx context.Context) error {
	ctx, cancel := awake.WithTimeout(ctx, answerLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.path, "buildcfg")
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", p.environToRun(), time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		return errors.New(cmp.Or(plain(string(output)), err.Error()))
	}
	built := settings(string(output))
	p.setuid = cmp.Or(built["APPTAINER_SUID_INSTALL"], built["SINGULARITY_SUID_INSTALL"]) == "1"
	if p.sitePath = cmp.Or(built["APPTAINER_CONF_FILE"], built["SINGULARITY_CONF_FILE"]); p.sitePath == "" {
		return errors.New("it does not say where its settings are")
	}
	text, err := os.ReadFile(p.sitePath)
	p.site = settings(string(text))
	return err
}

// checkSite refuses the settings under which the program would drop a flag and start all the same.
func (p *program) checkSite() error {
	for _, rule := range [][2]string{
		{"allow pid ns", "commands would see this machine's processes"},
		{"allow ipc ns", "commands would share memory with this machine's processes"},
		{"user bind control", "the workspace cannot be mounted"},
	} {
		if !p.allows(rule[0]) {
			return hint.Errorf("%s has `%s = no`, so %s", p.sitePath, rule[0], rule[1]).
				Hint("ask the administrator to allow that, or use --backend local")
		}
	}
	return nil
}

// allows is for the site's settings that are on by default.
func (p *program) allows(setting string) bool { return cmp.Or(p.site[setting], "yes") == "yes" }

// mountsFiles reports whether this user can have an image file mounted.
func (p *program) mountsFiles() bool {
	if os.Geteuid() == 0 || p.setuid && p.allows("allow setuid") {
		return true
	}
	fuse, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	return err == nil && fuse.Close() == nil
}

// Nearly every flag has a variable, and sites set some for all users. So
// only those that are listed here, without their prefix, reach the program.
var (
	ownToRun  = []string{"CONFIGDIR", "TMPDIR"}
	ownToPull = []string{"CONFIGDIR", "CACHEDIR", "DISABLE_CACHE", "AUTH_FILE", "AUTHFILE", "NOHTTPS", "NO_HTTPS"}
	// login is offered to whichever registry an image names. It counts without a prefix too.
	login = []string{"DOCKER_USERNAME", "DOCKER_PASSWORD"}
	// othersToRun lacks the proxies, which would reach commands with their passwords.
	othersToRun = []string{"PATH", "LD_LIBRARY_PATH", "HOME", "USER", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}
)

func (p *program) environToRun() []string {
	kept := p.variables(func(name string, own bool) bool {
		return own && slices.Contains(ownToRun, name) || !own && slices.Contains(othersToRun, name)
	})
	// A site may have the graphics cards' devices and sockets mounted by default.
	return slices.Concat(kept, ownVariable("NO_NV", "true"), ownVariable("NO_ROCM", "true"))
}

// ownVariable sets one for either program.
func ownVariable(name, value string) []string {
	return []string{"APPTAINER_" + name + "=" + value, "SINGULARITY_" + name + "=" + value}
}

// temp returns the folder that the user has chosen for the program's temporary files.
func (p *program) temp() string {
	return cmp.Or(envvar.Get(p.environ, "APPTAINER_TMPDIR"), envvar.Get(p.environ, "SINGULARITY_TMPDIR"), envvar.Get(p.environ, "TMPDIR"), "/tmp")
}

// environToPull keeps what proxies and credential helpers need. A pull runs nothing of the image's.
func (p *program) environToPull(withLogin bool) []string {
	return p.variables(func(name string, own bool) bool {
		if slices.Contains(login, name) {
			return withLogin
		}
		return !own || slices.Contains(ownToPull, name)
	})
}

// variables returns those of the user's that keep accepts. It is told whether a name had the program's prefix.
func (p *program) variables(keep func(name string, own bool) bool) []string {
	return slices.DeleteFunc(slices.Clone(p.environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"APPTAINER", "SINGULARITY"} {
			if rest, own := strings.CutPrefix(name, prefix); own {
				return !keep(strings.TrimPrefix(rest, "_"), true)
			}
		}
		return !keep(name, false)
	})
}

// settings reads lines of the form "name = value". Of two with one name the first counts, as for the program.
func settings(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		found[name] = cmp.Or(found[name], strings.TrimSpace(value))
	}
	return found
}

// plain returns the program's message in one line, without the colours that it has even in a pipe.
func plain(text string) string {
	text = strings.NewReplacer("\x1b[31m", "", "\x1b[33m", "", "\x1b[34m", "", "\x1b[0m", "").Replace(text)
	return strings.Join(strings.Fields(text), " ")
}
