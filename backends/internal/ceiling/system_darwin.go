package ceiling

import (
	"encoding/binary"
	"os"
	"syscall"
)

func physicalMemory() (int64, error) {
	// Sysctl takes the value for text, and drops its last byte if that is zero.
	value, err := syscall.Sysctl("hw.memsize")
	var number [8]byte
	copy(number[:], value)
	return int64(binary.LittleEndian.Uint64(number[:])), err
}

func blockSize(fs *syscall.Statfs_t) int64 { return int64(fs.Bsize) }

// macOS has no tmpfs, namespaces or cgroups.

func inMemory(string) bool                     { return false }
func limitOwnUser(int) bool                    { return false }
func removeSegment(int64)                      {}
func cloneInto(*syscall.SysProcAttr, *os.File) {}
