package flags

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/included"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/worktree"
)

// secretFlags names the files and commit messages that add a secret, and the kind of it.
// An earlier flag holds while its content does, since today's variables may no longer name the secret.
func secretFlags(out worktree.Outgoing, files contents, finder secretFinder, earlier []store.Flag) ([]store.Flag, error) {
	versions := slices.DeleteFunc(slices.Clone(out.Versions), func(v worktree.Version) bool { return v.Blob == "" || v.Moved })
	suspect, err := blobsWithSecrets(versions, files, finder)
	if err != nil {
		return nil, err
	}
	known := map[string]string{}
	for _, flag := range earlier {
		known[flag.Blob] = flag.Kind
	}
	found := map[string]store.Flag{}
	for _, v := range versions { // the result comes before the history
		if _, flagged := found[v.Path]; flagged {
			continue
		}
		kind := known[v.Blob]
		if kind == "" && suspect[v.Blob] {
			if kind, err = addedSecret(v, files, finder); err != nil {
				return nil, err
			}
		}
		if kind != "" {
			found[v.Path] = store.Flag{Path: v.Path, Reason: secretReason(kind, v.Commit), Blob: v.Blob, Kind: kind}
		}
	}
	for id, message := range out.Messages {
		if matches := finder.masker.Scan(message).Matches; len(matches) > 0 {
			name := fmt.Sprintf("commit %.12s", id)
			found[name] = store.Flag{Path: name, Reason: fmt.Sprintf("has a secret (%s) in its message; merge --squash leaves it out", matches[0].Kind)}
		}
	}
	for _, v := range versions {
		if _, flagged := found[v.Path]; !flagged && !files.readable[v.Blob] {
			found[v.Path] = store.Flag{Path: v.Path, Reason: "was not searched for secrets, because of its size"}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b store.Flag) int { return strings.Compare(a.Path, b.Path) }), nil
}

func secretReason(kind, commit string) string {
	if commit == "" {
		return fmt.Sprintf("adds a secret (%s)", kind)
	}
	return fmt.Sprintf("has a secret (%s) in commit %.12s; merge --squash leaves it out", kind, commit)
}

// blobsWithSecrets reads each blob once, in one stream.
func blobsWithSecrets(versions []worktree.Version, files contents, finder secretFinder) (map[string]bool, error) {
	var blobs []string
	suspect := map[string]bool{}
	for _, v := range versions {
		if _, listed := suspect[v.Blob]; !listed && files.readable[v.Blob] {
			blobs, suspect[v.Blob] = append(blobs, v.Blob), false
		}
	}
	return suspect, files.repo.ReadBlobs(blobs, func(i int, content string) { suspect[blobs[i]] = finder.added("", content) != "" })
}

// addedSecret returns the kind of a secret that the file did not have at the base, or nothing.
func addedSecret(v worktree.Version, files contents, finder secretFinder) (string, error) {
	before, err := files.read(v.Before)
	if err != nil {
		return "", err
	}
	after, err := files.read(v.Blob)
	return finder.added(before, after), err
}

// A secretFinder knows secrets, and the ignored files that the sandbox was given.
type secretFinder struct {
	masker *secret.Masker
	copied included.Found
}

// added returns the kind of a secret that a file has after a change and did not have before, or nothing.
func (f secretFinder) added(before, after string) string {
	had := map[string]bool{}
	for _, text := range readings(before) {
		for _, m := range f.masker.Scan(text).Matches {
			had[text[m.Start:m.End]] = true
		}
	}
	for _, text := range readings(after) {
		for _, m := range f.masker.Scan(text).Matches {
			if !had[text[m.Start:m.End]] {
				return m.Kind
			}
		}
	}
	if original := f.copied.Original(after); original != "" && original != f.copied.Original(before) {
		return "a copy of " + original
	}
	return ""
}

// readings returns a file's bytes, and also its text if that differs, as it does in UTF-16.
func readings(content string) []string {
	return slices.Compact([]string{content, userfile.Decode([]byte(content))})
}
