package session

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/worktree"
)

// secretFlags names the files and commit messages that add a secret, and the kind of it.
// An earlier flag holds while its content does, since today's variables may no longer name the secret.
func secretFlags(out worktree.Outgoing, files contents, masker *secret.Masker, earlier []store.Flag) ([]store.Flag, error) {
	versions := slices.DeleteFunc(slices.Clone(out.Versions), func(v worktree.Version) bool { return v.Blob == "" || v.Moved })
	suspect, err := blobsWithSecrets(versions, files, masker)
	if err != nil {
		return nil, err
	}
	reasons, found, known := map[string]string{}, map[string]store.Flag{}, map[string]string{}
	for _, flag := range earlier {
		known[flag.Blob] = flag.Kind
	}
	for _, v := range versions { // the result comes before the history
		kind := known[v.Blob]
		if kind == "" && suspect[v.Blob] && reasons[v.Path] == "" {
			if kind, err = addedSecret(v, files, masker); err != nil {
				return nil, err
			}
		}
		if kind != "" && reasons[v.Path] == "" {
			reasons[v.Path], found[v.Path] = secretReason(kind, v.Commit), store.Flag{Blob: v.Blob, Kind: kind}
		}
	}
	for id, message := range out.Messages {
		if matches := masker.Scan(message).Matches; len(matches) > 0 {
			reasons[fmt.Sprintf("commit %.12s", id)] = fmt.Sprintf("has a secret (%s) in its message; merge --squash leaves it out", matches[0].Kind)
		}
	}
	for _, v := range versions {
		if !files.readable[v.Blob] && reasons[v.Path] == "" {
			reasons[v.Path] = "was not searched for secrets, because of its size"
		}
	}
	flags := sortedFlags(reasons)
	for i, flag := range flags {
		flags[i].Blob, flags[i].Kind = found[flag.Path].Blob, found[flag.Path].Kind
	}
	return flags, nil
}

func secretReason(kind, commit string) string {
	if commit == "" {
		return fmt.Sprintf("adds a secret (%s)", kind)
	}
	return fmt.Sprintf("has a secret (%s) in commit %.12s; merge --squash leaves it out", kind, commit)
}

// blobsWithSecrets reads each blob once, in one stream.
func blobsWithSecrets(versions []worktree.Version, files contents, masker *secret.Masker) (map[string]bool, error) {
	var blobs []string
	suspect := map[string]bool{}
	for _, v := range versions {
		if _, listed := suspect[v.Blob]; !listed && files.readable[v.Blob] {
			blobs, suspect[v.Blob] = append(blobs, v.Blob), false
		}
	}
	return suspect, files.repo.ReadBlobs(blobs, func(i int, content string) { suspect[blobs[i]] = len(masker.Scan(content).Matches) > 0 })
}

// addedSecret returns the kind of a secret that the file did not have at the base, or nothing.
func addedSecret(v worktree.Version, files contents, masker *secret.Masker) (string, error) {
	before, err := files.read(v.Before)
	if err != nil {
		return "", err
	}
	had := map[string]bool{}
	for _, m := range masker.Scan(before).Matches {
		had[before[m.Start:m.End]] = true
	}
	after, err := files.read(v.Blob)
	for _, m := range masker.Scan(after).Matches {
		if !had[after[m.Start:m.End]] {
			return m.Kind, err
		}
	}
	return "", err
}
