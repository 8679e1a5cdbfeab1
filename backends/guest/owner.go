package guest

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/backends/internal/wire"
)

// trustWorkspace returns the commands' variables with the workspace among git's
// safe directories, if the sandbox lies on a disk that gives all files one owner.
// Git would otherwise refuse the git directory that was made for it.
func trustWorkspace(options wire.Start) []string {
	if options.GitDir == "" || !disowns(options.State) {
		return options.Env
	}
	count, _ := strconv.Atoi(envvar.Get(options.Env, "GIT_CONFIG_COUNT")) // mostly there is none
	workspace, err := filepath.EvalSymlinks(options.Workspace)
	if err != nil {
		workspace = options.Workspace
	}
	number := strconv.Itoa(count)
	return override(options.Env, []string{
		"GIT_CONFIG_COUNT=" + strconv.Itoa(count+1),
		"GIT_CONFIG_KEY_" + number + "=safe.directory",
		"GIT_CONFIG_VALUE_" + number + "=" + workspace,
	})
}

// disowns reports whether a file that this process makes in dir belongs to another user.
func disowns(dir string) bool {
	file, err := os.CreateTemp(dir, "owner-")
	if err != nil {
		return false
	}
	defer os.Remove(file.Name())
	defer file.Close()
	var stat syscall.Stat_t
	return syscall.Fstat(int(file.Fd()), &stat) == nil && int(stat.Uid) != os.Geteuid()
}
