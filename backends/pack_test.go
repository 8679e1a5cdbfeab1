package backends_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/pack"
	"github.com/berth/berth/internal/dev/expect"
)

// history is a real repository, and an object folder that gets packs from it.
type history struct {
	*testing.T
	repo, objects string
	hash          change.Hash
	trees         []string
}

// newHistory returns commits that each change a few lines of the one before, as git likes to store in deltas.
func newHistory(t *testing.T, hash change.Hash, commits, lines int) *history {
	h := &history{T: t, repo: t.TempDir(), objects: t.TempDir(), hash: hash}
	expect.NoError(t, os.Mkdir(h.objects+"/pack", 0o755))
	h.git("", "init", "--quiet", "--bare", "--object-format="+string(hash))
	var script strings.Builder
	put := func(mode, path, content string) {
		fmt.Fprintf(&script, "M %s inline %s\ndata %d\n%s\n", mode, path, len(content), content)
	}
	r, text := rand.New(rand.NewPCG(1, 2)), make([]string, lines)
	for i := range commits {
		script.WriteString("commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n")
		for j := range text {
			if i == 0 || j == i*7%lines {
				text[j] = fmt.Sprintf("%016x%016x\n", r.Uint64(), r.Uint64())
			}
		}
		put("100644", "src/deep/text", strings.Join(text, ""))
		put("100755", fmt.Sprint("bin/", i%5), fmt.Sprint("echo ", i))
		put("120000", "link", fmt.Sprint("bin/", i%5))
		put("100644", `"odd \n\377name"`, "")
		fmt.Fprintf(&script, "M 160000 %x module\n", hash.New("commit", 0).Sum(nil))
	}
	h.git(script.String(), "fast-import", "--quiet", "--depth=4095")
	h.trees = strings.Fields(h.git("", "log", "--reverse", "--format=%T", "main"))
	return h
}

func (h *history) git(input string, args ...string) string {
	h.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin = h.repo, []string{"GIT_CONFIG_NOSYSTEM=1"}, strings.NewReader(input)
	output, err := cmd.Output()
	expect.NoError(h.T, err)
	return string(output)
}

// pack returns the path, without its ending, of a new pack with what the revisions have.
func (h *history) pack(revisions string, args ...string) string {
	h.Helper()
	args = append([]string{"pack-objects", "--quiet", "--revs", "--delta-base-offset", "--depth=4095", "--threads=1"}, args...)
	return h.objects + "/pack/pack-" + strings.TrimSpace(h.git(revisions+"\n", append(args, h.objects+"/pack/pack")...))
}

func (h *history) open() *pack.Store {
	h.Helper()
	store, err := pack.Open(h.objects, hex.DecodedLen(len(h.trees[0])))
	expect.NoError(h.T, err)
	return store
}

// read returns a tree's files, each with the name of the content that really came.
func (h *history) read(store *pack.Store, tree string) (files []change.File, err error) {
	return files, store.Files(tree)(func(f change.File, content io.Reader) error {
		data, err := io.ReadAll(content)
		if id, _ := h.hash.Sum(bytes.NewReader(data), int64(len(data))); id != f.ID {
			f.Problem = "its content is that of " + id
		}
		files = append(files, f)
		return err
	})
}

// want returns a tree's files as git lists them.
func (h *history) want(tree string) (files []change.File) {
	modes := map[string]change.Mode{"100644": change.Regular, "100755": change.Executable, "120000": change.Symlink}
	for entry := range strings.SplitSeq(strings.TrimSuffix(h.git("", "ls-tree", "-rz", tree), "\x00"), "\x00") {
		about, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); fields[1] == "blob" {
			files = append(files, change.File{Path: path, Mode: modes[fields[0]], ID: fields[2]})
		}
	}
	return files
}

func (h *history) expectTrees(trees ...string) {
	h.Helper()
	store := h.open()
	defer store.Close()
	for _, tree := range trees {
		got, err := h.read(store, tree)
		expect.NoError(h.T, err)
		expect.Equal(h.T, "the difference from git's tree", difference(got, h.want(tree)), "")
	}
}

func (h *history) longestChain(pack string) (longest int) {
	for line := range strings.Lines(h.git("", "verify-pack", "--stat-only", pack+".idx")) {
		_, _ = fmt.Sscanf(line, "chain length = %d:", &longest) // they come in order, among other lines
	}
	return longest
}

