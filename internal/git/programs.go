package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// commandSettings hold a program or a shell line that git runs. Each is a section
// and a variable, with or without a name between them. A * stands for any variable.
var commandSettings = strings.Fields(`alias.* pager.* browser.cmd browser.path credential.helper
	core.alternaterefscommand core.askpass core.editor core.fsmonitor core.gitproxy core.pager core.sshcommand
	diff.command diff.external diff.textconv difftool.cmd difftool.path filter.clean filter.process filter.smudge
	gc.recentobjectshook gpg.defaultkeycommand gpg.program guitool.cmd interactive.difffilter
	lfs.args lfs.clean lfs.path lfs.smudge man.cmd man.path merge.driver mergetool.cmd mergetool.path
	remote.receivepack remote.uploadpack sendemail.cccmd sendemail.headercmd sendemail.sendmailcmd sendemail.tocmd
	sequence.editor submodule.update tar.command trailer.cmd trailer.command uploadpack.packobjectshook`)

// Programs are the paths in the checkout through which the user's git runs code. They need not exist.
type Programs struct {
	// Hooks are core.hooksPath, the files that configured hooks name, and whatever the links among those lead to.
	Hooks []string
	// Others are the files that filters, merge drivers, aliases and the like
	// name, and the files that the configuration includes.
	Others []string
}

// Programs finds those paths in the user's git configuration.
func (r *Repo) Programs(ctx context.Context) (Programs, error) {
	if r.Top == "" {
		return Programs{}, nil
	}
	// Pairs of an origin and a setting.
	output, err := r.Git.Query(ctx, "config", "--list", "--show-origin", "-z")
	if err != nil {
		return Programs{}, err
	}
	var hooks, others []string
	hooksDir := filepath.Join(r.Common, "hooks")
	for pair := range slices.Chunk(SplitNUL(output), 2) {
		key, value, _ := strings.Cut(pair[1], "\n")
		section, _, variable := splitKey(key)
		switch {
		case value == "" || value == os.DevNull: // as Berth's own core.hooksPath
		case key == "core.hookspath":
			hooksDir = absolute(r.Top, expandHome(value))
		case section == "hook" && variable == "command":
			hooks = append(hooks, FilesNamedBy(value, r.Top)...)
		case (section == "include" || section == "includeif") && variable == "path":
			including := absolute(r.Top, strings.TrimPrefix(pair[0], "file:"))
			others = append(others, absolute(filepath.Dir(including), expandHome(value)))
		case slices.Contains(commandSettings, section+"."+variable) || slices.Contains(commandSettings, section+".*"):
			others = append(others, FilesNamedBy(strings.TrimPrefix(value, "!"), r.Top)...)
		}
	}
	hooks = append(hooks, hooksDir)
	entries, _ := os.ReadDir(hooksDir) // the session may be the one to add it
	for _, entry := range entries {
		hooks = append(hooks, filepath.Join(hooksDir, entry.Name()))
	}
	return Programs{Hooks: r.InCheckout(hooks), Others: r.InCheckout(others)}, nil
}

// InCheckout returns those of the paths, and of the places that they lead to, that lie in the checkout, relative to it.
func (r *Repo) InCheckout(paths []string) (inside []string) {
	for _, path := range paths {
		target, _ := filepath.EvalSymlinks(path) // a path that leads nowhere counts by itself
		for _, place := range []string{path, cmp.Or(target, path)} {
			if relative, err := filepath.Rel(r.Top, place); err == nil && filepath.IsLocal(relative) {
				inside = append(inside, relative)
			}
		}
	}
	slices.Sort(inside)
	return slices.Compact(inside)
}

func expandHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, found := strings.CutPrefix(path, "~/"); found && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

// FilesNamedBy returns each file that a word of a command may stand for, when
// the command starts in dir. A folder does not count: it is what a command works on.
func FilesNamedBy(command, dir string) (files []string) {
	dirs := []string{dir}
	previous := ""
	for _, word := range wordsOf(command) {
		word = expandHome(word)
		names := []string{word}
		if _, value, isOption := strings.Cut(word, "="); isOption {
			names = append(names, value)
		}
		switch previous {
		case "cd", "-C":
			dirs = append(dirs, absolute(dir, word))
		case "-m": // a module of Python's
			module := strings.ReplaceAll(word, ".", "/")
			names = append(names, module+".py", module+"/__init__.py", module+"/__main__.py")
		}
		previous = word
		for _, name := range names {
			for _, from := range dirs {
				files = append(files, absolute(from, name))
			}
		}
		if !strings.Contains(word, "/") {
			for _, onPath := range filepath.SplitList(os.Getenv("PATH")) {
				files = append(files, filepath.Join(absolute(dir, onPath), word))
			}
		}
	}
	return slices.DeleteFunc(files, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	})
}

// wordsOf returns a command whole, as some settings take it, and then its words
// as a shell reads them. Each of those is read in the same way, as `sh -c` would.
func wordsOf(command string) []string {
	words := []string{command}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return append(words, strings.Fields(command)...)
	}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if word, ok := node.(*syntax.Word); ok {
			if text := textOf(word.Parts); len(text) < len(command) {
				words = append(words, wordsOf(text)...)
			}
		}
		return true
	})
	return words
}

// textOf returns a word without its quotes. An expansion other than $HOME is taken
// for the top of the checkout, as in "$(git rev-parse --show-toplevel)/check.sh".
func textOf(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(textOf(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil && part.Param.Value == "HOME" {
				text.WriteString("~")
			} else {
				text.WriteString(".")
			}
		default:
			text.WriteString(".")
		}
	}
	return text.String()
}
