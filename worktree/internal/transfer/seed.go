package transfer

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/twins"
)

// unfinished is what an operation that an earlier turn left half done has in the git directory.
var unfinished = []string{
	"index.lock", "HEAD.lock", "config.lock", "packed-refs.lock", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG",
	"CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "BISECT_START", "rebase-merge", "rebase-apply", "sequencer",
}

// Files of Berth's own in the git directory.
const (
	// caselessConfig is included by its name in capitals, so git reads it only on a disk that ignores case.
	caselessConfig = "caseless"
	// userAttributes is a copy of the user's own attributes file.
	userAttributes = "info/user-attributes"
)

// alternatesFile names the object folder that a git directory borrows from.
const alternatesFile = "objects/info/alternates"

// Seed writes the sandbox's private git directory: at the session's head, with the user's
// branches and tags to compare with, and no remote's address, hooks or credentials.
// Found is the last checkpoint's twins, and filtered is the text of filteredBlobs.
// It returns the submodules, which are to be connected once their files are there.
func (o *Outbound) Seed(ctx context.Context, sandbox inside.Sandbox, history func() (History, error), found twins.Set, filtered string) (Submodules, error) {
	if sandbox.GitDir == nil {
		return nil, nil
	}
	h, err := history()
	if err != nil {
		return nil, err
	}
	submodules, err := o.seedSubmodules(ctx, sandbox, h.head)
	if err != nil {
		return nil, err
	}
	excluded := slices.AppendSeq(slices.Clone(sandbox.Foreign), maps.Keys(o.Extras.Included))
	files := o.commonFiles(sandbox, h, slices.Concat(o.settings(found), submodules.settings(o.submodule), o.sparseSettings()))
	files["info/exclude"] += git.LiteralRules(excluded)
	files["HEAD"] = "ref: " + o.Line.BranchRef() + "\n"
	files[o.Line.BranchRef()] = h.head + "\n"
	files[filteredBlobs] = filtered
	files[git.SparseFile] = o.View.Patterns()
	return submodules, o.plantWithIndex(ctx, sandbox, h, files)
}

// plantWithIndex writes files into the git directory, and an index at the head.
func (o *Outbound) plantWithIndex(ctx context.Context, sandbox inside.Sandbox, h History, files map[string]string) error {
	if !h.whole {
		if err := o.plant(ctx, sandbox, files); err != nil {
			return err
		}
		// The index is as large as a list of all files, so git at the other end makes it, if there is one.
		if sandbox.Shell(ctx, makeIndex, io.Discard) == nil && !o.View.IsSparse() {
			return nil
		}
		files = map[string]string{}
	}
	hidden, err := o.View.HiddenIn(h.head)
	if err != nil {
		return err
	}
	if files["index"], err = o.Repo.IndexFile(ctx, h.head, hidden); err != nil {
		return err
	}
	return o.plant(ctx, sandbox, files)
}

// withoutLFS turns the LFS filter off in a git directory's settings. Where its program is missing, git would fail on every LFS file.
const withoutLFS = `command -v git-lfs || printf '[filter "lfs"]\nprocess =\nrequired = false\n' >>`

const makeIndex = withoutLFS + ".git/config; " + inside.Git + "read-tree HEAD"

// plant writes files into the git directory, and removes the empty ones.
func (o *Outbound) plant(ctx context.Context, sandbox inside.Sandbox, files map[string]string) error {
	var changes []change.Source
	for _, path := range append([]string{o.Line.BranchRef() + ".lock"}, unfinished...) {
		// Only a file can be removed, but one can take a folder's place first.
		changes = append(changes, textFile(path, ""), removal(path))
	}
	return apply(ctx, sandbox.GitDir, append(changes, textFiles("", files)...)...)
}

// textFiles writes files below a folder, and removes the empty ones. Files has their content by path.
func textFiles(dir string, files map[string]string) (changes []change.Source) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if files[path] == "" {
			changes = append(changes, removal(change.Join(dir, path)))
		} else {
			changes = append(changes, textFile(change.Join(dir, path), files[path]))
		}
	}
	return changes
}

// commonFiles returns, by path, the files that the git directories of the workspace and of its submodules all have.
func (o *Outbound) commonFiles(sandbox inside.Sandbox, h History, settings []setting) map[string]string {
	attributes, _ := os.ReadFile(filepath.Join(o.Repo.Common, "info", "attributes")) // few repositories have one
	global, _ := os.ReadFile(o.Repo.UserFile("core.attributesfile", "attributes"))
	files := map[string]string{
		"config":          configText(append(settings, o.trackingSettings(h.refs)...)),
		caselessConfig:    "[core]\n\tignoreCase = true\n",
		userAttributes:    string(global),
		"shallow":         h.shallow,
		alternatesFile:    sandbox.PacksPath + "\n",
		"info/attributes": string(attributes),
		"info/exclude":    string(o.Repo.IgnoreRules()),
	}
	var packed strings.Builder
	for _, r := range h.refs {
		if commitOf(h.refs, r.Target) == "" {
			packed.WriteString(r.ID + " " + r.Name + "\n")
		} else {
			files[r.Name] = "ref: " + r.Target + "\n"
		}
	}
	files["packed-refs"] = packed.String()
	return files
}

