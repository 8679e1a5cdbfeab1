package included

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// checkout takes a path, its content, a path, and so on.
func checkout(t *testing.T, files ...string) (dir string, paths []string) {
	dir = t.TempDir()
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join(dir, files[i])
		expect.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		expect.NoError(t, os.WriteFile(name, []byte(files[i+1]), 0o600))
		paths = append(paths, files[i])
	}
	return dir, paths
}

func TestASearchIsBoundedAndSaysWhatItLeftOut(t *testing.T) {
	var many strings.Builder
	for i := range 2 * maxValues {
		fmt.Fprintf(&many, "token: s3cret-%d\n", i)
	}
	dir, paths := checkout(t,
		"a.yaml", many.String(), "huge.json", strings.Repeat(" ", maxFileSize+1), "video.mp4", strings.Repeat(" ", maxFileSize+1),
		"node_modules/x/config.json", `{"password": "an-3xample"}`, "z/.env", "PASSWORD=tr0ub4dor\n")
	expect.NoError(t, os.Symlink("node_modules/x/config.json", dir+"/link.json"))
	found, unsearched := Search(dir, append(paths, "link.json"))
	expect.Equal(t, "values", len(found.Values), maxValues)
	expect.Equal(t, "the first", found.Values[0].Text, "tr0ub4dor")
	expect.Equal(t, "left out", strings.Join(unsearched, " "), "a.yaml huge.json")
	expect.Equal(t, "a copy", found.Original("PASSWORD=tr0ub4dor\r\n"), "z/.env")
	expect.Equal(t, "a package's file", found.Original(`{"password": "an-3xample"}`), "")
}

func TestNamesAreBounded(t *testing.T) {
	paths := []string{"notes.md", "web/.env"}
	for i := range 1000 {
		paths = append(paths, fmt.Sprintf("web/node_modules/%d/index.js", i))
	}
	expect.Equal(t, "names", Names(paths), "web/.env, notes.md, web/node_modules/ (1000 files)")
	for i := range 20 {
		paths = append(paths, fmt.Sprintf("%02d.log", i))
	}
	expect.Contains(t, Names(paths), "web/.env, 00.log,", "08.log and 1012 more")
}

func TestWhatIsKeptIsNotInClear(t *testing.T) {
	folder := Folder{Path: filepath.Join(t.TempDir(), "kept"), Key: func() []byte { return []byte("key") }}
	for _, password := range []string{"tr0ub4dor", "tr0ub4dor", "c0rrect-h0rse"} {
		found, _ := Search(checkout(t, ".env", "PASSWORD="+password))
		expect.NoError(t, folder.Keep(found))
	}
	all, err := folder.Load()
	expect.NoError(t, err)
	expect.Equal(t, "values", len(all.Values), 2)
	expect.Equal(t, "the older file", all.Original("PASSWORD=tr0ub4dor"), ".env")
	names, _ := filepath.Glob(folder.Path + "/*")
	for _, name := range names {
		content, err := os.ReadFile(name)
		expect.NoError(t, err)
		expect.Lacks(t, string(content), "tr0ub4dor", "PASSWORD")
	}
}
