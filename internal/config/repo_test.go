package config

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/config/file"
)

func TestLoadRepo(t *testing.T) {
	for text, want := range map[string]Repo{
		"# nothing yet":      {},
		"setup:\nimage:":     {},
		"env:\nservices: {}": {},
		"env: {PORT: 0800, DEBUG: yes, NONE: , PATH: '$PWD/bin:${PATH}'}": {Env: []string{"PORT=0800", "DEBUG=yes", "NONE=", "PATH=$PWD/bin:${PATH}"}},
		"services:\n  web: {run: serve}\n  db: {run: start, ready: probe}": {
			Services: []Service{{Name: "web", Run: "serve"}, {Name: "db", Run: "start", Ready: "probe"}},
		},
		"setup: npm ci\nverify: [go vet, true, '! grep x']\nimage: golang:1.26": {
			Setup: []string{"npm ci"}, Verify: []string{"go vet", "true", "! grep x"}, Image: "golang:1.26",
		},
		"\ufeffsetup: |\r\n  cd ~\r\n  echo ${HOME}, x\r\n": {Setup: []string{"cd ~\necho ${HOME}, x"}},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "real.yaml"), text)
		symlink(t, "real.yaml", filepath.Join(dir, RepoFile))
		got, err := LoadRepo(dir)
		equal(t, text, []any{got, err}, []any{want, nil})
	}
	got, err := LoadRepo(t.TempDir())
	equal(t, "no file", []any{got, err}, []any{Repo{}, nil})
}

func TestWrongRepoFiles(t *testing.T) {
	for text, want := range map[string]string{
		"setup: a\nterminal: {confine: off}": `:2: a repository cannot set "terminal"`,
		"\"\\e[2J\": a":                      `"\x1b[2J"`,
		"verify: make\u00a0test":             ":1: verify has a no-break space",
		"verfy: a":                           "did you mean verify?",
		"verify: a\nverify: b":               ":2: duplicate key verify",
		"verify:\n  - echo a: b":             ":1: verify",
		"verify: ! grep -q TODO x":           "starts with !",
		"verify: [ -f x ]":                   "starts with ! or [",
		"image: --privileged":                ":1: image",
		"image: [a]":                         ":1: image",
		"env: [A=1]":                         ":1: env is not valid",
		"env:\n  A B: 1":                     `:2: env: "A B" cannot name`,
		"env:\n  A: [1]":                     ":2: env: the value of A",
		"env:\n  A: !secret x":               ":2: env: the value of A",
		"env:\n  A: " + strings.Repeat("x", maxEnvBytes): "64 KiB",
		"service: {}":                           "did you mean services?",
		"services: [db]":                        ":1: services is not valid",
		"services:\n  db: start":                ":2: the service db has no run",
		"services:\n  ../db: {run: a}":          `:2: "../db" cannot name a service`,
		"services:\n  db: {image: a}":           `:2: a service cannot set "image"`,
		"services:\n  db:\n    ready: [ -f x ]": ":3: services.db.ready",
		"- a":                                   "key: value",
		aliasBomb():                             "aliases",
		strings.Repeat("#", file.MaxSize+1):     "1 MiB",
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, RepoFile), text)
		_, err := LoadRepo(dir)
		wantError(t, err, filepath.Join(dir, RepoFile), want)
	}
}

func TestRepoFileMustBeRegular(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.yaml")
	write(t, outside, "setup: a")
	for name, create := range map[string]func(string) error{
		"pipe":   func(file string) error { return syscall.Mkfifo(file, 0o600) },
		"folder": func(file string) error { return os.Mkdir(file, 0o700) },
		"link":   func(file string) error { return os.Symlink(outside, file) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := create(filepath.Join(dir, RepoFile)); err != nil {
				t.Fatal(err)
			}
			_, err := LoadRepo(dir)
			wantError(t, err, RepoFile, "not a regular file")
		})
	}
}
