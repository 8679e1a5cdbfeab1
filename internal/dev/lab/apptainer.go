package lab

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Apptainer returns the path of apptainer, or else of singularity.
func Apptainer() (string, error) {
	for _, name := range []string{"apptainer", "singularity"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither apptainer nor singularity is installed")
}

// ApptainerMissing returns why images cannot be made and run here, or nil.
func ApptainerMissing() error {
	_, noProgram := Apptainer()
	_, noBusybox := daemonProgram("busybox")
	return errors.Join(noProgram, noBusybox)
}

// BusyboxFolder makes dir an image like [Busybox], which every user can read.
func BusyboxFolder(dir string) error {
	root := busyboxRoot()
	for _, folder := range []string{"dev/", "proc/", "sys/"} {
		root.add(tar.Header{Name: folder, Mode: 0o755}, nil)
	}
	err := errors.Join(root.err, root.archive.Close(), os.MkdirAll(dir, 0o755))
	if err != nil {
		return err
	}
	// Another process writes the program, so that no child of this one can hold it open.
	return runQuietly(&root.data, nil, "tar", "-x", "-C", dir)
}

// BuildSIF makes an image file of a folder.
func BuildSIF(file, folder string) error {
	program, err := Apptainer()
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp(filepath.Dir(file), "home-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	return runQuietly(nil, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, program, "build", file, folder)
}

func runQuietly(input io.Reader, env []string, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Env = input, env
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
