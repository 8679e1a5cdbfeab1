package agents

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/hint"
)

func (w *world) install(name string) Result {
	w.Helper()
	result, err := w.store.Install(w.Context(), name, DefaultSystem, nil)
	expect.NoError(w, err)
	return result
}

// refused expects an install to fail with these words, and to leave nothing.
func (w *world) refused(words ...string) {
	w.Helper()
	_, err := w.store.Install(w.Context(), "one", DefaultSystem, nil)
	expect.Contains(w, fmt.Sprint(err), words...)
	expect.Equal(w, "it has a hint", hint.Has(err), true)
	expect.Equal(w, "what is left", w.entries(), 0)
}

func (w *world) entries() int {
	entries, _ := os.ReadDir(w.store.Dir)
	return len(entries)
}

// notFound expects Find to fail with these words, and with the command to install as its hint.
func (w *world) notFound(words string) {
	w.Helper()
	_, err := w.store.Find("one", DefaultSystem)
	expect.Contains(w, fmt.Sprint(err), words)
	expect.Equal(w, "the hint", fmt.Sprint(hint.All(err)), "[berth agent install one]")
}

func output(t *testing.T, args ...string) string {
	t.Helper()
	said, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	expect.NoError(t, err)
	return strings.TrimSpace(string(said))
}

func TestPinsMatchTheCatalogue(t *testing.T) {
	for _, a := range catalogue {
		expect.Lacks(t, a.pins, "://", "musl", "darwin")
		for _, system := range systems {
			var natives []string
			for _, p := range a.packages(system) {
				expect.Contains(t, p.integrity, "sha512-")
				if strings.Contains(p.spec, "linux") {
					natives = append(natives, p.spec)
				}
			}
			expect.Equal(t, fmt.Sprint("the number of ", natives), len(natives), 1)
			expect.Contains(t, natives[0], "@"+a.version, strings.Replace(filepath.Base(system), "amd64", "x64", 1))
		}
	}
}

