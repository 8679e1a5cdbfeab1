package jail

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/prepared"
)

const capOwnAll = 3 // CAP_FOWNER

// mayMount lets an ordinary user's process call [EnterOverlay]. For root, lend has made a mount namespace already.
func mayMount(attr *syscall.SysProcAttr) {
	if os.Geteuid() != 0 {
		inOwnNamespaces(attr, capAdminister, capOverrideModes, capOwnAll, capChown)
	}
}

// EnterOverlay is for a guest that was started with -overlay. It mounts the environment below the sandbox's workspace
// and home, says with one byte whether it could, and replaces the process with a program. It returns only if it fails.
func EnterOverlay(sandbox string, args []string) error {
	runtime.LockOSThread()
	if err := mountEnvironment(sandbox); err != nil {
		_, _ = os.Stdout.Write([]byte{notMounted}) // the end of the stream says less
		return err
	}
	_, err := os.Stdout.Write([]byte{mounted})
	if err := errors.Join(err, os.Chdir("/"), prctl(prAmbient, ambientClear, 0)); err != nil {
		return err
	}
	useOwnProfile()
	return syscall.Exec(args[0], args, nil)
}

func mountEnvironment(sandbox string) error {
	// Relative paths need no escaping in the mount's options.
	if err := errors.Join(os.Chdir(sandbox), syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, "")); err != nil {
		return err
	}
	for _, folder := range []string{prepared.Workspace, prepared.Home} {
		if err := mountOverlay(folder); err != nil {
			return fmt.Errorf("cannot mount an overlay on the %s: %w", folder, err)
		}
	}
	return nil
}

// mountOverlay makes a folder the upper layer over the environment's folder of that name.
func mountOverlay(folder string) error {
	lower, work := prepared.Link+"/"+folder, overlayFolder+"/"+folder
	options, attribute := "userxattr", "user.berth"
	if overlayRenames() {
		options, attribute = "redirect_dir=on", "trusted.berth"
	}
	if overlayRenames() && folder == prepared.Workspace {
		lower += ":" + prepared.Link + "/" + prepared.Nested
	}
	// Without extended attributes the mount would work, but no folder of the environment could be made anew.
	if err := errors.Join(change.RemoveAll(work), os.Mkdir(work, 0o700), syscall.Setxattr(work, attribute, []byte("y"), 0)); err != nil {
		return err
	}
	// Without volatile, the end of each sandbox would wait until the whole disk is written.
	options += fmt.Sprintf(",volatile,index=off,lowerdir=%s,upperdir=%s,workdir=%s", lower, folder, work)
	return syscall.Mount("overlay", folder, "overlay", syscall.MS_NOSUID|syscall.MS_NODEV, options)
}
