package jail

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

// The versions of Landlock's interface that brought what Berth uses.
const (
	abiRefer    = 2 // Linux 5.19: moving files between folders
	abiTruncate = 3 // Linux 6.2
	abiIoctl    = 5 // Linux 6.10
	abiScopes   = 6 // Linux 6.12: signals and abstract sockets
	abiSockets  = 9 // Linux 7.1: sockets that have a path
)

// devices can be written, and lead nowhere. /dev/pts would lead to the user's terminal.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// fence is a sandbox that Landlock holds. It has no namespaces, so each path is
// the host's own, and what bubblewrap would leave out is there but closed.
type fence struct {
	abi    int
	mounts []mount
	// rustup, if set, is an installation that commands get through links in the sandbox's folder.
	rustup string
	// files has the content of the files that are made up for toolchains, by path.
	files map[string]string
	// cure says how to get bubblewrap in Landlock's place.
	cure string
}

// findLandlock returns the version of Landlock to use, or else what it cannot do for this sandbox.
func findLandlock(o Options) (abi int, obstacle error) {
	// Landlock only grants, so nothing below a writable folder can be kept from commands.
	holdsHidden := slices.ContainsFunc(o.Hidden, func(path string) bool { return within(resolve(path), resolve(o.Checkout)) })
	switch {
	case o.HomeMode == "real":
		return 0, errors.New("protect a home that terminal.home_mode: real makes writable")
	case o.InPlace && !o.AsItIs:
		return 0, errors.New("keep commands from .git with worktree: false")
	case o.InPlace && holdsHidden:
		return 0, errors.New("hide Berth's own folder inside the workspace")
	case o.InPlace && os.Geteuid() == 0:
		return 0, errors.New("lend a folder of root's to commands")
	}
	return probeLandlock(o.LandlockLimit)
}

func (s *Site) planFence(abi int, h host, missing *noBubblewrap) error {
	o, layout := s.options, &s.Layout
	v := view{&jail{files: map[string]string{}}, h, o.provided()}
	v.showSystem()
	for i, m := range v.mounts {
		if m.kind == system {
			v.mounts[i].host = resolve(m.host) // so that what lies behind a link can be hidden
		}
	}
	v.showToolchains()
	if err := v.showReadPaths(o.ReadPaths); err != nil {
		return err
	}
	layout.Notices = append(layout.Notices, fenceNotice(abi, missing))
	layout.Notices = append(layout.Notices, v.showSettingsAbove(o.workspace())...)
	v.hide(cover, h.home)
	v.hide(cover, o.Checkout) // unless it is the workspace, which wins
	for _, path := range o.Hidden {
		v.hide(secret, path)
	}
	for path := range v.files {
		v.add(secret, "", path)
	}

	s.fence = &fence{abi: abi, mounts: v.mounts, files: v.files, cure: missing.cure}
	layout.Wall = wire.Landlock
	if root := h.rootVariables[rustup.variable]; root != "" && !exists(root+"/update-hashes") {
		s.fence.rustup, h.rootVariables[rustup.variable] = root, o.rustup()
	}
	s.planBare(h, o.home())
	layout.Env = v.fenceJava(v.redirectGems(layout.Env))
	return nil
}

func fenceNotice(abi int, missing *noBubblewrap) string {
	open := "the network, the list of processes"
	if abi < abiScopes {
		open += ", signals to them"
	}
	if os.Geteuid() != 0 {
		open += ", and the modes and times of your files"
	}
	lacking := "/tmp (they have $TMPDIR), /dev/shm or terminals"
	if abi < abiSockets {
		lacking += ", and on this kernel no Unix sockets"
	}
	if abi < abiRefer {
		lacking += " or renames between folders"
	}
	return fmt.Sprintf("%v. Landlock stands in: commands can neither read nor write your checkout and home. "+
		"Not held: %s. They have no %s. For a full sandbox, %s", missing.cause, open, lacking, missing.cure)
}

// startFenced runs the guest, which enters the ruleset that it is handed.
func (s *Site) startFenced(guest string) (io.ReadWriteCloser, error) {
	f, o, temp := s.fence, s.options, s.limits.TempDir
	if err := errors.Join(f.linkRustup(o.rustup()), writeProvided(o.provided(), f.files)); err != nil {
		return nil, err
	}
	ruleset, err := newRuleset(f.abi, grantsOf(f.places(guest, o, temp), os.Geteuid() == 0))
	if err != nil {
		return nil, hint.Errorf("cannot make the sandbox's Landlock rules: %w", err).Hint("%s", s.fence.cure)
	}
	defer ruleset.Close()
	if os.Geteuid() == 0 {
		if err := HandOver(nobody, nobody, o.state(), o.workspace(), o.home(), temp); err != nil {
			return nil, err
		}
	}
	return s.startBounded([]string{guest, "-landlock", strconv.Itoa(f.abi)}, withoutKeyring, ruleset)
}

// places adds to the plan what may not have existed then.
func (f *fence) places(guest string, o Options, temp string) []mount {
	mounts := slices.Clone(f.mounts)
	add := func(kind mountKind, paths ...string) {
		for _, path := range paths {
			mounts = append(mounts, mount{kind, path, path})
		}
	}
	add(shown, guest, o.rustup(), "/proc") // Landlock itself closes the environment and the files of other processes
	add(shown, o.history(), o.provided())
	add(own, o.workspace(), o.state(), o.home(), temp)
	add(own, devices...)
	return mounts
}

// linkRustup does what completeRustup does with mounts.
func (f *fence) linkRustup(dir string) error {
	if f.rustup == "" {
		return nil
	}
	entries, err := os.ReadDir(f.rustup)
	if err := errors.Join(err, os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	for _, entry := range entries {
		err = errors.Join(err, os.Symlink(filepath.Join(f.rustup, entry.Name()), filepath.Join(dir, entry.Name())))
	}
	return errors.Join(err, os.Mkdir(dir+"/update-hashes", 0o755))
}
