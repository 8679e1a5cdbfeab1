package singularity_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/singularity"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

var bothImages = flag.Bool("both", false, "run the suite with a file and a folder for each user, and not a file for root and a folder for others")

func TestMain(m *testing.M) { backendtest.Main(m, singularity.New) }

func needApptainer(t *testing.T) {
	t.Helper()
	testenv.NeedServer(t, lab.ApptainerMissing)
}

func TestConformance(t *testing.T) {
	needApptainer(t)
	dir, root := t.TempDir(), os.Geteuid() == 0
	expect.NoError(t, lab.BusyboxFolder(dir+"/folder"))
	var images []string
	if *bothImages || !root {
		images = append(images, "folder")
	}
	if *bothImages || root {
		images = append(images, "file")
		expect.NoError(t, lab.BuildSIF(dir+"/file", dir+"/folder"))
	}
	for _, image := range images {
		t.Run(image, func(t *testing.T) {
			site := func(t testing.TB, _ time.Duration) backendtest.Site { return siteWith(t, filepath.Join(dir, image)) }
			backendtest.Run(t, backendtest.Subject{Site: site, NoBash: true, NoTakeover: true, NoExpiry: true})
		})
	}
}

func siteWith(t testing.TB, image string) backendtest.Site {
	home := t.TempDir()
	odd := filepath.Join(home, `a, b:c "d" $(e)`)
	options := singularity.Options{
		Dir:       odd + "/sandbox",
		Container: backends.Container{Image: image, HomeMode: "auto", Git: true, Environ: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}},
	}
	return backendtest.Site{Options: options, Left: backendtest.Existing(options.Dir)}
}

// TestAsAnOrdinaryUser has root run this program again as a user whom Apptainer finds in /etc/passwd.
func TestAsAnOrdinaryUser(t *testing.T) {
	if needApptainer(t); os.Geteuid() != 0 {
		return // TestConformance has been that
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("", "berth-user-")
	expect.NoError(t, err)
	defer os.RemoveAll(dir)
	guest, err := backends.Guests{Dir: t.TempDir()}.Program(t.Context(), runtime.GOOS, runtime.GOARCH)
	expect.NoError(t, err)
	self, err := os.Executable()
	expect.NoError(t, err)
	// That user has no build cache, so its go hands over the guest that has just been compiled.
	const setUp = `cp "$1" guest; cp "$2" test
printf '#!/bin/sh\nuntil [ "$1" = -o ]; do shift; done\ncp "$HOME/guest" "$2"\n' >go
chmod 755 . go guest test; chown 65534 .`
	prepare := exec.Command("sh", "-ec", setUp, "sh", guest, self)
	prepare.Dir = dir
	expect.NoError(t, prepare.Run())

	cmd := exec.CommandContext(t.Context(), dir+"/test", "-test.run=^TestConformance$", "-test.v", "-both="+flag.Lookup("both").Value.String())
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + dir + ":" + os.Getenv("PATH"), "TEST_NO_SKIP=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: TestConformance/folder/BerthIsKilled") {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%d tests have passed", strings.Count(string(output), "--- PASS"))
}

func TestAPullReportsItsStages(t *testing.T) {
	needApptainer(t)
	testenv.NeedServer(t, lab.RegistryMissing)
	registry, err := lab.StartRegistry(t.TempDir())
	expect.NoError(t, err)
	defer registry.Close()
	expect.NoError(t, registry.Publish("app", "WHICH=app"))

	var stages []string
	site := siteWith(t, "docker://"+registry.Host+"/app")
	options := site.Options.(singularity.Options)
	options.Images, options.Progress = t.TempDir(), func(what string, _, _ int64) { stages = append(stages, what) }
	options.Environ = append(options.Environ, "SINGULARITY_NOHTTPS=true", "DOCKER_USERNAME="+lab.RegistryUser, "DOCKER_PASSWORD="+lab.RegistryPassword)
	site.Options = options
	box := backendtest.Open(t, backendtest.Subject{Site: func(testing.TB, time.Duration) backendtest.Site { return site }})
	expect.Equal(t, "the image's variable", box.Sh("echo $WHICH"), "app")
	expect.Contains(t, strings.Join(stages, "\n"), "pulling "+options.Image+":latest: Creating SIF file")
}

func TestAFailedPullIsBlamedOnWhatFailed(t *testing.T) {
	testenv.NeedBubblewrap(t) // for user namespaces
	dir := t.TempDir()
	const program = `#!/bin/sh
[ "$1" != buildcfg ] || exec echo APPTAINER_CONF_FILE=/dev/null
echo "berth-guest: so says the registry" >&2
exit 255`
	expect.NoError(t, os.WriteFile(dir+"/apptainer", []byte(program), 0o755))
	backend := singularity.New(singularity.Options{
		Container: backends.Container{Image: "app", Environ: []string{"PATH=" + dir + ":/bin"}},
		Dir:       dir + "/sandbox", Images: dir + "/images", Untrusted: true,
	}, backendtest.Guests())
	_, err := backend.Plan(t.Context())
	expect.NoError(t, err)

	_, err = backend.Connect(t.Context())
	expect.Contains(t, fmt.Sprint(err), "so says the registry", "hint: check the name")

	expect.NoError(t, os.Remove(dir+"/apptainer")) // so that the guest cannot start it
	_, err = backend.Connect(t.Context())
	expect.Contains(t, fmt.Sprint(err), "no such file", "is pulled with this machine's files read-only")
}
