package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/berth/berth/internal/hint"
)

// Commit is a commit object, less any signature.
type Commit struct {
	Tree string
	// Parents may hold empty ids, which stand for no parent.
	Parents []string
	Message string

	author, committer object.Signature
	encoding          object.MessageEncoding
}

func (c Commit) parents() []string {
	return slices.DeleteFunc(slices.Clone(c.Parents), func(id string) bool { return id == "" })
}

// FirstParent returns the id of the first parent, or nothing.
func (c Commit) FirstParent() string { return cmp.Or(c.Parents...) }

// A Revision is a commit with its tree. The zero value stands for no commit.
type Revision struct{ Commit, Tree string }

// ReadCommit returns the commit with an id.
func (o *Objects) ReadCommit(id string) (Commit, error) { return o.format.readCommit(id) }

// TreeOf returns the id of a commit's tree.
func (o *Objects) TreeOf(commit string) (string, error) {
	c, err := o.ReadCommit(commit)
	return c.Tree, err
}

// Revision looks up a commit's tree. It returns the zero revision for the empty id.
func (o *Objects) Revision(commit string) (Revision, error) {
	if commit == "" {
		return Revision{}, nil
	}
	tree, err := o.TreeOf(commit)
	return Revision{commit, tree}, err
}

// FirstParent returns a commit's first parent, or the zero revision if the commit has no parent.
func (o *Objects) FirstParent(commit string) (Revision, error) {
	c, err := o.ReadCommit(commit)
	if err != nil {
		return Revision{}, err
	}
	return o.Revision(c.FirstParent())
}

// CommitAsBerth writes a commit that is for no branch, such as a checkpoint. It goes to Berth's own store, if there is one.
func (o *Objects) CommitAsBerth(tree, message string, parents ...string) (string, error) {
	berth := object.Signature{Name: berthName, Email: berthEmail, When: time.Now()}
	return o.format.writeCommit(o.target(), Commit{Tree: tree, Parents: parents, Message: message + "\n", author: berth, committer: berth})
}

// The name and the address that Berth commits under.
const (
	berthName  = "Berth"
	berthEmail = "berth@localhost"
)

// User returns who git would say the "author" or the "committer" is now, or Berth where git has not been told.
func (r *Repo) User(role string) object.Signature {
	config, variable := r.Config(), "GIT_"+strings.ToUpper(role)
	plain := strings.NewReplacer("<", "", ">", "", "\n", " ")
	return object.Signature{
		Name:  plain.Replace(cmp.Or(os.Getenv(variable+"_NAME"), config[role+".name"], config["user.name"], berthName)),
		Email: plain.Replace(cmp.Or(os.Getenv(variable+"_EMAIL"), config[role+".email"], config["user.email"], os.Getenv("EMAIL"), berthEmail)),
		When:  time.Now(),
	}
}

// Publish writes a commit to the repository, with those of its files that only
// Berth's own store has. The repository must have the commit's parents.
func (r *Repo) Publish(c Commit) (string, error) {
	parent, err := r.Objects.Revision(c.FirstParent())
	if err != nil {
		return "", err
	}
	if err := r.Objects.export(c.Tree, parent.Tree); err != nil {
		return "", err
	}
	return r.Objects.format.writeCommit(r.Objects.shared, c)
}

// CommitAsUser publishes an unsigned commit in the user's name.
func (r *Repo) CommitAsUser(tree, message string, parents ...string) (string, error) {
	return r.Recommit(Commit{Tree: tree, Parents: parents, Message: message})
}

// Recommit is [Repo.CommitAsUser] for a commit that may have an author already, and keeps that author.
func (r *Repo) Recommit(c Commit) (string, error) { return r.Publish(r.byUser(c)) }

// byUser returns a commit with the user as its committer, and as its author unless it has one.
func (r *Repo) byUser(c Commit) Commit {
	if c.author.When.IsZero() {
		c.author = r.User("author")
	}
	c.committer = r.User("committer")
	c.Message = strings.TrimSpace(c.Message) + "\n"
	return c
}

// SignedCommit commits in the user's name, with a signature if the user signs. The repository must have the commit's tree.
func (r *Repo) SignedCommit(ctx context.Context, c Commit) (string, error) {
	if !r.Enabled("commit.gpgsign") {
		return r.Recommit(c)
	}
	g := r.Git
	g.terminal = true
	id, err := g.commitTree(ctx, r.byUser(c), "--gpg-sign")
	if err != nil {
		return "", hint.Errorf("cannot sign the commits, so nothing was changed: %w", err).
			Hint("set up your signing key, turn off commit.gpgSign, or use `berth apply`")
	}
	return id, nil
}

// commitTree has the git program write a commit.
func (g Runner) commitTree(ctx context.Context, c Commit, signing string) (string, error) {
	for prefix, person := range map[string]object.Signature{"GIT_AUTHOR": c.author, "GIT_COMMITTER": c.committer} {
		date := fmt.Sprintf("@%d %s", person.When.Unix(), person.When.Format("-0700"))
		g = g.WithEnv(prefix+"_NAME="+person.Name, prefix+"_EMAIL="+person.Email, prefix+"_DATE="+date)
	}
	args := []string{"commit-tree", signing, c.Tree}
	for _, parent := range c.parents() {
		args = append(args, "-p", parent)
	}
	g = g.WithConfig("i18n.commitEncoding=" + cmp.Or(string(c.encoding), "UTF-8"))
	return g.WithInput(c.Message).Output(ctx, args...)
}
