package prepared

import (
	"os"
	"runtime"
	"syscall"
)

// sysSyncfs has the numbers of a call that package syscall does not name.
var sysSyncfs = map[string]uintptr{"linux/amd64": 306, "linux/arm64": 267}

// SyncDisk waits until the file system of a folder is written. Where it cannot name that one, it waits for all.
func SyncDisk(dir string) {
	number, known := sysSyncfs[runtime.GOOS+"/"+runtime.GOARCH]
	folder, err := os.Open(dir)
	if err != nil {
		return // moving the folder reports it
	}
	defer folder.Close()
	if !known {
		syscall.Sync() //nolint:errcheck,nolintlint // only some systems return an error
		return
	}
	_, _, _ = syscall.Syscall(number, folder.Fd(), 0, 0) // it may report another program's failed write
}
