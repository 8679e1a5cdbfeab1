package transfer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/convert"
)

// lfsContentID finds in a pointer the id of the content that it stands for.
var lfsContentID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\Aversion \S+\n.*oid sha256:([0-9a-f]{64})\n`)
})

// lfsStoreOf returns the folder in which git-lfs looks for the content that goes with an object folder.
func lfsStoreOf(objects string) string { return filepath.Join(objects, "../lfs/objects") }

func lfsFile(store, id string) string { return filepath.Join(store, id[:2], id[2:4], id) }

// lfsStores returns the repository's folders of LFS content.
func lfsStores(repo *git.Repo) (stores []string) {
	for _, dir := range repo.ObjectDirs() {
		if _, err := os.Stat(lfsStoreOf(dir)); err == nil {
			stores = append(stores, lfsStoreOf(dir))
		}
	}
	return stores
}

// lfsContent returns the ids of the content that the pointers among the listed objects stand for.
func (p *packer) lfsContent(ctx context.Context) ([]string, error) {
	list, err := os.Open(p.listFile())
	if err != nil {
		return nil, err
	}
	defer list.Close()
	sizes, err := os.Create(filepath.Join(p.dir, "sizes"))
	if err != nil {
		return nil, err
	}
	defer sizes.Close()
	g := p.repo.Git
	g.Stdin = list
	if err := g.Stream(ctx, sizes, "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectsize) %(objectname) %(rest)"); err != nil {
		return nil, err
	}
	if _, err := sizes.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	var small []string
	lines := bufio.NewScanner(sizes)
	for lines.Scan() {
		if fields := strings.Fields(lines.Text()); len(fields) >= 3 && fields[0] == "blob" {
			if size, _ := strconv.Atoi(fields[1]); size <= lfsPointerSize {
				small = append(small, fields[2])
			}
		}
	}
	ids, err := lfsContentOf(p.repo.Objects, small)
	return ids, errors.Join(lines.Err(), err)
}

// lfsContentOf returns the ids of the content that the pointers among some blobs stand for.
func lfsContentOf(objects *git.Objects, blobs []string) (ids []string, err error) {
	err = objects.ReadStarts(blobs, lfsPointerSize, func(_ int, text string) {
		if match := lfsContentID().FindStringSubmatch(text); match != nil {
			ids = append(ids, match[1])
		}
	})
	return ids, err
}

// provideLFS links the LFS content of a sandbox's history beside its packs, as far as the repository
// has it. The rest of the repository's may be that of a stash, or of another session. From
// another disk, only the content of the base's files is copied.
func (o *Outbound) provideLFS(packDir string, have noteSet) error {
	stores := lfsStores(o.Repo)
	if len(stores) == 0 {
		return nil
	}
	var pointers []string
	for _, file := range o.Extras.StandIns {
		pointers = append(pointers, file.Blob)
	}
	inBase, err := lfsContentOf(o.Repo.Objects, pointers)
	if err != nil {
		return err
	}
	slices.Sort(inBase)
	for _, n := range have {
		for _, id := range n.lfs {
			_, mayCopy := slices.BinarySearch(inBase, id)
			for _, store := range stores {
				if err := linkOrCopy(lfsFile(store, id), lfsFile(lfsStoreOf(packDir), id), mayCopy); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// linkOrCopy does nothing if the source is missing, or the target is there.
func linkOrCopy(source, target string, mayCopy bool) error {
	if _, err := os.Stat(source); err != nil {
		return nil //nolint:nilerr // the user has not fetched it
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := os.Link(source, target); err == nil || !mayCopy || errors.Is(err, fs.ErrExist) {
		return nil // git-lfs leaves a pointer where it lacks the content
	}
	return convert.ReadFrom("", source, func(content *os.File, _ int64) error {
		file, err := os.Create(target + ".new")
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		return os.Rename(file.Name(), target)
	})
}

const lfsPointerSize = 1024
