package worktree

import (
	"fmt"
	"strings"
)

// commit is a commit object, less any signature.
type commit struct {
	tree              string
	parents           []string
	author, committer string
	encoding          string
	message           string
}

func (o *objects) readCommit(id string) (c commit, err error) {
	text, err := o.read(id)
	headers, message, _ := strings.Cut(string(text), "\n\n")
	c.message = message
	for line := range strings.SplitSeq(headers, "\n") {
		switch name, value, _ := strings.Cut(line, " "); name {
		case "tree":
			c.tree = value
		case "parent":
			c.parents = append(c.parents, value)
		case "author":
			c.author = value
		case "committer":
			c.committer = value
		case "encoding":
			c.encoding = value
		}
	}
	return c, err
}

func (c commit) encode() []byte {
	text := "tree " + c.tree + "\n"
	for _, parent := range c.parents {
		if parent != "" {
			text += "parent " + parent + "\n"
		}
	}
	text += "author " + c.author + "\ncommitter " + c.committer + "\n"
	if c.encoding != "" {
		text += "encoding " + c.encoding + "\n"
	}
	return []byte(text + "\n" + c.message)
}

func (o *objects) writeCommit(tree string, author, committer person, message string, parents ...string) (string, error) {
	c := commit{tree: tree, parents: parents, author: author.now(), committer: committer.now(), message: strings.TrimSpace(message) + "\n"}
	return o.write("commit", c.encode())
}

func (o *objects) treeOf(id string) (string, error) {
	c, err := o.readCommit(id)
	if err == nil && c.tree == "" {
		err = fmt.Errorf("%s is not a commit", id)
	}
	return c.tree, err
}

// revision is a commit with its tree.
type revision struct{ commit, tree string }

// revision returns the zero revision for no commit.
func (o *objects) revision(commit string) (revision, error) {
	if commit == "" {
		return revision{}, nil
	}
	tree, err := o.treeOf(commit)
	return revision{commit, tree}, err
}

// firstParent returns the zero revision for a commit that has none.
func (o *objects) firstParent(id string) (revision, error) {
	c, err := o.readCommit(id)
	if err != nil || len(c.parents) == 0 {
		return revision{}, err
	}
	return o.revision(c.parents[0])
}
