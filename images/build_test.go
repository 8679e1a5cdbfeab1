package images_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// stocked returns the engine in which withdocker has built the image.
func stocked(t *testing.T) *lab.Docker {
	t.Helper()
	testenv.Slow(t)
	if os.Getenv(lab.DockerVariable) == "" {
		testenv.Skip(t, "the default image is built by go run ./internal/dev/lab/withdocker")
	}
	d, err := lab.SharedDocker()
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, d.Close()) })
	if !d.Has(images.Name()) || !d.Has(lab.Debian) {
		testenv.Skip(t, "the engine lacks %s or %s", images.Name(), lab.Debian)
	}
	return d
}

// empty returns an engine of the test's own, whose containers can be counted.
func empty(t *testing.T) *lab.Docker {
	t.Helper()
	testenv.NeedServer(t, lab.DockerMissing)
	d, err := lab.StartDocker(lab.DockerOptions{})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, d.Close()) })
	return d
}

func containers(t *testing.T, d *lab.Docker) int {
	t.Helper()
	all, err := d.Client.ContainerList(t.Context(), container.ListOptions{All: true})
	expect.NoError(t, err)
	return len(all)
}

func TestImageKeepsItsPromises(t *testing.T) {
	t.Parallel()
	d := stocked(t)
	for name, c := range map[string]struct{ script, want string }{
		"user":  {`touch file ~/file && ! touch /usr/file && echo $(id -u) $(id -un) $HOME $PWD`, "1000 berth /berth/home /workspace"},
		"tools": {`bash -c 'git init -q && git lfs version && curl -V && ps && make -v && rg -c BEGIN /etc/ssl/certs/ca-certificates.crt && echo all there'`, "all there"},
		"c":     {`echo 'int main() { return 42; }' | tee a.c >a.cc && c++ a.cc && cc a.c && ./a.out; echo code $?`, "code 42"},
		"venv":  {`python -m venv v && v/bin/pip --version`, "/workspace/v/"},
		"pip": {`mkdir -p w/hi-1.dist-info && cd w && echo 'def main(): print("from", __file__)' >hi.py && cd hi-1.dist-info
			printf 'Metadata-Version: 2.1\nName: hi\nVersion: 1\n' >METADATA
			printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >WHEEL
			printf '[console_scripts]\nhi = hi:main\n' >entry_points.txt && touch RECORD && cd ..
			python3 -m zipfile -c ../hi-1-py3-none-any.whl * && cd .. && pip install -q --no-index hi-*.whl && hi`, "from /berth/home/.local/"},
		"npm": {`echo '{"name": "hi", "version": "1.0.0", "bin": "hi.js"}' >package.json
			printf '#!/usr/bin/env node\nconsole.log("from", process.argv[1])' >hi.js
			npm install -g --offline --no-audit . && hi`, "from /berth/home/.local/bin/hi"},
		"no proxy": {`env | grep -ci _proxy || true`, "0\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, err := d.Run(t.Context(), images.Name(), c.script)
			expect.NoError(t, err)
			expect.Contains(t, output, c.want)
		})
	}
}

func TestBuildAgainNeedsNoNetwork(t *testing.T) {
	t.Parallel()
	d := stocked(t)
	before, err := d.Client.ImageInspect(t.Context(), images.Name())
	expect.NoError(t, err)
	var steps []string
	expect.NoError(t, images.Build(t.Context(), d.Client, images.Options{Base: lab.Debian, Step: func(text string) { steps = append(steps, text) }}))
	after, err := d.Client.ImageInspect(t.Context(), images.Name())
	expect.NoError(t, err)
	expect.Equal(t, "image", after.ID, before.ID)
	expect.Contains(t, strings.Join(steps, "\n"), "Step 1/", "RUN apt-get update", "USER 1000")
}

func TestFailedBuildExplainsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	d := empty(t)
	for base, want := range map[string][]string{
		lab.Busybox:           {"a step ended with exit code 127\n  Step 4/", "\n  /bin/sh: apt-get: not found\nhint: the base must be Debian"},
		"127.0.0.1:5001/gone": {"connection refused", "hint: check that `docker pull` can fetch the base"},
	} {
		err := images.Build(t.Context(), d.Client, images.Options{Base: base})
		if err == nil {
			t.Fatalf("built on %s", base)
		}
		expect.Contains(t, err.Error(), append(want, "cannot build "+images.Name()+" on "+base)...)
		expect.Lacks(t, err.Error(), "\x1b")
	}
	expect.Equal(t, "containers", containers(t, d), 0)
	expect.Equal(t, "tagged", d.Has(images.Name()), false)
}

func TestCancelledBuildLeavesNothing(t *testing.T) {
	t.Parallel()
	d := empty(t)
	expect.NoError(t, d.WithScript("slow", "apt-get", `echo "Get: $http_proxy"; sleep 3000`))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := images.Build(ctx, d.Client, images.Options{Base: "slow", Environ: []string{"HTTP_PROXY=http://proxy.invalid"}, Step: func(text string) {
		if strings.HasPrefix(text, "Get:") {
			expect.Equal(t, "what the command saw", text, "Get: http://proxy.invalid")
			expect.Equal(t, "containers in the build", containers(t, d), 1)
			cancel()
		}
	}})
	expect.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	for containers(t, d) > 0 {
		time.Sleep(20 * time.Millisecond)
	}
}
