package engine

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
)

// makeSocket makes a socket that answers, hangs or is stale.
func makeSocket(t *testing.T, path, state string) {
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	expect.NoError(t, err)
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { _ = listener.Close() })
	switch state {
	case "stale":
		expect.NoError(t, listener.Close())
	case "":
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.41") })) //nolint:errcheck // it ends with the test
	}
}

func TestTheUsualSockets(t *testing.T) {
	t.Parallel()
	const docker, rootless, rootful, machines = "var/run/docker.sock", "xdg/podman/podman.sock", "run/podman/podman.sock", ".local/share/containers/podman/machine/"
	for name, c := range map[string]struct{ sockets, variable, want string }{
		"none":                     {"", "", docker},
		"Docker before Podman":     {docker + " xdg/docker.sock " + rootless, "", docker},
		"rootless Docker":          {"xdg/docker.sock " + rootless, "", "xdg/docker.sock"},
		"rootless Podman first":    {rootless + " " + rootful, "", rootless},
		"rootful Podman":           {rootful, "", rootful},
		"no runtime folder":        {"run/user/7/podman/podman.sock", "XDG_RUNTIME_DIR=", "run/user/7/podman/podman.sock"},
		"a stale Docker":           {docker + ":stale " + rootless, "", rootless},
		"a Docker that hangs":      {docker + ":hangs " + rootless, "", rootless},
		"none that answers":        {rootless + ":stale " + rootful + ":stale", "", rootless},
		"CONTAINER_HOST":           {rootless, "CONTAINER_HOST=unix://ROOT/own", "own"},
		"Docker before that":       {docker + " own", "CONTAINER_HOST=unix://ROOT/own", docker},
		"Docker before a far one":  {docker + ":stale", "CONTAINER_HOST=ssh://box.invalid", docker},
		"no shared TMPDIR":         {"tmp/podman/m-api.sock", "", docker},
		"a Mac with Podman 5":      {"tmp/podman/m-api.sock tmp/podman/m-gvproxy.sock", "", "tmp/podman/m-api.sock"},
		"a Mac with Podman 4":      {machines + "qemu/podman.sock", "", machines + "qemu/podman.sock"},
		"a Mac with Docker's own":  {".docker/run/docker.sock " + machines + "podman.sock", "", ".docker/run/docker.sock"},
		"a Mac with Podman's link": {machines + "podman.sock", "", machines + "podman.sock"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root, err := os.MkdirTemp("/tmp", "") // a socket's path must be short
			expect.NoError(t, err)
			t.Cleanup(func() { expect.NoError(t, os.RemoveAll(root)) })
			for socket := range strings.FieldsSeq(c.sockets) {
				path, state, _ := strings.Cut(socket, ":")
				makeSocket(t, root+"/"+path, state)
			}
			s := system{root: root, isMac: strings.HasPrefix(name, "a Mac"), uid: 7, patience: thisSystem.patience}
			found, err := s.find(strings.Fields(strings.ReplaceAll("HOME=ROOT XDG_RUNTIME_DIR=ROOT/xdg TMPDIR=ROOT/tmp "+c.variable, "ROOT", root)))
			expect.NoError(t, err)
			expect.Equal(t, "the engine", found.Host, "unix://"+root+"/"+c.want)
		})
	}
}

func TestNoSocketIsExplained(t *testing.T) {
	t.Parallel()
	programs := t.TempDir()
	expect.NoError(t, os.WriteFile(programs+"/podman", nil, 0o755))
	_, err := open(t.Context(), Address{Host: "unix://" + programs + "/none"}, environment{"PATH=" + programs}, time.Minute)
	expect.Contains(t, message(t, err), "hint: start Podman")
	expect.Contains(t, system{uid: 7}.podmanCure(nil), "systemctl --user enable --now podman.socket")
	expect.Contains(t, system{isMac: true}.podmanCure(nil), "podman machine start")

	_, err = Find(user(t, "CONTAINER_HOST=ssh://box.invalid/run/podman/podman.sock"))
	expect.Contains(t, message(t, err), "CONTAINER_HOST", "ssh -L")
}
