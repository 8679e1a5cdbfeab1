//go:build linux

package e2e

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// apptainerWorld runs commands in a folder with busybox, which is root/image. Its file a holds 1.
func apptainerWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "a", "1\n")
	testenv.NeedServer(w, lab.ApptainerMissing)
	expect.NoError(w, lab.BusyboxFolder(w.root+"/image"))
	w.set("backend", "singularity", "singularity_image", w.root+"/image")
	return w
}

// asKnownUser is asOrdinaryUser for Apptainer, which wants a user that is in /etc/passwd.
func (w *world) asKnownUser() {
	if os.Geteuid() == 0 {
		w.asUser(65534)
	}
}

// onApptainerAsEachUser runs a test as whoever runs the tests, and as an ordinary user.
// The test calls become once its files are made.
func onApptainerAsEachUser(t *testing.T, test func(w *world, become func())) {
	for _, name := range []string{"the tester", "an ordinary user"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptainerWorld(t)
			if name == "the tester" {
				test(w, func() {})
			} else {
				test(w, w.asKnownUser)
			}
		})
	}
}

// atSite has the real program use a site's file with these lines, through a wrapper
// named singularity, which notes its calls in root/site/conf.calls.
func (w *world) atSite(lines ...string) {
	w.Helper()
	apptainer, err := lab.Apptainer()
	expect.NoError(w, err)
	w.write(w.root+"/site/conf", strings.Join(lines, "\n")+"\n", w.root+"/site/script", fmt.Sprintf(`#!/bin/sh
[ "$1" != buildcfg ] || { echo SINGULARITY_CONF_FILE=%[1]s; exit; }
echo "$@" >>%[1]s.calls
PATH='%[3]s' exec %[2]s --config %[1]s "$@"
`, w.root+"/site/conf", apptainer, os.Getenv("PATH")))
	w.sh("cd ../site; install script singularity")
	w.withoutApptainer(w.root + "/site")
}

// withoutApptainer leaves only git on PATH, and the given folders.
func (w *world) withoutApptainer(dirs ...string) {
	if !w.exists(w.root + "/bin") {
		w.sh(`mkdir ../bin; ln -s "$(command -v git)" "$(command -v install)" ../bin`)
	}
	w.env = append(w.env, "PATH="+strings.Join(append(dirs, w.root+"/bin"), ":"))
}

func TestSingularityWorksWithAFileInAnOddHome(t *testing.T) {
	t.Parallel()
	onApptainerAsEachUser(t, func(w *world, become func()) {
		w.write(w.root+"/image/.singularity.d/env/90-environment.sh", "printf Welcome; export OF_IMAGE=yes\n")
		expect.NoError(w, lab.BuildSIF(w.home+"/an image.sif", w.root+"/image"))
		w.set("singularity_image", "~/an image.sif")
		odd := w.home + `/a, b:c "d"`
		expect.NoError(w, os.Rename(w.berthHome, odd))
		w.env = append(w.env, "BERTH_HOME="+odd)
		become()
		s := w.checkWork()
		expect.Equal(w, "the session", fmt.Sprintln(s.Backend, s.Confined, s.Network), "singularity true allowlist\n")
		next := w.exec(`ls -A ~; echo $OF_IMAGE $LANG; hostname -i; head -c 70000000 /dev/zero >/tmp/large; wc -c </tmp/large`)
		expect.Equal(w, "the next session", next.Output, "yes C.UTF-8\n127.0.0.1\n70000000\n")
		w.berth("discard", next.Session).want(0)
		expect.Equal(w, "its folder is left", w.exists(odd+"/sessions/"+next.Session), false)
	})
}

