package agents

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

func findConda() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

var condaPlatforms = map[string]string{
	"linux/amd64": "linux-64", "linux/arm64": "linux-aarch64", "darwin/amd64": "osx-64", "darwin/arm64": "osx-arm64",
}

// condaCreate installs a package of conda-forge's in the new folder prefix.
func condaCreate(ctx context.Context, conda, spec, system, prefix string) error {
	variables := []string{"CONDA_SUBDIR=" + condaPlatforms[system], "CONDA_REGISTER_ENVS=false"}
	if system != runtime.GOOS+"/"+runtime.GOARCH {
		// conda cannot see the other machine's glibc. This is the oldest that Node runs on.
		variables = append(variables, "CONDA_OVERRIDE_GLIBC=2.28")
	}
	err := run(ctx, filepath.Dir(prefix), variables,
		conda, "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", "--override-channels", spec)
	if err != nil {
		return fmt.Errorf("%s cannot install %s for %s: %w", filepath.Base(conda), spec, system, err)
	}
	return nil
}

// addRipgrep gives the bundle bin/rg if conda can install that. The sandbox may have its own, so the bundle can do without.
func (b builder) addRipgrep(ctx context.Context, system string) error {
	conda := findConda()
	if conda == "" {
		return nil
	}
	b.progress.Report("downloading ripgrep", 0, 0)
	prefix := filepath.Join(b.scratch, "ripgrep")
	if condaCreate(ctx, conda, "ripgrep", system, prefix) != nil {
		return ctx.Err()
	}
	_, err := b.addProgram(prefix, "bin/rg")
	return err
}

// addProgram copies a program from prefix, with the libraries there that it loads, and returns the names of those files.
func (b builder) addProgram(prefix, program string) ([]string, error) {
	names := []string{program}
	for i := 0; i < len(names); i++ {
		libraries, err := copyProgram(prefix, b.dir, names[i])
		if err != nil {
			return nil, fmt.Errorf("cannot copy the downloaded %s: %w", names[i], err)
		}
		for _, library := range libraries {
			name := "lib/" + filepath.Base(library)
			// A library that prefix lacks is the system's.
			if _, err := os.Stat(filepath.Join(prefix, name)); err == nil && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// copyProgram copies a program or a library from one folder to another, and returns the libraries that it needs.
func copyProgram(prefix, dir, name string) (libraries []string, err error) {
	content, err := os.ReadFile(filepath.Join(prefix, name))
	if err != nil {
		return nil, err
	}
	program, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if libraries, err = program.ImportedLibraries(); err != nil {
		return nil, err
	}
	forgetPrefix(content, prefix)
	return libraries, writeFile(filepath.Join(dir, name), bytes.NewReader(content), true)
}

// forgetPrefix changes the paths that conda has written into a library, such as that of OpenSSL's settings.
// They lead to a scratch folder, and would make each install differ. A C string keeps its length, by padding.
func forgetPrefix(content []byte, prefix string) {
	const nowhere = "/nowhere" // shorter than any scratch folder
	for {
		start := bytes.Index(content, []byte(prefix))
		if start < 0 {
			return
		}
		text, _, _ := bytes.Cut(content[start:], []byte{0})
		changed := bytes.ReplaceAll(text, []byte(prefix), []byte(nowhere))
		clear(text)
		copy(text, changed)
		content = content[start+len(text):]
	}
}