func TestAnInstallIsOnePlainFolderThatCanMove(t *testing.T) {
	node, _ := exec.LookPath("node")
	w := newWorld(t)
	defer syscall.Umask(syscall.Umask(0o077))
	w.notFound("one is not installed")
	first := w.install("one")
	expect.Equal(t, "changed", first.Changed, true)

	var names []string
	expect.NoError(t, fs.WalkDir(os.DirFS(first.Path), ".", func(name string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		expect.Equal(t, name+" is open to all, and no link", info.Mode()&(fs.ModeSymlink|0o066), 0o044)
		if !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	expect.Equal(t, "the files", strings.Join(names, " "),
		"berth-agent.json bin/acp.js bin/node bin/one node_modules/one-acp/index.js node_modules/one-acp/package.json")
	_, err := os.Stat(os.Getenv("HOME") + "/ran")
	expect.Equal(t, "no script has run", os.IsNotExist(err), true)

	second := w.install("two")
	expect.Equal(t, "downloads of Node", w.asked(".tar.gz"), 1)
	ours, _ := os.Stat(first.Path + "/bin/node")
	theirs, _ := os.Stat(second.Path + "/bin/node")
	expect.Equal(t, "Node is stored once", os.SameFile(ours, theirs), true)

	elsewhere := t.TempDir()
	expect.NoError(t, os.CopyFS(elsewhere+"/copy", os.DirFS(w.store.Dir)))
	expect.NoError(t, os.RemoveAll(w.store.Dir))
	expect.NoError(t, os.Symlink(elsewhere+"/copy", w.store.Dir))
	before := w.asked("")
	expect.Equal(t, "changed", w.install("one").Changed, false)
	expect.Equal(t, "requests", w.asked(""), before)
	bundle, err := w.store.Find("one", DefaultSystem)
	expect.NoError(t, err)
	expect.Equal(t, "the program", output(t, bundle.Dir+"/bin/one"), "1.0.0 "+DefaultSystem)
	expect.Equal(t, "the adapter", output(t, node, bundle.Dir+"/bin/acp.js"), "adapter")
}

func TestInstallsAtTheSameTimeAndAfterAKill(t *testing.T) {
	w := newWorld(t)
	expect.NoError(t, os.MkdirAll(filepath.Join(w.store.Dir, scratchPrefix+"killed", "bundle", "bin"), 0o755))
	w.notFound("not installed")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := w.store.Install(ctx, "one", DefaultSystem, func(what string, _, _ int64) {
		if what == "downloading one" {
			interrupt()
		}
	})
	expect.Contains(t, fmt.Sprint(err), "canceled")
	expect.Equal(t, "what is left", w.entries(), 0)

	var installs sync.WaitGroup
	for range 3 {
		installs.Go(func() {
			if _, err := w.store.Install(t.Context(), "one", DefaultSystem, nil); err != nil {
				t.Error(err)
			}
		})
	}
	installs.Wait()
	expect.Equal(t, "folders", w.entries(), 1)
	expect.Equal(t, "downloads of the adapter", w.asked("/one-acp/-/"), 1)
}

func TestDamageAndOtherVersionsAreMended(t *testing.T) {
	w := newWorld(t)
	dir := w.install("one").Path
	expect.NoError(t, os.Chmod(dir+"/bin/one", 0o644))
	w.notFound("bin/one is not executable")
	expect.NoError(t, os.Truncate(dir+"/bin/node", 10))
	w.notFound("bin/node has been changed")
	expect.NoError(t, os.Remove(dir+"/bin/acp.js"))
	w.notFound("bin/acp.js is missing")
	w.write(dir+"/"+manifestName, "{}")
	w.notFound("is damaged")
	expect.Equal(t, "the folder of the same content", w.install("one").Path, dir)

	catalogue[0] = w.publishAgent("one", "2.0.0")
	t.Setenv("npm_config_prefer_online", "true")
	w.notFound("the installed one 1.0.0 is not the build of 2.0.0")
	expect.Equal(t, "the program", output(t, w.install("one").Path+"/bin/one"), "2.0.0 "+DefaultSystem)
	expect.Equal(t, "folders", w.entries(), 1)
}

func TestRemoveSparesABundleInUse(t *testing.T) {
	w := newWorld(t)
	for _, system := range systems {
		result, err := w.store.Install(t.Context(), "one", system, nil)
		expect.NoError(t, err)
		expect.Equal(t, "the program", output(t, result.Path+"/bin/one"), "1.0.0 "+system)
	}
	bundle, err := w.store.Find("one", systems[1])
	expect.NoError(t, err)
	var session backends.Bundles
	expect.NoError(t, session.Add(bundle))
	_, err = w.store.Remove(t.Context(), "one", systems)
	expect.Contains(t, fmt.Sprint(err), "a running session uses it")
	expect.Equal(t, "folders", w.entries(), 2)

	session.Close()
	removed, err := w.store.Remove(t.Context(), "one", systems)
	expect.NoError(t, err)
	expect.Equal(t, "removed", len(removed), 2)
	expect.Equal(t, "what is left", w.entries(), 0)
}

func TestInstallWithoutNpm(t *testing.T) {
	w := newWorld(t)
	expect.NoError(t, os.Remove(w.bin+"/npm"))
	expect.Equal(t, "the program", output(t, w.install("one").Path+"/bin/one"), "1.0.0 "+DefaultSystem)
	expect.Equal(t, "downloads of Node", w.asked(".tar.gz"), 1)
}

func TestBadDownloadsAreRefused(t *testing.T) {
	t.Run("a package that is not the pinned one", func(t *testing.T) {
		w := newWorld(t)
		w.publish("one-acp", "1.0.0", "index.js", "other")
		w.refused("one-acp@1.0.0 is not the package that Berth has pinned")
	})
	t.Run("a package that the registry lacks", func(t *testing.T) {
		w := newWorld(t)
		catalogue[0].pins += "node_modules/absent absent@1.0.0 sha512-\n"
		w.refused("npm cannot download one", "404")
	})
	t.Run("a changed Node", func(t *testing.T) {
		w := newWorld(t)
		for _, cpu := range []string{"x64", "arm64"} {
			w.serve("/node/"+nodeRelease+"/node-"+nodeRelease+"-linux-"+cpu+".tar.gz", w.pack("bin/node", "other"))
		}
		w.refused("does not match its hash")
	})
	t.Run("a mirror that stalls", func(t *testing.T) {
		w := newWorld(t)
		silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		defer silent.Close()
		defer func(limit time.Duration) { stallLimit = limit }(stallLimit)
		stallLimit = 50 * time.Millisecond
		t.Setenv(mirrorVariable, silent.URL)
		w.refused("sent nothing")
	})
}

// The conda here is a script, since a real one would need a channel. CI's own install runs the real micromamba.
func TestOnlyWhatAProgramLoadsIsTakenFromConda(t *testing.T) {
	path := os.Getenv("PATH")
	w := newWorld(t)
	catalogue[0].ripgrep = true
	w.write(w.bin+"/micromamba", "#!/bin/sh\necho no such package >&2; exit 1")
	t.Setenv(mirrorVariable, "")
	w.refused("no such package", mirrorVariable+"=")

	w.write(w.bin+"/micromamba", "#!/bin/sh\nPATH='"+path+`'; echo "$5 $6 $7 $8" >>"$HOME/asked"; mkdir -p "$4/bin" "$4/lib"; cd "$4"
cp /bin/sh bin/node; cp /bin/sh bin/rg; cp /bin/sh lib/unused.so; cp /bin/sh lib/libc.so.6; printf '%s/ssl\0' "$4" >>lib/libc.so.6`)
	dir := w.install("one").Path
	asked, _ := os.ReadFile(os.Getenv("HOME") + "/asked")
	expect.Equal(t, "what conda was asked", string(asked), "--channel conda-forge --override-channels nodejs=22\n--channel conda-forge --override-channels ripgrep\n")
	expect.Equal(t, "rg", output(t, dir+"/bin/rg", "-c", "echo runs"), "runs")
	libraries, _ := filepath.Glob(dir + "/lib/*")
	expect.Equal(t, "the libraries", fmt.Sprint(libraries), "["+dir+"/lib/libc.so.6]")
	library, _ := os.ReadFile(libraries[0])
	expect.Equal(t, "it names the scratch folder", bytes.Contains(library, []byte(scratchPrefix)), false)
	expect.Equal(t, "it names another folder", bytes.Contains(library, []byte("/nowhere/ssl\x00")), true)
}
