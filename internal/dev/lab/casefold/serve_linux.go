package casefold

import (
	"io"
	"os"
	"path"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/hanwen/go-fuse/v2/fuse/nodefs"
	"github.com/hanwen/go-fuse/v2/fuse/pathfs"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// serve mounts a disk on dir, with its files in the new folder storage, until standard input ends.
//
// It uses go-fuse's API of paths, which gives each spelling a node of its own.
// With one node for both, Linux would take a rename from "a" to "A" for done.
func serve(storage, dir string) error {
	if err := os.Mkdir(storage, 0o755); err != nil {
		return err
	}
	syscall.Umask(0) // the kernel has applied the caller's
	d := &disk{FileSystem: pathfs.NewDefaultFileSystem(), folder: storage, storage: pathfs.NewLoopbackFileSystem(storage)}
	// These options let nothing be cached, since a change to one spelling changes all.
	connector := nodefs.NewFileSystemConnector(pathfs.NewPathNodeFs(d, nil).Root(), &nodefs.Options{LookupKnownChildren: true})
	server, err := fuse.NewServer(connector.RawFS(), dir, &fuse.MountOptions{DirectMountStrict: true, AllowOther: true, DisableXAttrs: true})
	if err != nil {
		return err
	}
	go server.Serve()
	if err = server.WaitMount(); err != nil {
		return err
	}
	_, _ = io.WriteString(os.Stdout, mounted)
	_, _ = io.Copy(io.Discard, os.Stdin)
	return syscall.Unmount(dir, syscall.MNT_DETACH)
}

// disk stores each file under its folded name, and remembers the spelling for listings.
type disk struct {
	pathfs.FileSystem // refuses what disk does not implement

	folder    string // where storage keeps the files
	storage   pathfs.FileSystem
	spellings sync.Map // from a slot to a name
}

// A slot is a folded name in a folder. It stays the same when the folder is renamed.
type slot struct {
	folder uint64 // the inode
	name   string
}

func fold(name string) string { return norm.NFD.String(cases.Fold().String(norm.NFD.String(name))) }

func (d *disk) stored(name string) string { return path.Join(d.folder, fold(name)) }

func (d *disk) inode(name string) uint64 {
	attr, status := d.GetAttr(name, nil)
	if !status.Ok() {
		return 0
	}
	return attr.Ino
}

// spell records how the last element of name is listed.
func (d *disk) spell(name string) {
	folder, base := path.Split(name)
	d.spellings.Store(slot{d.inode(folder), fold(base)}, base)
}

// made gives a new entry its spelling and its owner, if status says that there is one.
func (d *disk) made(name string, status fuse.Status, caller *fuse.Context) fuse.Status {
	if !status.Ok() {
		return status
	}
	d.spell(name)
	return d.Chown(name, caller.Uid, caller.Gid, caller)
}

func (d *disk) OpenDir(name string, c *fuse.Context) ([]fuse.DirEntry, fuse.Status) {
	entries, status := d.storage.OpenDir(fold(name), c)
	folder := d.inode(name)
	for i, entry := range entries {
		if spelling, known := d.spellings.Load(slot{folder, entry.Name}); known {
			entries[i].Name = spelling.(string)
		}
	}
	return entries, status
}

// Rename keeps the spelling of a file that it replaces.
func (d *disk) Rename(from, to string, _ *fuse.Context) fuse.Status {
	replaces := fold(from) != fold(to) && d.inode(to) != 0
	err := syscall.Rename(d.stored(from), d.stored(to))
	if err == nil && !replaces {
		d.spell(to)
	}
	return fuse.ToStatus(err)
}

func (d *disk) Create(name string, flags, mode uint32, c *fuse.Context) (nodefs.File, fuse.Status) {
	file, status := d.storage.Create(fold(name), flags, mode, c)
	return file, d.made(name, status, c)
}

func (d *disk) Mkdir(name string, mode uint32, c *fuse.Context) fuse.Status {
	return d.made(name, d.storage.Mkdir(fold(name), mode, c), c)
}

func (d *disk) Mknod(name string, mode, device uint32, c *fuse.Context) fuse.Status {
	return d.made(name, d.storage.Mknod(fold(name), mode, device, c), c)
}

func (d *disk) Symlink(target, name string, c *fuse.Context) fuse.Status {
	return d.made(name, d.storage.Symlink(target, fold(name), c), c)
}

func (d *disk) Link(existing, name string, c *fuse.Context) fuse.Status {
	status := d.storage.Link(fold(existing), fold(name), c)
	if status.Ok() {
		d.spell(name)
	}
	return status
}

func (d *disk) Chown(name string, uid, gid uint32, _ *fuse.Context) fuse.Status {
	return fuse.ToStatus(os.Lchown(d.stored(name), int(int32(uid)), int(int32(gid))))
}

func (d *disk) GetAttr(name string, c *fuse.Context) (*fuse.Attr, fuse.Status) {
	return d.storage.GetAttr(fold(name), c)
}

func (d *disk) Open(name string, flags uint32, c *fuse.Context) (nodefs.File, fuse.Status) {
	return d.storage.Open(fold(name), flags, c)
}

func (d *disk) Readlink(name string, c *fuse.Context) (string, fuse.Status) {
	return d.storage.Readlink(fold(name), c)
}

func (d *disk) Access(name string, mode uint32, c *fuse.Context) fuse.Status {
	return d.storage.Access(fold(name), mode, c)
}

func (d *disk) Chmod(name string, mode uint32, c *fuse.Context) fuse.Status {
	return d.storage.Chmod(fold(name), mode, c)
}

func (d *disk) Truncate(name string, size uint64, c *fuse.Context) fuse.Status {
	return d.storage.Truncate(fold(name), size, c)
}

func (d *disk) Utimens(name string, accessed, modified *time.Time, c *fuse.Context) fuse.Status {
	return d.storage.Utimens(fold(name), accessed, modified, c)
}

func (d *disk) Unlink(name string, c *fuse.Context) fuse.Status {
	return d.storage.Unlink(fold(name), c)
}

func (d *disk) Rmdir(name string, c *fuse.Context) fuse.Status {
	return d.storage.Rmdir(fold(name), c)
}

func (d *disk) StatFs(name string) *fuse.StatfsOut { return d.storage.StatFs(fold(name)) }
