package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// bootstrap makes a root that is like Debian's slim image in what matters to a
// build: no package lists, no manuals, no services, no syncing. Its source of
// packages is a name that only the proxy answers to.
const bootstrap = `set -eu
suite=$1 mirror=$2 archive=$3
debootstrap --variant=minbase "$suite" root "$mirror"
echo "deb http://mirror.invalid $suite main" >root/etc/apt/sources.list
printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/doc/*' 'path-exclude=/usr/share/man/*/*' \
	'path-exclude=/usr/share/locale/*' >root/etc/dpkg/dpkg.cfg.d/slim
printf '#!/bin/sh\nexit 101\n' >root/usr/sbin/policy-rc.d
chmod 755 root/usr/sbin/policy-rc.d
find root/var/cache/apt root/var/lib/apt/lists root/usr/share/doc root/usr/share/locale -type f -delete
part=$(mktemp "$archive.XXXXXX")
tar --create --numeric-owner --one-file-system --directory root --file "$part" .
mv "$part" "$archive"
`

// debianRoot opens a tar archive of a minimal Debian. If the cache has none,
// it is made in scratch first.
func debianRoot(ctx context.Context, m mirror, scratch string) (*os.File, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(bootstrap))
	archive := filepath.Join(cache, "berth-lab", fmt.Sprintf("%s-%x.tar", m.suite, sum[:4]))
	if root, err := os.Open(archive); err == nil {
		return root, nil
	}
	if err := os.MkdirAll(filepath.Dir(archive), 0o755); err != nil {
		return nil, err
	}
	say("making a root of Debian %s", m.suite)
	// The namespaces take debootstrap's mounts and processes with them if this program dies.
	cmd := exec.CommandContext(ctx, "setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--kill-child", "--mount-proc",
		"sh", "-c", bootstrap, "sh", m.suite, m.url.String(), archive)
	cmd.Dir, cmd.Env = scratch, append(os.Environ(), "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("debootstrap failed: %w\n%s", err, output[max(0, len(output)-2000):])
	}
	return os.Open(archive)
}
