package lab

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// SSHPassword is the account's password, for a server whose Config allows passwords.
const SSHPassword = "open sesame"

const sshPasswordHash = "$5$berthlab$/261y2sceABcVUqXF8xDSMX3gTjQ2SQrFwM/3yrIXn6"

var sshPath = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// sshDefaults comes after the caller's lines, since the first value wins.
// Including those keeps a Match among them from reaching further.
const sshDefaults = `Include %[1]s/options
ListenAddress %[2]s
HostKey %[3]s
AuthorizedKeysFile %[4]s
AllowUsers %[5]s
PermitRootLogin yes
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
`

func (s *SSH) sshWriteFiles(options SSHOptions) error {
	userKey, userErr := sshNewKey(s.Key)
	hostKey, hostErr := sshNewKey(s.HostKey)
	errs := []error{userErr, hostErr, os.Chmod(s.dir, 0o755), os.Mkdir(s.Home, 0o755), os.Chown(s.Home, s.UID, s.UID)}
	passwd := fmt.Sprintf("%s:x:%d:%[2]d::%s:%s\n", s.User, s.UID, s.Home, options.Shell)
	shadow := s.User + ":" + sshPasswordHash + ":::::::\n"
	if !options.Root { // root can log in with the key, but only if Config has AllowUsers root
		passwd += "root:x:0:0::/:/bin/sh\n"
		shadow += "root:none:::::::\n"
	}
	config := strings.Join(options.Config, "\n") + "\n"
	// For this keyword, some versions take the last value.
	if !strings.Contains(strings.ToLower(config), "maxstartups") {
		config = "MaxStartups 200\n" + config
	}
	for name, text := range map[string]string{
		"authorized_keys": userKey,
		"known_hosts":     fmt.Sprintf("[127.0.0.1]:%d %s", s.Port, hostKey),
		"options":         config,
		"sshd_config":     fmt.Sprintf(sshDefaults, s.dir, s.Addr(), s.HostKey, s.AuthorizedKeys, s.User),
		"passwd":          passwd + "sshd:*:4241:65534::/run/sshd:/bin/false\nnobody:*:65534:65534::/:/bin/false\n",
		"group":           "root:*:0:\ntty:*:5:\nlab:*:4242:\nnogroup:*:65534:\n",
		"shadow":          shadow,
	} {
		path := filepath.Join(s.dir, name)
		// The account must be able to read them, whatever the umask.
		errs = append(errs, os.WriteFile(path, []byte(text), 0o644), os.Chmod(path, 0o644))
	}
	return errors.Join(errs...)
}

// sshNewKey writes a pair of keys and returns the line of the public one.
func sshNewKey(path string) (string, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return "", err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return "", err
	}
	public := ssh.MarshalAuthorizedKey(signer.PublicKey())
	return string(public), errors.Join(os.WriteFile(path, pem.EncodeToMemory(block), 0o600), os.WriteFile(path+".pub", public, 0o644))
}

// sshInit returns the script of the namespaces' first process, whose end the
// kernel makes the end of all others. It ends with sshd, and sshd with the
// pipe on descriptor 3.
func sshInit(options SSHOptions) string {
	lines := []string{
		"umask 022",
		"for file in passwd group shadow; do mount --bind $file /etc/$file; done",
		"mount -t tmpfs -o mode=755 run /run",
		"mkdir /run/sshd",
	}
	if options.NoexecTmp {
		lines = append(lines, "mount -t tmpfs -o noexec tmp /tmp")
	}
	return strings.Join(slices.Concat(lines, sshHide(options.Hide), []string{
		sshServer + ` -D -e -f "$PWD/sshd_config" 3<&- & server=$!`,
		"{ read -r _ <&3 || kill -KILL $server; } &",
		"wait $server",
	}), "\n")
}

// sshHide returns commands that take programs out of the system's folders.
// A file mounted over one would still be found; an overlay's whiteout is not.
func sshHide(programs []string) []string {
	var whiteouts, mounts []string
	for i, dir := range sshPath {
		if target, err := filepath.EvalSymlinks(dir); err != nil || target != dir && slices.Contains(sshPath, target) {
			continue
		}
		layer, before := fmt.Sprintf("/run/hidden%d", i), len(whiteouts)
		for _, program := range programs {
			if _, err := os.Lstat(filepath.Join(dir, program)); err == nil {
				whiteouts = append(whiteouts, fmt.Sprintf("mkdir -p %s; mknod '%[1]s/%s' c 0 0", layer, program))
			}
		}
		if len(whiteouts) > before {
			mounts = append(mounts, fmt.Sprintf("mount -t overlay -o lowerdir=%s:%s hidden %[2]s", layer, dir))
		}
	}
	return append(whiteouts, mounts...)
}
