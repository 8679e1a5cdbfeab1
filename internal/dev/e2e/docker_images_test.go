package e2e

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// checkWork has the model use each kind of tool, with nothing but a shell's
// own commands, in a world whose file a holds 1.
func (w *world) checkWork() info {
	w.Helper()
	s, told := w.play([]scripted.Reply{
		terminal(`read -r n <a; echo "a holds $n"; echo 2 >a; kept=yes; export kept`),
		scripted.Use("write_file", args{"path": "dir/b", "content": "needle\n"}),
		scripted.Use("search_files", args{"pattern": "needle"}),
		terminal(`echo "kept $kept" >"$HOME/h" && echo >"${TMPDIR:-/tmp}/berth-$$" && read -r line <"$HOME/h" && echo "$line"`),
	})
	expect.Contains(w, strings.Join(told, "\n"), "a holds 1", "dir/b:1:needle", "kept yes")
	expect.Equal(w, "changes", s.changes(), "modified a, added dir/b")
	expect.Equal(w, "a, on resuming", w.again(s, `read -r n <a; echo "$n"`).Output, "2\n")
	expect.Equal(w, "a, on the branch", w.onBranch(s, "a"), "2")
	return s
}

func TestOddImages(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		changes []string
		id      string
	}{
		"busybox":       {nil, "0 0"},
		"entrypoint":    {[]string{`ENTRYPOINT ["/bin/false"]`, `CMD ["never"]`, "WORKDIR /elsewhere"}, "0 0"},
		"named-user":    {[]string{"USER " + lab.BusyboxUser}, "1234 1234"},
		"unknown-user":  {[]string{"USER 777"}, "777 0"},
		"user-in-group": {[]string{"USER 777:" + lab.BusyboxUser}, "777 1234"},
		"volumes":       {[]string{"USER " + lab.BusyboxUser, "VOLUME /workspace", "VOLUME /data"}, "1234 1234"},
		"variables":     {[]string{"ENV HOME=/nowhere PATH=/bin SHELL=/bin/false TMPDIR=/tmp"}, "0 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			expect.NoError(w, w.onDocker("e2e-"+name).Derive("e2e-"+name, c.changes...))
			s := w.checkWork()
			expect.Equal(w, "ids", w.again(s, `echo $(id -u) $(id -g)`).Output, c.id+"\n")
		})
	}
}

func TestAnImageWithOnlyAShellOnMusl(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	testenv.NeedServer(w, lab.MuslMissing)
	expect.NoError(w, w.onDocker("e2e-musl").Musl("e2e-musl"))
	w.checkWork()
}

func TestAnImageThatCannotWorkIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	expect.NoError(w, w.onDocker("e2e-no-such-user").Derive("e2e-no-such-user", "USER nemo"))
	expect.Contains(w, w.berth("exec", "true").want(125).stderr, "e2e-no-such-user", `"nemo"`)
	expect.Contains(w, w.berth("exec", "--set=terminal.docker_image=Not An Image", "true").want(125).stderr, "Not An Image")
	expect.Equal(w, "containers", len(w.containers()), 0)
}

func TestTheRepositoryChoosesItsImage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".berth.yaml", "image: e2e-of-the-repository\n")
	expect.NoError(w, w.onDocker(lab.Busybox).Derive("e2e-of-the-repository", "ENV WHICH=repository"))
	s := w.exec(`echo "$WHICH"; echo "image: other" >.berth.yaml`)
	expect.Equal(w, "beside a setting", s.Output, "repository\n")
	expect.Equal(w, "after the session has changed the file", w.again(s, `echo "$WHICH"`).Output, "repository\n")

	s = w.exec(`echo "$WHICH"`, "--set=terminal.docker_image="+lab.Busybox)
	expect.Equal(w, "beside a flag", s.Output, "\n")
	expect.Equal(w, "on resuming without the flag", w.again(s, `echo "$WHICH"`).Output, "\n")
}

func TestImageBuildOnDebian(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onDocker("") // whose engine has every step in its cache
	expect.Equal(w, "output", w.berth("image", "build", "--base", lab.Debian).want(0).stdout, images.Name()+"\n")
	s := w.exec(`id -un; for tool in bash git rg curl cc make python3 pip node npm; do command -v $tool >/dev/null; done; git log --format=%s`)
	expect.Equal(w, "output", s.Output, "berth\nFirst\n")
}

func TestTheDefaultImageIsBuiltOnceOnFirstUse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	engine := w.onOwnDocker(lab.DockerOptions{})
	expect.Contains(w, w.berth("image", "build", "--base", lab.Busybox).want(1).stderr, "apt-get: not found", "hint: ")
	// The engine reaches no mirror, so this base installs only what the build itself runs.
	expect.NoError(w, engine.WithScript(images.DefaultBase, "apt-get", `echo 'exit 0' >/bin/getent; chmod +x /bin/getent; cat /proc/sys/kernel/random/uuid >/build`))
	w.set("docker_image", "")
	first, second := w.spawn("exec", "id -u; cat /build"), w.spawn("exec", "id -u; cat /build")
	built := first.wait().want(0).stdout
	expect.Contains(w, built, "1000\n")
	expect.Equal(w, "what a session that started beside it has", second.wait().want(0).stdout, built)

	w.berth("image", "build", "--no-cache").want(0)
	expect.Lacks(w, w.exec("id -u; cat /build").Output, built)
}

func TestAPullUsesTheUsersLoginAndShowsABar(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	engine := w.onOwnDocker(lab.DockerOptions{Registry: true})
	name, err := engine.Publish("tools")
	expect.NoError(w, err)
	w.set("docker_image", name)
	expect.Contains(w, w.berth("exec", "true").want(125).stderr, name, "docker login")

	login := base64.StdEncoding.EncodeToString([]byte(lab.RegistryUser + ":" + lab.RegistryPassword))
	w.write(w.home+"/.docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, lab.RegistryHost, login))
	slow := w.in(".")
	slow.throughRelay(600 * time.Millisecond) // nothing is shown of what is quick
	shown, keyboard, finish := slow.onTerminal("exec", "published")
	bar := regexp.MustCompile(`pulling 127\S+ \[#+-*\] [\d.]+/[\d.]+ MB`)
	w.until("the bar", func() bool { return bar.MatchString(shown.String()) })
	w.press(keyboard, ctrlC)
	finish(130)
	w.exec("published")
}
