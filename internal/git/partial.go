package git

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// IsPartial reports whether the repository is a partial clone, which downloads an object when that is first read.
func (r *Repo) IsPartial() bool {
	for key := range r.Config() {
		if strings.HasSuffix(key, ".promisor") || key == "extensions.partialclone" {
			return true
		}
	}
	return false
}

// NotDownloaded returns those of some blobs that a partial clone lacks. It downloads nothing, and passes over empty ids.
func (o *Objects) NotDownloaded(blobs []string) (map[string]bool, error) {
	absent := map[string]bool{}
	if len(blobs) == 0 || !o.partial() {
		return absent, nil
	}
	for _, id := range blobs {
		if id != "" && !o.own.has(id) {
			absent[id] = true
		}
	}
	if len(absent) == 0 {
		return absent, nil
	}
	input := strings.Join(slices.Collect(maps.Keys(absent)), "\n") + "\n"
	present, err := o.git.WithInput(input).Output(context.Background(),
		"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
	for id := range strings.FieldsSeq(present) {
		delete(absent, id)
	}
	return absent, err
}

// Downloaded returns files without those whose content a partial clone lacks.
func (o *Objects) Downloaded(files Files) (Files, error) {
	absent, err := o.NotDownloaded(blobsOf(files))
	return files.Filter(func(_ string, i Entry) bool { return !absent[i.ID] }), err
}

// notDownloadedBeyond returns the blobs that a partial clone lacks, of those that a tree has beyond the tree like.
func (o *Objects) notDownloadedBeyond(tree, like string) (map[string]bool, error) {
	if tree == like || !o.partial() {
		return nil, nil
	}
	changes, err := o.Diff(like, tree)
	if err != nil {
		return nil, err
	}
	return o.NotDownloaded(blobsOf(changes))
}

func blobsOf(files Files) (blobs []string) {
	for path, i := range files {
		if i.File(path).Exists() {
			blobs = append(blobs, i.ID)
		}
	}
	return blobs
}

// withoutHiddenDownloads returns files without those that are outside a sparse checkout's cone, and would have to be downloaded.
func (r *Repo) withoutHiddenDownloads(files Files) (Files, error) {
	cone := r.Cone()
	if cone == nil {
		return files, nil
	}
	absent, err := r.Objects.NotDownloaded(blobsOf(files.Filter(func(path string, _ Entry) bool { return !cone.Has(path) })))
	return files.Filter(func(path string, i Entry) bool { return !absent[i.ID] || cone.Has(path) }), err
}

// wouldDownloadHidden is withoutHiddenDownloads for one file.
func (r *Repo) wouldDownloadHidden(path string, file Entry) bool {
	kept, _ := r.withoutHiddenDownloads(Files{path: file}) // a file that git cannot look for is left alone
	return len(kept) == 0
}

// comparing returns git for a diff of trees. In a sparse, partial clone it has no
// index, from which a newer git would download the attribute files outside the cone.
func (r *Repo) comparing() Runner {
	if r.Cone() == nil || !r.IsPartial() {
		return r.Git
	}
	return r.Git.WithEnv("GIT_INDEX_FILE=" + filepath.Join(r.GitDir, "berth-no-index"))
}
