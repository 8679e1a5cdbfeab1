package jail

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/berth/berth/internal/dev/expect"
)

// withFiles takes PATH=TEXT for each of the machine's files.
func withFiles(m machine, files ...string) machine {
	root := fstest.MapFS{}
	for _, file := range files {
		path, text, _ := strings.Cut(file, "=")
		root[path[1:]] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	m.files = root
	return m
}

func TestTheInstallLineFitsTheDistribution(t *testing.T) {
	for release, want := range map[string]string{
		"/etc/os-release=NAME=Mint\nID=linuxmint\nID_LIKE=\"ubuntu debian\"": "`sudo apt install bubblewrap`",
		"/etc/os-release=ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"":       "`sudo dnf install bubblewrap`",
		"/etc/os-release=ID=opensuse-leap\nID_LIKE='suse opensuse'":          "`sudo zypper install bubblewrap`",
		"/usr/lib/os-release=ID=arch":                                        "`sudo pacman -S bubblewrap`",
		"/etc/os-release=VERSION_ID=debian":                                  "this system's package manager",
	} {
		expect.Contains(t, withFiles(machine{}, release).explainMissing().cure, want)
	}
	expect.Contains(t, withFiles(machine{isRoot: true}, "/etc/os-release=ID=alpine").explainMissing().cure, "`apk add bubblewrap`")
}

func TestTheLikelierCauseComesFirstWithItsCure(t *testing.T) {
	const (
		ubuntu     = "/etc/os-release=ID=ubuntu"
		restricted = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns=1"
	)
	user, root, packaged := machine{}, machine{isRoot: true}, machine{program: packagedProgram}
	for name, c := range map[string]struct {
		machine     machine
		cause, cure string
	}{
		"Ubuntu 24.04":           {withFiles(user, ubuntu, restricted), "AppArmor", "sudo apt install apparmor-profiles && sudo cp"},
		"24.04, from the .deb":   {withFiles(packaged, ubuntu, restricted, packagedProfile), "AppArmor", "sudo apparmor_parser -r /etc/apparmor.d/berth"},
		"24.04, as an SSH host":  {withFiles(user, ubuntu, restricted, packagedProfile), "AppArmor", "Ubuntu's profile"},
		"25.04, not loaded":      {withFiles(user, ubuntu, restricted, ubuntuProfile), "AppArmor", "`sudo apparmor_parser -r " + ubuntuProfile},
		"25.04, as root":         {withFiles(root, ubuntu, restricted, ubuntuProfile), "AppArmor", "an ordinary user, or install Berth's .deb"},
		"Ubuntu, unrestricted":   {withFiles(user, ubuntu, strings.Replace(restricted, "=1", "=0", 1)), "a container", "see whether"},
		"Docker on Ubuntu":       {withFiles(user, ubuntu, restricted, "/.dockerenv"), "a container", "seccomp=unconfined"},
		"a pod":                  {withFiles(user, restricted, "/proc/self/mountinfo=9 8 8:1 /pods/1/etc-hosts /etc/hosts rw"), "a container", "outside"},
		"no namespaces for any":  {withFiles(user, "/proc/sys/user/max_user_namespaces=0"), "the kernel's", "sudo sysctl -w user.max_user_namespaces=15000"},
		"no namespaces for user": {withFiles(user, "/proc/sys/kernel/unprivileged_userns_clone=0"), "the kernel's", "unprivileged_userns_clone=1"},
	} {
		t.Run(name, func(t *testing.T) {
			found := c.machine.explainFailure("its words")
			expect.Contains(t, found.cause.Error(), "its words", "the likely cause is "+c.cause, byAppArmor, byContainer)
			expect.Contains(t, found.cure, c.cure)
		})
	}
}
