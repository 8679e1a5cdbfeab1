package lab

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/docker/docker/api/types/image"
)

const (
	// Busybox is in every engine. It has busybox, /tmp, and the user BusyboxUser. It runs as root.
	Busybox = "lab-busybox"
	// BusyboxUser has the ids 1234:1234, and owns /home/tester.
	BusyboxUser = "tester"
	// Debian is the base of the default image, in an engine that withdocker started.
	Debian = "lab-debian"
)

// Has reports whether the engine holds an image.
func (d *Docker) Has(name string) bool {
	_, err := d.Client.ImageInspect(context.Background(), name)
	return err == nil
}

// Derive makes an image with the files of Busybox. Each change is a line of a
// Dockerfile: CMD, ENTRYPOINT, ENV, EXPOSE, LABEL, USER, VOLUME or WORKDIR.
func (d *Docker) Derive(name string, changes ...string) error {
	return d.importRoot(name, busyboxRoot(), changes...)
}

// WithScript makes an image like Busybox that also has a shell script in /bin.
func (d *Docker) WithScript(name, program, script string) error {
	root := busyboxRoot()
	root.add(tar.Header{Name: "bin/" + program, Mode: 0o755}, []byte("#!/bin/sh\n"+script+"\n"))
	return d.importRoot(name, root)
}

// MuslMissing returns why Musl cannot make its image here, or nil.
func MuslMissing() error {
	_, _, err := muslFiles()
	return err
}

// Musl makes an image with musl's loader and, as /bin/sh, an mksh that is
// linked with musl. It has no other program, and no /etc/passwd.
func (d *Docker) Musl(name string) error {
	loader, shell, err := muslFiles()
	if err != nil {
		return err
	}
	root := newImageRoot("bin", "lib")
	root.copy("lib/"+filepath.Base(loader), loader)
	root.copy("bin/sh", shell)
	return d.importRoot(name, root)
}

func muslFiles() (loader, shell string, err error) {
	loaders, _ := filepath.Glob("/lib/ld-musl-*.so.1") // the patterns are well formed
	shells, _ := filepath.Glob("/usr/lib/*-linux-musl/bin/mksh")
	if len(loaders) == 0 || len(shells) == 0 {
		return "", "", errors.New("the packages musl and mksh are not installed")
	}
	return loaders[0], shells[0], nil
}

// Import makes an image from a tar archive of a root folder.
func (d *Docker) Import(name string, root io.Reader, changes ...string) error {
	source := image.ImportSource{Source: root, SourceName: "-"}
	if err := dockerOutcome(d.Client.ImageImport(context.Background(), source, name, image.ImportOptions{Changes: changes})); err != nil {
		return fmt.Errorf("cannot make the image %s: %w", name, err)
	}
	return nil
}

func (d *Docker) importRoot(name string, root *imageRoot, changes ...string) error {
	if err := errors.Join(root.err, root.archive.Close()); err != nil {
		return err
	}
	return d.Import(name, &root.data, changes...)
}

// dockerOutcome reads a stream of progress to its end, and returns the error in it.
func dockerOutcome(body io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var event struct{ ErrorDetail struct{ Message string } }
		switch err := decoder.Decode(&event); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case event.ErrorDetail.Message != "":
			return errors.New(event.ErrorDetail.Message)
		}
	}
}

func busyboxRoot() *imageRoot {
	root := newImageRoot("bin", "etc", "home", "root")
	busybox, missing := daemonProgram("busybox")
	applets, err := exec.Command(busybox, "--list").Output()
	root.err = errors.Join(root.err, cmp.Or(missing, err))
	root.add(tar.Header{Name: "home/tester/", Mode: 0o755, Uid: 1234, Gid: 1234}, nil)
	root.add(tar.Header{Name: "etc/passwd", Mode: 0o644}, []byte("root:x:0:0::/root:/bin/sh\ntester:x:1234:1234::/home/tester:/bin/sh\n"))
	root.add(tar.Header{Name: "etc/group", Mode: 0o644}, []byte("root:x:0:\ntester:x:1234:\n"))
	root.copy("bin/busybox", busybox)
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			root.add(tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox", Mode: 0o777}, nil)
		}
	}
	return root
}

// imageRoot is a tar archive in the making, which keeps its errors for the end.
type imageRoot struct {
	data    bytes.Buffer
	archive *tar.Writer
	err     error
}

func newImageRoot(folders ...string) *imageRoot {
	r := &imageRoot{}
	r.archive = tar.NewWriter(&r.data)
	r.add(tar.Header{Name: "tmp/", Mode: 0o1777}, nil)
	for _, folder := range folders {
		r.add(tar.Header{Name: folder + "/", Mode: 0o755}, nil)
	}
	return r
}

func (r *imageRoot) add(header tar.Header, content []byte) {
	header.Size = int64(len(content))
	r.err = errors.Join(r.err, r.archive.WriteHeader(&header))
	_, err := r.archive.Write(content)
	r.err = errors.Join(r.err, err)
}

func (r *imageRoot) copy(name, program string) {
	content, err := os.ReadFile(program)
	r.err = errors.Join(r.err, err)
	r.add(tar.Header{Name: name, Mode: 0o755}, content)
}
