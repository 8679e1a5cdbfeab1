package transfer

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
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

// Seed writes the sandbox's private git directory: at the session's head, with
// the user's branches and tags to compare with, and no remotes, hooks or credentials.
// Found is the last checkpoint's twins, and filtered is the text of filteredBlobs.
func (o *Outbound) Seed(ctx context.Context, sandbox inside.Sandbox, history func() (History, error), found twins.Set, filtered string) error {
	if sandbox.GitDir == nil {
		return nil
	}
	h, err := history()
	if err != nil {
		return err
	}
	files := o.seedFiles(sandbox, h, found, filtered)
	if !h.whole {
		// The index is as large as a list of all files, so git at the other end makes it, if there is one.
		if err := o.plant(ctx, sandbox, files); err != nil || sandbox.Shell(ctx, makeIndex, io.Discard) == nil {
			return err
		}
	}
	if files["index"], err = o.Repo.IndexFile(ctx, h.head); err != nil {
		return err
	}
	return o.plant(ctx, sandbox, files)
}

// makeIndex also turns the LFS filter off where its program is missing, or git would fail on every LFS file.
const makeIndex = `command -v git-lfs || printf '[filter "lfs"]\nprocess =\nrequired = false\n' >>.git/config; ` + inside.Git + "read-tree HEAD"

// plant writes files into the git directory, and removes the empty ones.
func (o *Outbound) plant(ctx context.Context, sandbox inside.Sandbox, files map[string]string) error {
	var changes []change.Source
	for _, path := range append([]string{o.Line.BranchRef() + ".lock"}, unfinished...) {
		// Only a file can be removed, but one can take a folder's place first.
		changes = append(changes, textFile(path, ""), removal(path))
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if files[path] == "" {
			changes = append(changes, removal(path))
		} else {
			changes = append(changes, textFile(path, files[path]))
		}
	}
	return apply(ctx, sandbox.GitDir, changes...)
}

// seedFiles returns files by path.
func (o *Outbound) seedFiles(sandbox inside.Sandbox, h History, found twins.Set, filtered string) map[string]string {
	attributes, _ := os.ReadFile(filepath.Join(o.Repo.Common, "info", "attributes")) // few repositories have one
	global, _ := os.ReadFile(o.Repo.UserFile("core.attributesfile", "attributes"))
	excluded := slices.AppendSeq(slices.Clone(sandbox.Foreign), maps.Keys(o.Extras.Included))
	return map[string]string{
		"HEAD":             "ref: " + o.Line.BranchRef() + "\n",
		o.Line.BranchRef(): h.head + "\n",
		"packed-refs":      h.refs,
		"config":           o.seedConfig(found),
		filteredBlobs:      filtered,
		caselessConfig:     "[core]\n\tignoreCase = true\n",
		userAttributes:     string(global),
		"shallow":          h.shallow,
		alternatesFile:     sandbox.PacksPath + "\n",
		"info/attributes":  string(attributes),
		"info/exclude":     string(o.Repo.IgnoreRules()) + git.LiteralRules(excluded),
	}
}

func (o *Outbound) seedConfig(found twins.Set) string {
	user, config := o.Repo.User("author"), o.Repo.Config()
	settings := [][3]string{
		{"core", "repositoryformatversion", "0"}, {"core", "logAllRefUpdates", "true"},
		{"user", "name", user.Name}, {"user", "email", user.Email},
		{"commit", "gpgSign", "false"}, {"tag", "gpgSign", "false"},
		{"gc", "auto", "0"}, {"maintenance", "auto", "false"},
		{"diff", "ignoreSubmodules", "dirty"},
		{"core", "autocrlf", config["core.autocrlf"]}, {"core", "eol", config["core.eol"]},
		{"core", "attributesFile", ".git/" + userAttributes}, {"core", "precomposeUnicode", config["core.precomposeunicode"]},
	}
	settings = append(settings, o.diskSettings(found)...)
	if o.Repo.Hash != change.SHA1 {
		settings[0][2] = "1"
		settings = append(settings, [3]string{"extensions", "objectFormat", string(o.Repo.Hash)})
	}
	if o.Repo.IsFiltered(git.Attributes{"filter": "lfs"}) {
		settings = append(settings,
			[3]string{`filter "lfs"`, "process", "git-lfs filter-process"}, [3]string{"lfs", "skipDownloadErrors", "true"})
	}
	var text strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	if !o.InPlace { // where the content of the user's files is not known
		for _, name := range o.Repo.CustomFilters() {
			settings = append(settings, [3]string{`filter "` + escape.Replace(name) + `"`, "clean", sandboxFilter})
		}
	}
	for _, s := range settings {
		if s[2] != "" {
			fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", s[0], s[1], escape.Replace(s[2]))
		}
	}
	return text.String()
}

// diskSettings returns the settings that tell git in the sandbox what its disk can do.
func (o *Outbound) diskSettings(found twins.Set) (settings [][3]string) {
	config := o.Repo.Config()
	if o.InPlace { // the files are the checkout's, or a copy of them
		settings = [][3]string{{"core", "fileMode", config["core.filemode"]}, {"core", "symlinks", config["core.symlinks"]}}
	}
	if o.InPlace && o.Lent && o.Repo.Top != "" {
		return append(settings, [3]string{"core", "ignoreCase", config["core.ignorecase"]})
	}
	// The ignore rules match as in the checkout. But on a disk that has room
	// for twins, git would then stage a file under its twin's name.
	if o.Repo.IgnoresCase() && !found.Any {
		settings = append(settings, [3]string{"core", "ignoreCase", "true"})
	}
	return append(settings, [3]string{"include", "path", strings.ToUpper(caselessConfig)})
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
