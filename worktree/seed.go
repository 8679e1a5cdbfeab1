package worktree

import (
	"cmp"
	"context"
	"fmt"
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

// seed writes the sandbox's private git directory: at the session's head, with
// the user's branches and tags to compare with, and no remotes, hooks or credentials.
func (w *Worktree) seed(ctx context.Context, sandbox Sandbox) error {
	if sandbox.GitDir == nil {
		return nil
	}
	head := w.head.commit
	if w.options.InPlace {
		head = cmp.Or(w.repo.commit(ctx, "HEAD"), head)
	}
	files, err := w.seedFiles(ctx, head)
	if err != nil {
		return err
	}
	files["objects/info/alternates"] = strings.Join(sandbox.Objects, "\n") + "\n"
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

// seedFiles returns files by path. An empty one is to be removed.
func (w *Worktree) seedFiles(ctx context.Context, head string) (map[string]string, error) {
	index, err := w.repo.indexOf(ctx, head)
	if err != nil {
		return nil, err
	}
	defer index.remove()
	refs, err := w.repo.git.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
	if err != nil {
		return nil, err
	}
	var packed strings.Builder
	for line := range strings.Lines(refs + "\n") {
		if line != "\n" && !strings.Contains(line, " refs/heads/berth/") && !strings.HasSuffix(line, " refs/heads/berth\n") {
			packed.WriteString(line)
		}
	}
	read := func(path ...string) string {
		data, _ := os.ReadFile(filepath.Join(path...)) // most repositories lack some of these
		return string(data)
	}
	return map[string]string{
		"HEAD":            "ref: " + w.branchRef() + "\n",
		w.branchRef():     head + "\n",
		"packed-refs":     packed.String(),
		"config":          w.seedConfig(),
		"index":           read(index.file),
		"shallow":         read(w.repo.Common, "shallow"),
		"info/attributes": read(w.repo.Common, "info", "attributes"),
		"info/exclude":    string(w.repo.IgnoreRules()) + literalRules(w.extras.Included),
	}, nil
}

func (w *Worktree) seedConfig() string {
	user, config := w.repo.user("author"), w.repo.config()
	settings := [][3]string{
		{"core", "repositoryformatversion", "0"}, {"core", "logAllRefUpdates", "true"},
		{"user", "name", user.name}, {"user", "email", user.email},
		{"commit", "gpgSign", "false"}, {"tag", "gpgSign", "false"},
		{"gc", "auto", "0"}, {"maintenance", "auto", "false"},
		{"diff", "ignoreSubmodules", "dirty"},
		{"core", "autocrlf", config["core.autocrlf"]}, {"core", "eol", config["core.eol"]},
	}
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
	for _, s := range settings {
		if s[2] != "" {
			fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", s[0], s[1], escape.Replace(s[2]))
		}
	}
	return text.String()
}

// literalRules returns ignore rules for exactly these paths.
func literalRules(paths map[string]bool) string {
	var rules strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		rules.WriteString("/" + escape.Replace(path) + "\n")
	}
	return rules.String()
}
