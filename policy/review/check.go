package review

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var checkKind = &kind{reason: "is run by the session's check, which may pass because of this change", deleted: "removes a file that the session's check runs"}

// runner matches a program that runs a file, or another program, which a later word names.
var runner = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\.|source|eval|exec|env|time|timeout|nice|nohup|command|xargs|(ba|da|z|k|mk|fi)?sh|python[\d.]*|pypy3?|node|deno|bun|npx|tsx|ts-node|` +
		`ruby|perl|php|lua|Rscript|awk|tclsh|pwsh|pytest|bats|jest|mocha|vitest|rspec|prove|phpunit|run)$`)
})

// maxCheckDepth bounds how far a check is followed through scripts that run other scripts.
const maxCheckDepth = 4

// CheckFiles returns the files that some shell lines run when they start in dir,
// also through shell scripts, a Makefile's recipes and the scripts of package.json.
// Files that a line names by a pattern are returned as that pattern, and are not followed.
// A file that a line only reads, as grep does, is not among them. Read returns a file's text, or nothing.
func CheckFiles(lines []string, dir string, read func(path string) string) []string {
	finder := checkFinder{read: read, found: map[string]bool{}, followed: map[string]bool{}}
	for _, line := range lines {
		finder.script(line, dir, 0)
	}
	return slices.Sorted(maps.Keys(finder.found))
}

type checkFinder struct {
	read  func(path string) string
	found map[string]bool
	// followed has the Makefiles and the scripts of package.json that have been read.
	followed map[string]bool
}

// script adds the files that a shell text runs.
func (f *checkFinder) script(text, dir string, depth int) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || depth > maxCheckDepth {
		return
	}
	// Which cd or assignment a command follows is not worked out: it may be any of those so far.
	dirs := []string{dir}
	vars := variables{}
	for node := range syntax.Preorder(parsed) {
		vars.note(node)
		for _, name := range vars.texts(programSources(node)) {
			for _, dir := range dirs {
				f.file(name, dir, depth)
			}
		}
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		for _, words := range vars.expand(call.Args) {
			const mostDirs = 8
			if words[0] == "cd" && len(words) > 1 && len(dirs) < mostDirs {
				dirs = append(dirs, path.Join(dirs[len(dirs)-1], words[1]))
				continue
			}
			for _, dir := range dirs {
				f.command(words, dir, depth)
			}
		}
	}
}

// command adds the files that one command runs.
func (f *checkFinder) command(words []string, dir string, depth int) {
	running := false
	for i, word := range words {
		switch name := path.Base(word); {
		case i > 0 && !running:
		case name == "make":
			f.makefile(dir, depth)
		case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name):
			f.packageScripts(words[i+1:], dir, depth)
		case i > 0 && words[i-1] == "-m": // a module of Python's
			f.file(strings.ReplaceAll(word, ".", "/")+".py", dir, depth)
		case strings.ContainsAny(word, " ;"): // as after sh -c
			f.script(word, dir, depth+1)
		case i > 0 || strings.Contains(word, "/"):
			file, _, _ := strings.Cut(word, "::") // a single test of pytest's
			f.file(file, dir, depth)
		}
		running = running || runner().MatchString(path.Base(word)) && (i == 0 || word == "run" || word == "exec")
	}
}

// file adds a file, and follows it if it is a shell script.
func (f *checkFinder) file(name, dir string, depth int) {
	if inside, absolute := strings.CutPrefix(name, "/workspace/"); absolute {
		name = path.Clean(inside)
	} else {
		name = path.Join(dir, name)
	}
	if f.found[name] || name == "." || strings.HasPrefix(path.Base(name), "-") {
		return
	}
	f.found[name] = true
	text := f.read(name)
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(name, "sh") || strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") {
		f.script(text, dir, depth+1)
		f.script(text, path.Dir(name), depth+1) // as $(dirname "$0") gives
	}
}

// follow reports whether something is met for the first time.
func (f *checkFinder) follow(what string) bool {
	first := !f.followed[what]
	f.followed[what] = true
	return first
}

// makefile follows every recipe, whatever the target.
func (f *checkFinder) makefile(dir string, depth int) {
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if !f.follow(path.Join(dir, name)) {
			continue
		}
		for line := range strings.Lines(f.read(path.Join(dir, name))) {
			if recipe, ok := strings.CutPrefix(line, "\t"); ok {
				f.script(strings.TrimSuffix(strings.TrimLeft(strings.TrimSpace(recipe), "@-+"), `\`), dir, depth+1)
			}
		}
	}
}

// packageScripts follows the scripts of package.json that some words name.
func (f *checkFinder) packageScripts(words []string, dir string, depth int) {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(f.read(path.Join(dir, "package.json"))), &manifest) // there may be none
	for _, word := range words {
		for _, name := range []string{"pre" + word, word, "post" + word} {
			if text := manifest.Scripts[name]; text != "" && f.follow(dir+" "+name) {
				f.script(text, dir, depth+1)
			}
		}
	}
}
