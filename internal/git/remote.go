package git

import (
	"cmp"
	"context"
	"os"
)

// ForRemote returns git for talking to a remote. It sees only the repository's own objects.
// With prompts, git and ssh may ask the user for credentials as they usually would. Without, they fail where they would ask.
func (r *Repo) ForRemote(prompts bool) Runner {
	g := r.Git.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=")
	if !prompts {
		return g.WithEnv("SSH_ASKPASS_REQUIRE=never", "GPG_TTY=").WithConfig("credential.interactive=false")
	}
	g.terminal = true
	return g.WithEnv(
		"GIT_TERMINAL_PROMPT="+cmp.Or(os.Getenv("GIT_TERMINAL_PROMPT"), "1"),
		"GIT_ASKPASS="+cmp.Or(os.Getenv("GIT_ASKPASS"), r.Config()["core.askpass"], os.Getenv("SSH_ASKPASS")),
		"GCM_INTERACTIVE="+cmp.Or(os.Getenv("GCM_INTERACTIVE"), "auto"),
	)
}

// Sign has a git from [Repo.ForRemote] write a signed commit in the user's name. The repository must have the commit's tree.
func (r *Repo) Sign(ctx context.Context, g Runner, c Commit) (string, error) {
	return g.commitTree(ctx, r.byUser(c), "--gpg-sign")
}

// People returns the names and addresses of a commit's author and committer, which a push publishes with it.
func (c Commit) People() string { return c.author.String() + "\n" + c.committer.String() }
