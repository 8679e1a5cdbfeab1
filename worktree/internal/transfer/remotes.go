package transfer

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
)

// remotePrefix begins the names of a remote's tracking branches.
func remotePrefix(remote string) string { return "refs/remotes/" + remote + "/" }

// remotesOf returns the names of the remotes that have a tracking branch among refs.
func remotesOf(repo *git.Repo, refs []lineage.Ref) (names []string) {
	for key := range repo.Config() {
		rest, isRemote := strings.CutPrefix(key, "remote.")
		name, hasURL := strings.CutSuffix(rest, ".url")
		if isRemote && hasURL && slices.ContainsFunc(refs, func(r lineage.Ref) bool { return strings.HasPrefix(r.Name, remotePrefix(name)) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// An upstream is the branch that another one tracks. Merge is its ref on the remote, and the remote "." is the repository itself.
type upstream struct{ remote, merge string }

// upstreamOf takes the full name of a branch.
func upstreamOf(repo *git.Repo, branch string) upstream {
	prefix := "branch." + strings.TrimPrefix(branch, "refs/heads/")
	return upstream{repo.Config()[prefix+".remote"], repo.Config()[prefix+".merge"]}
}

// ref returns the ref that the repository usually has for the upstream.
func (u upstream) ref() string {
	if u.remote == "." {
		return u.merge
	}
	return remotePrefix(u.remote) + strings.TrimPrefix(u.merge, "refs/heads/")
}

// trackingSettings returns the settings that give @{upstream} its meaning. The session's branch tracks what the
// branch that it began on does. No remote gets an address, so no credential enters the sandbox and a push reaches nothing.
func (o *Outbound) trackingSettings(refs []lineage.Ref) (settings []setting) {
	for _, remote := range remotesOf(o.Repo, refs) {
		settings = append(settings, setting{subsection("remote", remote), "fetch", "+refs/heads/*:" + remotePrefix(remote) + "*"})
	}
	track := func(branch, like string) {
		// A branch may have an address for its remote, and then has no such ref.
		if u := upstreamOf(o.Repo, like); commitOf(refs, u.ref()) != "" {
			section := subsection("branch", strings.TrimPrefix(branch, "refs/heads/"))
			settings = append(settings, setting{section, "remote", u.remote}, setting{section, "merge", u.merge})
		}
	}
	for _, r := range refs {
		if strings.HasPrefix(r.Name, "refs/heads/") {
			track(r.Name, r.Name)
		}
	}
	track(o.Line.BranchRef(), o.Line.StartBranch)
	return settings
}
