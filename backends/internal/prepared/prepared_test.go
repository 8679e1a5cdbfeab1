package prepared_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/prepared"
	"github.com/berth/berth/internal/dev/expect"
)

// made returns a new folder in which a shell line has run.
func made(t *testing.T, line string) string {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() { _ = change.RemoveAll(dir) })
	run(t, dir, line)
	return dir
}

func run(t *testing.T, dir, line string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func TestStripSetsApartWhatLiesBesideTrackedFiles(t *testing.T) {
	const files = "mkdir -p .git deps app/deps app/out docs sub/.git; touch .git/a deps/a app/deps/a app/out/a app/main docs/a sub/a sub/.git/a .env"
	tracked := []string{"app/main", "docs/a", "sub/a", ".env"}
	for want, only := range map[string][]string{
		"./.berth-tmp-nested/app/deps/a ./.berth-tmp-nested/app/out/a ./deps/a": {"app", "deps"},
		"./.berth-tmp-nested/app/deps/a":                                        {"app/deps"},
		"":                                                                      {},
	} {
		dir := made(t, files)
		expect.NoError(t, prepared.Strip(dir, tracked, func() error {
			removed, err := prepared.KeepOnly(dir, only)
			expect.Equal(t, "something else was there", removed, len(only) < 2)
			return err
		}))
		expect.Equal(t, "the files", run(t, dir, "find . -type f | LC_ALL=C sort"), want)
	}
}

func TestALinkInAFoldersPlaceIsNotKept(t *testing.T) {
	_, err := prepared.Gather(made(t, "mkdir workspace home; ln -s / workspace/"+prepared.NestedInWorkspace))
	if err == nil {
		t.Error("a link to the machine's files has become a part of an environment")
	}
}

func TestCopyKeepsModesTimesAndLinks(t *testing.T) {
	from := made(t, "mkdir -p a/closed; echo text > a/closed/file; touch -t 200101010000 a/closed/file; chmod 4555 a/closed/file; chmod 555 a/closed; ln -s /etc a/link; mkfifo pipe")
	to := made(t, "true")
	expect.NoError(t, prepared.Copy(from, to))
	expect.Equal(t, "the copy", run(t, to, "ls; readlink a/link; cat a/closed/file"), "a /etc text")
	for name, want := range map[string]string{"a/closed": "dr-xr-xr-x", "a/closed/file": "-r-xr-xr-x"} {
		info, err := os.Stat(filepath.Join(to, name))
		expect.NoError(t, err)
		expect.Equal(t, "the mode", info.Mode().String(), want)
		expect.Equal(t, "the year is the original's", info.ModTime().Year() == 2001, !info.IsDir())
	}
}

func TestAnEnvironmentLastsAsLongAsASandboxHasIt(t *testing.T) {
	dir := made(t, "mkdir old new sandbox; touch old/old new/new")
	store := prepared.Store(filepath.Join(dir, "store"))
	prune := func(wanted ...string) string {
		left, err := store.Prune(wanted)
		expect.NoError(t, err)
		return strings.Join(left, " ")
	}
	expect.NoError(t, store.Add("0a", filepath.Join(dir, "old")))
	_, err := store.Take("0a", filepath.Join(dir, "sandbox"))
	expect.NoError(t, err)
	expect.NoError(t, store.Add("0a", filepath.Join(dir, "new")))
	expect.Equal(t, "what is wanted", prune("0a"), "0a")
	expect.Equal(t, "what is in use", prune(), "0a")
	expect.Equal(t, "what a new sandbox can have", len(store.Keys()), 0)
	expect.Equal(t, "the sandbox's environment", run(t, dir, "ls sandbox/environment/old; rm -r sandbox"), "sandbox/environment/old")
	expect.Equal(t, "what is left", prune(), "")
	expect.Equal(t, "the folders", run(t, dir, "ls"), "")
}
