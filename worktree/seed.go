package worktree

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

// seedFacts is what seed must know of the last checkpoint.
type seedFacts struct {
	twins twins
	// filtered is the text of filteredBlobs.
	filtered string
}

// alternatesFile names the object folder that a git directory borrows from.
const alternatesFile = "objects/info/alternates"

// seed writes the sandbox's private git directory: at the session's head, with
// the user's branches and tags to compare with, and no remotes, hooks or credentials.
func (w *Worktree) seed(ctx context.Context, sandbox Sandbox, history func() (history, error), facts seedFacts) error {
	if sandbox.GitDir == nil {
		return nil
	}
	h, err := history()
	if err != nil {
		return err
	}
	files := w.seedFiles(sandbox, h, facts)
	if !h.whole {
		// The index is as large as a list of all files, so git at the other end makes it, if there is one.
		if err := w.plant(ctx, sandbox, files); err != nil || sandbox.Shell(ctx, makeIndex, io.Discard) == nil {
			return err
		}
	}
	if files["index"], err = w.repo.indexFile(ctx, h.head); err != nil {
		return err
	}
	return w.plant(ctx, sandbox, files)
}

// makeIndex also turns the LFS filter off where its program is missing, or git would fail on every LFS file.
const makeIndex = `command -v git-lfs || printf '[filter "lfs"]\nprocess =\nrequired = false\n' >>.git/config; ` + insideGit + "read-tree HEAD"

// plant writes files into the git directory, and removes the empty ones.
func (w *Worktree) plant(ctx context.Context, sandbox Sandbox, files map[string]string) error {
	return sandbox.GitDir.Apply(ctx, func(visit change.Visit) error {
		for _, path := range append([]string{w.branchRef() + ".lock"}, unfinished...) {
			// Only a file can be removed, but one can take a folder's place first.
			for _, mode := range []change.Mode{change.Regular, change.Gone} {
				if err := visit(change.File{Path: path, Mode: mode}, strings.NewReader("")); err != nil {
					return err
				}
			}
		}
		for _, path := range slices.Sorted(maps.Keys(files)) {
			f := change.File{Path: path}
			if files[path] != "" {
				f.Mode = change.Regular
			}
			if err := visit(f, strings.NewReader(files[path])); err != nil {
				return err
			}
		}
		return nil
	})
}

// seedFiles returns files by path.
func (w *Worktree) seedFiles(sandbox Sandbox, h history, facts seedFacts) map[string]string {
	attributes, _ := os.ReadFile(filepath.Join(w.repo.Common, "info", "attributes")) // few repositories have one
	global, _ := os.ReadFile(w.repo.userFile("core.attributesfile", "attributes"))
	excluded := slices.AppendSeq(slices.Clone(sandbox.Foreign), maps.Keys(w.extras.Included))
	return map[string]string{
		"HEAD":            "ref: " + w.branchRef() + "\n",
		w.branchRef():     h.head + "\n",
		"packed-refs":     h.refs,
		"config":          w.seedConfig(facts.twins),
		filteredBlobs:     facts.filtered,
		caselessConfig:    "[core]\n\tignoreCase = true\n",
		userAttributes:    string(global),
		"shallow":         h.shallow,
		alternatesFile:    sandbox.PacksPath + "\n",
		"info/attributes": string(attributes),
		"info/exclude":    string(w.repo.IgnoreRules()) + literalRules(excluded),
	}
}

func (w *Worktree) seedConfig(found twins) string {
	user, config := w.repo.user("author"), w.repo.config()
	settings := [][3]string{
		{"core", "repositoryformatversion", "0"}, {"core", "logAllRefUpdates", "true"},
		{"user", "name", user.name}, {"user", "email", user.email},
		{"commit", "gpgSign", "false"}, {"tag", "gpgSign", "false"},
		{"gc", "auto", "0"}, {"maintenance", "auto", "false"},
		{"diff", "ignoreSubmodules", "dirty"},
		{"core", "autocrlf", config["core.autocrlf"]}, {"core", "eol", config["core.eol"]},
		{"core", "attributesFile", ".git/" + userAttributes}, {"core", "precomposeUnicode", config["core.precomposeunicode"]},
	}
	settings = append(settings, w.diskSettings(found)...)
	if w.repo.Hash != change.SHA1 {
		settings[0][2] = "1"
		settings = append(settings, [3]string{"extensions", "objectFormat", string(w.repo.Hash)})
	}
	if w.repo.filtered(attributes{"filter": "lfs"}) {
		settings = append(settings,
			[3]string{`filter "lfs"`, "process", "git-lfs filter-process"}, [3]string{"lfs", "skipDownloadErrors", "true"})
	}
	var text strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	if !w.options.InPlace { // where the content of the user's files is not known
		for _, name := range w.repo.customFilters() {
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
func (w *Worktree) diskSettings(found twins) (settings [][3]string) {
	config := w.repo.config()
	if w.options.InPlace { // the files are the checkout's, or a copy of them
		settings = [][3]string{{"core", "fileMode", config["core.filemode"]}, {"core", "symlinks", config["core.symlinks"]}}
	}
	if w.options.InPlace && w.lent && w.repo.Top != "" {
		return append(settings, [3]string{"core", "ignoreCase", config["core.ignorecase"]})
	}
	// The ignore rules match as in the checkout. But on a disk that has room
	// for twins, git would then stage a file under its twin's name.
	if w.repo.IgnoresCase() && !found.any {
		settings = append(settings, [3]string{"core", "ignoreCase", "true"})
	}
	return append(settings, [3]string{"include", "path", strings.ToUpper(caselessConfig)})
}

// literalRules returns ignore rules for exactly these paths.
func literalRules(paths []string) string {
	var rules strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, path := range slices.Sorted(slices.Values(paths)) {
		rules.WriteString("/" + escape.Replace(path) + "\n")
	}
	return rules.String()
}
