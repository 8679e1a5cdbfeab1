package git

import (
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A format reads and writes trees and commits. Those hold the ids of other
// objects, so their bytes depend on the repository's hash function.
type format interface {
	// readTrees gives found the entries of each tree, and perhaps those of further trees.
	readTrees(ids []string, found func(id string, entries []TreeEntry)) error
	// writeTree takes the entries in git's order.
	writeTree(entries []TreeEntry) (string, error)
	readCommit(id string) (Commit, error)
	writeCommit(to *looseStore, c Commit) (string, error)
}

// sha1Format is the format of nearly all repositories, which go-git knows.
type sha1Format struct{ objects *Objects }

func (f sha1Format) readTrees(ids []string, found func(id string, entries []TreeEntry)) error {
	return f.objects.readWhole(ids, func(i int, data []byte) error {
		var tree object.Tree
		if err := tree.Decode(encoded(plumbing.TreeObject, ids[i], data)); err != nil {
			return fmt.Errorf("the tree %s is damaged: %w", ids[i], err)
		}
		entries := make([]TreeEntry, len(tree.Entries))
		for j, e := range tree.Entries {
			entries[j] = TreeEntry{e.Name, Entry{uint32(e.Mode), e.Hash.String()}}
		}
		found(ids[i], entries)
		return nil
	})
}

func (f sha1Format) writeTree(entries []TreeEntry) (string, error) {
	tree := object.Tree{Entries: make([]object.TreeEntry, len(entries))}
	for i, e := range entries {
		tree.Entries[i] = object.TreeEntry{Name: e.Name, Mode: filemode.FileMode(e.Mode), Hash: plumbing.NewHash(e.ID)}
	}
	return f.write(f.objects.target(), tree.Encode)
}

func (f sha1Format) readCommit(id string) (c Commit, err error) {
	err = f.objects.readWhole([]string{id}, func(_ int, data []byte) error {
		var commit object.Commit
		if err := commit.Decode(encoded(plumbing.CommitObject, id, data)); err != nil {
			return fmt.Errorf("%s is not a commit: %w", id, err)
		}
		c = Commit{Tree: commit.TreeHash.String(), Message: commit.Message, author: commit.Author, committer: commit.Committer, encoding: commit.Encoding}
		for _, parent := range commit.ParentHashes {
			c.Parents = append(c.Parents, parent.String())
		}
		return nil
	})
	return c, err
}

func (f sha1Format) writeCommit(to *looseStore, c Commit) (string, error) {
	commit := object.Commit{TreeHash: plumbing.NewHash(c.Tree), Message: c.Message, Author: c.author, Committer: c.committer, Encoding: c.encoding}
	for _, parent := range c.parents() {
		commit.ParentHashes = append(commit.ParentHashes, plumbing.NewHash(parent))
	}
	return f.write(to, commit.Encode)
}

func (f sha1Format) write(to *looseStore, encode func(plumbing.EncodedObject) error) (string, error) {
	var encoded plumbing.MemoryObject
	if err := encode(&encoded); err != nil {
		return "", err
	}
	content, err := encoded.Reader()
	if err != nil {
		return "", err
	}
	id := encoded.Hash().String()
	return id, to.write(id, encoded.Type(), content, encoded.Size())
}

// encoded presents an object that has been read to go-git's decoders.
func encoded(kind plumbing.ObjectType, id string, data []byte) plumbing.EncodedObject {
	object := &knownObject{id: plumbing.NewHash(id)}
	object.SetType(kind)
	_, _ = object.Write(data) // writing to memory cannot fail
	return object
}

// A knownObject is an object in memory whose id need not be worked out again.
type knownObject struct {
	plumbing.MemoryObject
	id plumbing.Hash
}

func (o *knownObject) Hash() plumbing.Hash { return o.id }