func (h *history) size(path string) int64 {
	info, err := os.Stat(path)
	expect.NoError(h.T, err)
	return info.Size()
}

func TestPacksOfEachHash(t *testing.T) {
	t.Parallel()
	for _, hash := range []change.Hash{change.SHA1, change.SHA256} {
		h := newHistory(t, hash, 12, 8000) // enough for a delta to copy 64 KiB at once
		h.pack("main", "--no-reuse-delta")
		h.expectTrees(h.trees...)
	}
}

func TestPackWithLongDeltaChains(t *testing.T) {
	t.Parallel()
	h := newHistory(t, change.SHA1, 300, 4000) // more in all than the cache of bases holds
	if longest := h.longestChain(h.pack("main", "--no-reuse-delta", "--window=2")); longest < 100 {
		t.Fatalf("git has made no chain longer than %d", longest)
	}
	h.expectTrees(h.trees...)
}

func TestPackWithLongOffsets(t *testing.T) {
	t.Parallel()
	h := newHistory(t, change.SHA1, 12, 100)
	short := h.size(h.pack("main") + ".idx")
	expect.NoError(t, os.RemoveAll(h.objects+"/pack"))
	expect.NoError(t, os.Mkdir(h.objects+"/pack", 0o755))
	expect.Equal(t, "the index has grown", h.size(h.pack("main", "--index-version=2,0x100")+".idx") > short, true)
	h.expectTrees(h.trees...)
}

func TestTreesAcrossSeveralPacks(t *testing.T) {
	t.Parallel()
	h := newHistory(t, change.SHA1, 9, 100)
	first := h.pack("main~6")
	h.pack("main~3\n^main~6")
	h.pack("main\n^main~3")
	expect.NoError(t, os.WriteFile(h.objects+"/pack/pack-0.idx", []byte("no index"), 0o644))
	h.expectTrees(h.trees...)

	expect.NoError(t, os.Remove(first+".pack"))
	store := h.open()
	defer store.Close()
	for _, tree := range []string{h.trees[8], "", "no name"} {
		_, err := h.read(store, tree)
		expect.Contains(t, fmt.Sprint(err), "no pack has the object")
	}
}

func overwrite(t *testing.T, path string, content []byte) {
	t.Helper()
	expect.NoError(t, os.Remove(path)) // git leaves it read-only
	expect.NoError(t, os.WriteFile(path, content, 0o644))
}

// damage changes a file as a disk or a careless program might.
func damage(r *rand.Rand, whole []byte) []byte {
	data, at := slices.Clone(whole), r.IntN(len(whole))
	switch r.IntN(6) {
	case 0:
		return data[:at]
	case 1:
		copy(data[at:], bytes.Repeat([]byte{byte(r.IntN(2) * 0xff)}, 1+r.IntN(40)))
	case 2: // in an index, one object's offset for another's
		copy(data[at&^3:], whole[max(0, at&^3-4*(1+r.IntN(3))):][:4])
	default:
		data[at] ^= 1 << r.IntN(8)
	}
	return data
}

func TestDamagedPackGivesAnErrorOrTheRightFiles(t *testing.T) {
	t.Parallel()
	h, r := newHistory(t, change.SHA1, 6, 10), rand.New(rand.NewPCG(3, 4))
	name, want := h.pack("main", "--no-reuse-delta", "--index-version=2,0x600"), map[string][]change.File{}
	for _, tree := range h.trees {
		want[tree] = h.want(tree)
	}
	for _, path := range []string{name + ".pack", name + ".idx"} {
		whole, err := os.ReadFile(path)
		expect.NoError(t, err)
		refused := 0
		for round := range 2000 {
			overwrite(t, path, damage(r, whole))
			store := h.open()
			for _, tree := range h.trees {
				if got, err := h.read(store, tree); errors.Is(err, change.ErrDamaged) {
					refused++
				} else if diff := difference(got, want[tree]); err != nil || diff != "" {
					t.Fatalf("round %d on the %s file gave the error %v, and %s", round, filepath.Ext(path), err, diff)
				}
			}
			store.Close()
		}
		expect.Equal(t, "some damage was refused", refused > 0, true)
		overwrite(t, path, whole)
	}
}