func TestSingularityKeepsTheMachineOut(t *testing.T) {
	t.Parallel()
	onApptainerAsEachUser(t, func(w *world, become func()) {
		scratch, private := w.root+"/scratch", w.root+"/private"
		w.write(scratch+"/canary", "canary\n", w.home+"/canary", "canary\n", private, "canary:x:7:7::/:/bin/sh\n")
		expect.NoError(w, os.Chmod(private, 0o600))
		// On this machine the image's passwd and group lead to the private file, and in the image to one in /data.
		shown := "/data/" + filepath.Base(w.root) + "/private"
		w.write(w.root+"/image"+shown, "")
		w.sh(fmt.Sprintf(`cd ../image; mkdir -p data/other .%s; ln -s /data/other .%s; ln -sf %[2]s/../%s/private etc/group; cp -Pf etc/group etc/passwd`,
			filepath.Dir(w.root), w.root, filepath.Base(w.root)))
		w.atSite("bind path = "+scratch, "mount hostfs = yes", "mount home = yes", "mount tmp = yes")
		w.env = append(w.env, "APPTAINER_BIND="+scratch, "SINGULARITY_BINDPATH="+scratch, "APPTAINER_MOUNT=source="+scratch+",destination="+scratch,
			"APPTAINER_OVERLAY="+scratch, "APPTAINER_WRITABLE=1", "APPTAINER_NO_PID=1", "APPTAINER_KEEP_PRIVS=1", "APPTAINER_HOME="+w.home,
			"APPTAINERENV_A=canary", "SINGULARITYENV_B=canary", "C=canary", "ftp_proxy=http://u:canary@127.0.0.1:1", "PASSED=$(echo run) `x` '")
		w.set("env_passthrough", "PASSED", "network", "open")
		become()
		s := w.exec(fmt.Sprintf(`cat %s/canary %s/canary /canary %s /etc/group /etc/passwd %s/a 2>/dev/null || true; env; ls /sys /tmp
			touch /bin/new || true; grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status; echo "first $(tr '\0' ' ' </proc/1/cmdline)"
			echo "uid $(id -u)."; readlink /proc/self/ns/ipc`, scratch, w.home, shown, w.dir))
		ipc, _ := os.Readlink("/proc/self/ns/ipc")
		expect.Lacks(w, s.Output, "canary", "\n1\n", "\nfs\n", "uid 0.", ipc)
		expect.Contains(w, s.Output, "PASSED=$(echo run) `x` '\n", "Read-only", "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000",
			"NoNewPrivs:\t1", "first /berth/guest")
	})
}

func TestDoctorOnSingularity(t *testing.T) {
	t.Parallel()
	w := apptainerWorld(t)
	w.serve(scripted.Steps(scripted.Say("ready")))
	w.asKnownUser()
	for network, want := range map[string]string{"": "ok: allowlist: the sandbox has no route", "none": "ok: none", "open": "reached a server on its loopback"} {
		w.set("network", network)
		found := w.doctor(0)
		expect.Contains(w, found["backend"]+found["isolation"]+found["network"], "ok: singularity", "ok: confined", want)
	}
}

func TestSingularityWithAnOpenNetworkHasTheHostsPorts(t *testing.T) {
	t.Parallel()
	w := apptainerWorld(t)
	port := w.hostServer(saying("database"))
	w.set("host_ports", fmt.Sprint(port))
	for _, network := range []string{"open", "none"} {
		w.set("network", network)
		expect.Equal(w, network, w.exec(fmt.Sprint("wget -qO- http://localhost:", port)).Output, "database\n")
	}
}

func TestSingularitySaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	w := apptainerWorld(t)
	refused := func(code int, setting string, words ...string) {
		w.Helper()
		expect.Contains(w, w.berth("exec", "--set=terminal."+setting, "true").want(code).stderr, append(words, "hint: ")...)
	}
	refused(2, "singularity_image=python:3.13", "cannot find the image", "docker://")
	refused(2, "singularity_image=instance://other", "cannot use the image")
	refused(2, "singularity_image=docker://Not An Image", "Not An Image")
	refused(2, "singularity_image=~/", "which commands must not see")
	refused(125, "singularity_image=a", "cannot start a container from "+w.dir+"/a", "format")
	refused(2, "home_mode=real", "never mounts your home")
	w.atSite("allow pid ns = no")
	refused(2, "network=none", "allow pid ns = no")

	w.write(w.root+"/site/script", "#!/bin/sh\necho libseccomp is missing >&2; exit 127\n")
	w.sh("cd ../site; install script singularity")
	refused(125, "network=none", "singularity cannot run: libseccomp is missing")
	w.withoutApptainer()
	refused(125, "network=none", "neither apptainer nor singularity")
}

