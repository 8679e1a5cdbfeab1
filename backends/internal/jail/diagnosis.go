package jail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// noBubblewrap is the one obstacle for which Landlock may stand in.
type noBubblewrap struct {
	cause error
	cure  string
}

func (n *noBubblewrap) Error() string   { return n.cause.Error() + hint.Line(n.cure) }
func (n *noBubblewrap) Hints() []string { return []string{n.cure} }

// A machine is what a diagnosis reads.
type machine struct {
	// files is the root folder.
	files fs.FS
	// program is the path of this process's program.
	program string
	isRoot  bool
}

func thisMachine() machine {
	program, _ := os.Executable() // without it, the cure is one that works for any program
	return machine{os.DirFS("/"), program, os.Geteuid() == 0}
}

// read returns a file's text, which is empty if the file cannot be read.
func (m machine) read(path string) string {
	text, _ := fs.ReadFile(m.files, path[1:])
	return strings.TrimSpace(string(text))
}

func (m machine) has(path string) bool {
	_, err := fs.Stat(m.files, path[1:])
	return err == nil
}

func (m machine) sysctl(name string) string {
	return m.read("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
}

// asRoot returns a shell line that runs the commands as root.
func (m machine) asRoot(commands ...string) string {
	prefix := "sudo "
	if m.isRoot {
		prefix = ""
	}
	return "`" + prefix + strings.Join(commands, " && "+prefix) + "`"
}

// distributions returns the distribution's id, and then the ids of those that it is like.
func (m machine) distributions() []string {
	values := map[string]string{}
	for line := range strings.Lines(cmp.Or(m.read("/etc/os-release"), m.read("/usr/lib/os-release"))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = strings.Trim(value, `"'`)
	}
	return strings.Fields(values["ID"] + " " + values["ID_LIKE"])
}

// installers have the command that installs bubblewrap, by a distribution's id.
var installers = map[string]string{
	"debian": "apt install bubblewrap",
	"ubuntu": "apt install bubblewrap",
	"fedora": "dnf install bubblewrap",
	"rhel":   "dnf install bubblewrap",
	"suse":   "zypper install bubblewrap",
	"arch":   "pacman -S bubblewrap",
	"alpine": "apk add bubblewrap",
	"gentoo": "emerge sys-apps/bubblewrap",
	"void":   "xbps-install bubblewrap",
	"nixos":  "nix-env -iA nixos.bubblewrap",
}

// explainMissing describes a bubblewrap that is not installed.
func (m machine) explainMissing() *noBubblewrap {
	missing := &noBubblewrap{errors.New("bubblewrap (bwrap) is not installed"), "install bubblewrap with this system's package manager"}
	for _, id := range m.distributions() {
		if command, known := installers[id]; known {
			missing.cure = "install bubblewrap with " + m.asRoot(command)
			break
		}
	}
	return missing
}

// The usual causes of a bubblewrap that cannot run.
const (
	byAppArmor  = "AppArmor, which restricts it on Ubuntu 24.04 and later"
	byContainer = "a container around Berth"
)

// explainFailure describes a bubblewrap that has failed with these words. It names the likelier cause first, and gives the cure for that one.
func (m machine) explainFailure(words string) *noBubblewrap {
	explain := func(likelier, other, cure string) *noBubblewrap {
		return &noBubblewrap{fmt.Errorf("bubblewrap does not work here (%.300s); the likely cause is %s, or else %s", words, likelier, other), cure}
	}
	const containerCure = "run Berth outside the container, or let that make namespaces " +
		"(Docker: `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, and a user other than root)"
	switch name, value := m.closedSwitch(); {
	case name != "":
		cure := fmt.Sprintf("allow user namespaces with %s, and keep that setting in /etc/sysctl.d", m.asRoot("sysctl -w "+name+"="+value))
		return explain("the kernel's setting "+name+"=0", byContainer+", or "+byAppArmor, cure)
	case m.inContainer(): // which shows its host's settings for AppArmor, and cannot change them
		return explain(byContainer, byAppArmor, containerCure)
	case m.appArmorRestricts():
		return explain(byAppArmor, byContainer, m.appArmorCure())
	}
	return explain(byContainer, byAppArmor, "see whether `bwrap --unshare-all --ro-bind / / true` works; if this is a container, "+containerCure)
}

// closedSwitch returns the kernel's setting that denies this user namespaces, if any, and a value that allows them.
func (m machine) closedSwitch() (name, value string) {
	for _, setting := range [][2]string{{"user.max_user_namespaces", "15000"}, {"kernel.unprivileged_userns_clone", "1"}} {
		if !m.isRoot && m.sysctl(setting[0]) == "0" {
			return setting[0], setting[1]
		}
	}
	return "", ""
}

func (m machine) inContainer() bool {
	return slices.ContainsFunc([]string{"/.dockerenv", "/run/.containerenv", "/run/systemd/container", "/run/secrets/kubernetes.io"}, m.has) ||
		strings.Contains(m.read("/proc/self/mountinfo"), " /etc/hosts ") // as in any pod
}

const (
	// Ubuntu's profile for bubblewrap is in force from 25.04 on. 24.04 has it among the extras.
	ubuntuProfile      = "/etc/apparmor.d/bwrap-userns-restrict"
	ubuntuExtraProfile = "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict"
	// The Debian package has these two files.
	packagedProgram = "/usr/bin/berth"
	packagedProfile = "/usr/share/berth/apparmor/berth"
)

func (m machine) appArmorRestricts() bool {
	if m.isRoot { // whom only a profile restricts
		return m.has(ubuntuProfile)
	}
	restriction := m.sysctl("kernel.apparmor_restrict_unprivileged_userns")
	return restriction == "1" || restriction == "" && slices.Contains(m.distributions(), "ubuntu")
}

func (m machine) appArmorCure() string {
	switch {
	case m.has(packagedProfile) && (m.isRoot || m.program == packagedProgram):
		return "load Berth's AppArmor profile with " + m.asRoot("cp "+packagedProfile+" /etc/apparmor.d", "apparmor_parser -r /etc/apparmor.d/"+ownProfile)
	case m.isRoot:
		return "work as an ordinary user, or install Berth's .deb, whose AppArmor profile lets the sandbox give up root"
	case m.has(ubuntuProfile):
		return "load Ubuntu's profile for /usr/bin/bwrap with " + m.asRoot("apparmor_parser -r "+ubuntuProfile)
	}
	return "load Ubuntu's profile for /usr/bin/bwrap with " +
		m.asRoot("apt install apparmor-profiles", "cp "+ubuntuExtraProfile+" /etc/apparmor.d", "apparmor_parser -r "+ubuntuProfile)
}
