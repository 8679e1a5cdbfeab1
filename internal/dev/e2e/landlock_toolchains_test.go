package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestToolchainsUnderLandlock(t *testing.T) {
	t.Parallel()
	for _, tool := range toolchains {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, tool.programs...)
			underLandlock(t, func(w *world) {
				w.commit("Project", tool.files...)
				// Copies and not hard links, since the world changes owner.
				install := strings.Replace(linkOrCopy, "-RHl", "-RH", 1) + "real=$(" + tool.where + "); cd " + w.home + "; " + tool.install
				w.start(exec.Command("sh", "-ec", install)).wait().want(0)
				// cargo fails on a file above the workspace that it cannot read.
				w.write(w.home+"/.cargo/config.toml", "[build]\njobs = 1\n")
				w.env = append(w.env, "PATH="+w.home+"/"+tool.path+":/usr/local/bin:/usr/bin:/bin")
			}, func(w *world) {
				expect.Contains(w, w.berth("exec", tool.line).want(0).stdout, tool.passed, w.home)
			})
		})
	}
}

func TestSettingsWithACredentialStayClosed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a.txt", "one\n")
	w.useLandlock()
	w.write(w.home+"/.cargo/config.toml", "[registry]\ntoken = '"+canary+"'\n")
	result := w.berth("exec", "cat "+w.home+"/.cargo/config.toml").want(1)
	expect.Contains(w, result.stderr, "config.toml may hold a credential")
	expect.Lacks(w, result.stdout, canary)
}

func TestPipSucceedsUnderPyenvAndLandlock(t *testing.T) {
	t.Parallel()
	if pip, _ := exec.LookPath("pip"); !strings.HasSuffix(pip, "/shims/pip") {
		testenv.Skip(t, "pip is not pyenv's")
	}
	w := newWorld(t, "a.txt", "one\n")
	w.useLandlock()
	expect.Contains(w, w.exec("pip uninstall --yes not-installed").Output, "not installed")
}