func TestSingularityWhereNetworkNamespacesAreForbidden(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		testenv.Skip(t, "only root can map other users")
	}
	testenv.Need(t, "setpriv")
	w := apptainerWorld(t)
	w.asKnownUser()
	// The limit is that of a user namespace of the test's own.
	atSite := func(args ...string) result {
		const forbid = `echo 0 >/proc/sys/user/max_net_namespaces && exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"`
		cmd := w.command("sh", append([]string{"-c", forbid, "sh", program, "exec", "--json"}, args...)...)
		all := []syscall.SysProcIDMap{{Size: 1 << 16}}
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: all, GidMappings: all, GidMappingsEnableSetgroups: true}
		return w.start(cmd).wait()
	}
	expect.Contains(w, atSite("--set=terminal.network=allowlist", "true").want(2).stderr, "cannot be enforced", "max_net_namespaces")
	unasked := atSite("true").want(0)
	expect.Equal(w, "the network", unasked.info().Network, "open")
	expect.Contains(w, unasked.stderr, "network is open")
}

func TestSingularityLimits(t *testing.T) {
	t.Parallel()
	w := apptainerWorld(t)
	w.atSite("systemd cgroups = no")
	if os.Geteuid() == 0 {
		w.set("container_memory", "64", "container_cpu", "0.5")
		run := w.spawn("exec", `dd if=/dev/zero of=/dev/null bs=32M count=1; dd if=/dev/zero of=/dev/null bs=128M count=1
			echo "code $?"; cat /proc/self/cgroup; echo end; `+w.hang())
		w.until("the control groups", func() bool { return strings.Contains(run.stdout.String(), "\nend\n") })
		group := regexp.MustCompile(`/(apptainer|singularity)/\d+`).FindString(run.stdout.String())
		quota := "/sys/fs/cgroup" + group + "/cpu.max"
		if !w.exists(quota) { // version 1
			quota = "/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us"
		}
		expect.Equal(w, "microseconds of each 100,000", strings.Fields(w.read(quota))[0], "50000")
		expect.NoError(w, run.cmd.Process.Signal(syscall.SIGINT))
		r := run.wait()
		expect.Contains(w, r.stdout+r.stderr, "1+0 records out", "code 137")
		w.set("container_memory", "", "container_cpu", "")
	}
	w.asKnownUser()
	for _, limit := range []string{"container_memory", "container_cpu"} {
		expect.Contains(w, w.berth("exec", "--set=terminal."+limit+"=64", "true").want(2).stderr, "cannot enforce terminal."+limit)
	}
	expect.Contains(w, w.berth("exec", "true").want(0).stderr, "cannot limit the container's memory")
}

// withRegistry starts one that has the image app, whose variable WHICH is app.
func (w *world) withRegistry() *lab.Registry {
	w.Helper()
	testenv.NeedServer(w, lab.RegistryMissing)
	registry, err := lab.StartRegistry(w.TempDir())
	expect.NoError(w, err)
	w.Cleanup(func() { expect.NoError(w, registry.Close()) })
	expect.NoError(w, registry.Publish("app", "WHICH=app"))
	expect.NoError(w, os.Mkdir(w.root+"/temp", 0o755))
	w.env = append(w.env, "APPTAINER_NO_HTTPS=true", "APPTAINER_CACHEDIR="+w.root+"/cache", "APPTAINER_TMPDIR="+w.root+"/temp")
	return registry
}

// pulled returns the names of the images and unfinished pulls that Berth keeps, and of temporary files.
func (w *world) pulled() string {
	var names []string
	for _, pattern := range []string{w.berthHome + "/images/*.sif", w.berthHome + "/images/pull-*", w.root + "/temp/*"} {
		files, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, file := range files {
			names = append(names, regexp.MustCompile(`^[a-z]+`).FindString(filepath.Base(file)))
		}
	}
	return strings.Join(names, " ")
}

