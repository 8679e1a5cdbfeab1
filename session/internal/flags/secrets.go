package flags

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/worktree"
)

// secretFlags names the files and commit messages that add a secret, and the kind of it. Then it names the files that add a placeholder.
// An earlier flag holds while its content does, since today's variables may no longer name the secret.
func (w Work) secretFlags(out worktree.Outgoing, files contents) ([]store.Flag, error) {
	versions := slices.DeleteFunc(slices.Clone(out.Versions), func(v worktree.Version) bool { return v.Blob == "" || v.Moved })
	suspect, err := w.suspectBlobs(versions, files)
	if err != nil {
		return nil, err
	}
	known := map[string]string{}
	for _, flag := range w.Record.Flags {
		known[flag.Blob] = flag.Kind
	}
	found := map[string]store.Flag{}
	for _, v := range versions { // the result comes before the history
		if _, flagged := found[v.Path]; flagged {
			continue
		}
		kind := known[v.Blob]
		if kind == "" && suspect[v.Blob] {
			before, after, err := files.read(v)
			if err != nil {
				return nil, err
			}
			kind = w.addedSecret(before, after)
		}
		if kind != "" {
			found[v.Path] = store.Flag{Path: v.Path, Reason: secretReason(kind, v.Commit), Blob: v.Blob, Kind: kind}
		}
	}
	for id, message := range out.Messages {
		if matches := w.Secrets.Scan(message).Matches; len(matches) > 0 {
			name := fmt.Sprintf("commit %.12s", id)
			found[name] = store.Flag{Path: name, Reason: fmt.Sprintf("has a secret (%s) in its message; merge --squash leaves it out", matches[0].Kind)}
		}
	}
	for _, v := range versions {
		if _, flagged := found[v.Path]; !flagged && !files.readable[v.Blob] {
			found[v.Path] = store.Flag{Path: v.Path, Reason: "was not searched for secrets, because of its size"}
		}
	}
	secrets := slices.SortedFunc(maps.Values(found), func(a, b store.Flag) int { return strings.Compare(a.Path, b.Path) })
	placeholders, err := w.placeholderFlags(versions, suspect, files)
	return append(secrets, placeholders...), err
}

// placeholderFlags judges the result alone, since a placeholder in an earlier commit does no harm.
func (w Work) placeholderFlags(versions []worktree.Version, suspect map[string]bool, files contents) ([]store.Flag, error) {
	reasons := map[string]string{}
	for _, v := range versions {
		if v.Commit != "" || !suspect[v.Blob] {
			continue
		}
		before, after, err := files.read(v)
		switch {
		case err != nil:
			return nil, err
		case secret.AddsPlaceholder(before, after):
			reasons[v.Path] = "adds a placeholder that stands for a secret; put the real value there, or read it from a variable"
		case w.Secrets.Scan(before).CheckMiscopied(after) != nil:
			reasons[v.Path] = "has a damaged placeholder where it had a secret; put the real value back"
		}
	}
	return sortedFlags(reasons), nil
}

func secretReason(kind, commit string) string {
	if commit == "" {
		return fmt.Sprintf("adds a secret (%s)", kind)
	}
	return fmt.Sprintf("has a secret (%s) in commit %.12s; merge --squash leaves it out", kind, commit)
}

// suspectBlobs finds the blobs that have a secret or a placeholder. It reads each blob once, in one stream.
func (w Work) suspectBlobs(versions []worktree.Version, files contents) (map[string]bool, error) {
	var blobs []string
	suspect := map[string]bool{}
	for _, v := range versions {
		if _, listed := suspect[v.Blob]; !listed && files.readable[v.Blob] {
			blobs, suspect[v.Blob] = append(blobs, v.Blob), false
		}
	}
	return suspect, w.Repo.Objects.ReadStarts(blobs, largestReviewed, func(i int, content string) {
		suspect[blobs[i]] = secret.MayHoldPlaceholder(content) || w.addedSecret("", content) != ""
	})
}

// addedSecret returns the kind of a secret that a file has after a change and did not have before, or nothing.
func (w Work) addedSecret(before, after string) string {
	had := map[string]bool{}
	for _, text := range readings(before) {
		for _, m := range w.Secrets.Scan(text).Matches {
			had[text[m.Start:m.End]] = true
		}
	}
	for _, text := range readings(after) {
		for _, m := range w.Secrets.Scan(text).Matches {
			if !had[text[m.Start:m.End]] {
				return m.Kind
			}
		}
	}
	if original := w.Included.Original(after); original != "" && original != w.Included.Original(before) {
		return "a copy of " + original
	}
	return ""
}

// readings returns a file's bytes, and also its text if that differs, as it does in UTF-16.
func readings(content string) []string {
	return slices.Compact([]string{content, userfile.Decode([]byte(content))})
}