// A setting of git's is a section, a name and a value. One without a value is left out.
type setting [3]string

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// subsection returns the section of a setting for one remote, branch, filter or submodule.
func subsection(section, name string) string {
	return section + ` "` + configEscapes.Replace(name) + `"`
}

func configText(settings []setting) string {
	var text strings.Builder
	for _, s := range settings {
		if s[2] != "" {
			fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", s[0], s[1], configEscapes.Replace(s[2]))
		}
	}
	return text.String()
}

// sparseSettings returns the settings with which git in the sandbox keeps to the session's cone.
func (o *Outbound) sparseSettings() []setting {
	if !o.View.IsSparse() {
		return nil
	}
	settings := []setting{
		{"core", "sparseCheckout", "true"}, {"core", "sparseCheckoutCone", strconv.FormatBool(o.View.InConeMode())},
		// Git would otherwise take a file that was written over a hidden one for an edit of that one.
		{"sparse", "expectFilesOutsideOfPatterns", "true"},
	}
	if o.Repo.IsPartial() {
		// Only in a partial clone does git commit beside files whose content it lacks. Its errors show this name, which leads nowhere.
		settings = append(settings, setting{"extensions", "partialClone", "not-downloaded"})
	}
	return settings
}

// settings returns those of the user's settings that git in the sandbox gets, and Berth's own.
func (o *Outbound) settings(found twins.Set) []setting {
	user, config := o.Repo.User("author"), o.Repo.Config()
	settings := []setting{
		{"core", "repositoryformatversion", "0"}, {"core", "logAllRefUpdates", "true"},
		{"user", "name", user.Name}, {"user", "email", user.Email},
		{"commit", "gpgSign", "false"}, {"tag", "gpgSign", "false"},
		{"gc", "auto", "0"}, {"maintenance", "auto", "false"},
		{"diff", "ignoreSubmodules", "dirty"},
		{"core", "autocrlf", config["core.autocrlf"]}, {"core", "eol", config["core.eol"]},
		{"core", "attributesFile", o.submodule.gitDirFromFiles() + "/" + userAttributes}, {"core", "precomposeUnicode", config["core.precomposeunicode"]},
	}
	settings = append(settings, o.diskSettings(found)...)
	if o.Repo.Hash != change.SHA1 {
		settings[0][2] = "1"
		settings = append(settings, setting{"extensions", "objectFormat", string(o.Repo.Hash)})
	}
	if o.Repo.IsFiltered(git.Attributes{"filter": "lfs"}) {
		settings = append(settings,
			setting{`filter "lfs"`, "process", "git-lfs filter-process"}, setting{"lfs", "skipDownloadErrors", "true"})
	}
	if !o.InPlace { // where the content of the user's files is not known
		for _, name := range o.Repo.CustomFilters() {
			settings = append(settings, setting{subsection("filter", name), "clean", sandboxFilter})
		}
	}
	return settings
}

// diskSettings returns the settings that tell git in the sandbox what its disk can do.
func (o *Outbound) diskSettings(found twins.Set) (settings []setting) {
	config := o.Repo.Config()
	if o.InPlace { // the files are the checkout's, or a copy of them
		settings = []setting{{"core", "fileMode", config["core.filemode"]}, {"core", "symlinks", config["core.symlinks"]}}
	}
	if o.InPlace && o.Lent && o.Repo.Top != "" {
		return append(settings, setting{"core", "ignoreCase", config["core.ignorecase"]})
	}
	// The ignore rules match as in the checkout. But on a disk that has room
	// for twins, git would then stage a file under its twin's name.
	if o.Repo.IgnoresCase() && !found.Any {
		settings = append(settings, setting{"core", "ignoreCase", "true"})
	}
	return append(settings, setting{"include", "path", strings.ToUpper(caselessConfig)})
}

// sandboxFilter stands in for a filter of the user's in the sandbox, which has neither its program nor
// its keys. It gives the index's blob for content that is known to be stored so, and any other as it is.
const sandboxFilter = `id=$(git hash-object -w --no-filters --stdin) || exit; stored=$(git rev-parse -q --verify :0:%f); ` +
	`if grep -qxF "$id $stored" .git/` + filteredBlobs + `; then id=$stored; fi; git cat-file blob "$id"`

// filteredBlobs is the file in the sandbox's git directory from which sandboxFilter knows that.
const filteredBlobs = "info/filtered"

// Overlook has git in the sandbox leave alone the tracked files at and below paths, such as
// those that a mount covers. It would otherwise commit what lies there, or write over it.
func Overlook(ctx context.Context, sandbox inside.Sandbox, paths []string) {
	if sandbox.GitDir == nil {
		return
	}
	for some := range slices.Chunk(paths, 256) { // a line has a limit
		list := inside.Git + "--literal-pathspecs ls-files -z -- " + shell.Quote(some...)
		_ = sandbox.Shell(ctx, list+" | "+inside.Git+"update-index -z --skip-worktree --stdin", io.Discard) // the sandbox may have no git
	}
}