func TestSingularityPullsOnce(t *testing.T) {
	t.Parallel()
	w := apptainerWorld(t)
	name := "docker://" + w.withRegistry().Host + "/app"
	w.set("singularity_image", name)
	expect.Contains(w, w.berth("exec", "true").want(125).stderr, "cannot pull "+name, "authentication required", "registry login")
	expect.Equal(w, "after a failure", w.pulled(), "")

	w.env = append(w.env, "APPTAINER_DOCKER_USERNAME="+lab.RegistryUser, "APPTAINER_DOCKER_PASSWORD="+lab.RegistryPassword, "APPTAINER_PULLDIR="+w.home)
	w.atSite()
	for _, run := range []*running{w.spawn("exec", "env"), w.spawn("exec", "env"), w.spawn("exec", "env")} {
		r := run.wait().want(0)
		expect.Contains(w, r.stdout, "WHICH=app\n")
		expect.Lacks(w, r.stdout, lab.RegistryPassword)
	}
	expect.Equal(w, "pulls", strings.Count(w.read("../site/conf.calls"), " pull "), 1)
	expect.Equal(w, "what is kept", w.pulled(), "app")
	expect.Equal(w, "the user's cache is used", w.exists(w.root+"/cache/cache/blob"), true)
}

func TestSingularityDistrustsTheRepositorysImage(t *testing.T) {
	t.Parallel()
	onApptainerAsEachUser(t, func(w *world, become func()) {
		registry, canary := w.withRegistry(), w.home+"/canary"
		w.write(canary, "canary\n")
		expect.NoError(w, registry.Publish("linked", "WHICH=linked", "etc/hosts", canary))
		w.env = append(w.env, "APPTAINER_DOCKER_USERNAME="+lab.RegistryUser, "DOCKER_PASSWORD="+lab.RegistryPassword)
		become()
		with := func(image string) result {
			w.sh(fmt.Sprintf("echo 'image: %s' >.berth.yaml; git add .; git commit -q --allow-empty -m Image", image))
			return w.berth("exec", "echo $WHICH")
		}
		for _, image := range []string{w.root + "/image", "../image", "oci-archive:" + w.root + "/image", "oras://" + registry.Host + "/app"} {
			expect.Contains(w, with(image).want(2).stderr, "is not the name of an image in a registry")
		}
		// A login that names no registry is not for the one that a repository names.
		expect.Contains(w, with(registry.Host+"/app").want(125).stderr, "authentication required")

		login := base64.StdEncoding.EncodeToString([]byte(lab.RegistryUser + ":" + lab.RegistryPassword))
		w.write(w.home+"/.docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry.Host, login))
		expect.Equal(w, "the image", with(registry.Host+"/app").want(0).stdout, "app\n")
		linked := with(registry.Host + "/linked")
		expect.Equal(w, "the file that its link leads to, after "+linked.stderr, w.read(canary), "canary\n")
		expect.Contains(w, linked.stderr, "read-only file system")
	})
}

func TestSingularityLeavesNothingWhenKilledWhileStarting(t *testing.T) {
	t.Parallel()
	t.Run("in a pull", func(t *testing.T) {
		t.Parallel()
		w := apptainerWorld(t)
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		expect.NoError(w, err)
		defer silent.Close()
		expect.NoError(w, os.Mkdir(w.root+"/temp", 0o755))
		w.env = append(w.env, "TMPDIR="+w.root+"/temp")
		run := w.spawn("exec", "--set=terminal.singularity_image=docker://"+silent.Addr().String()+"/app", "true")
		w.until("the pull's watcher", func() bool { return len(processesWith(w.berthHome+"/images/pull-")) > 1 })
		run.kill()
		w.untilNoProcesses(w.berthHome)
		expect.Equal(w, "what is kept", w.pulled(), "")
	})
	for name, signal := range map[string]syscall.Signal{"in the image's script": syscall.SIGKILL, "interrupted there": syscall.SIGINT} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptainerWorld(t)
			w.write(w.root+"/image/.singularity.d/env/90-environment.sh", w.hang()+"\n")
			run := w.spawn("exec", "true")
			w.until("the script", func() bool { return len(processesWith(w.marker())) > 0 })
			expect.NoError(w, run.cmd.Process.Signal(signal))
			run.wait()
			w.untilNoProcesses(w.marker())
		})
	}
}
