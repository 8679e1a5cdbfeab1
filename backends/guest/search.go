package guest

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
)

const (
	maxMatchLength = 300
	// A longer line is searched in pieces of this size.
	searchBuffer = 1 << 20
)

func (g *guest) search(ctx context.Context, req wire.Search) (wire.Matches, error) {
	find, err := newFinder(req)
	if err != nil {
		return wire.Matches{}, err
	}
	top := g.locate(req.Path)
	if _, err := os.Stat(top); err != nil {
		return wire.Matches{}, explain("search", req.Path, err)
	}
	var found wire.Matches
	limit := max(0, min(req.Limit, wire.MaxMatches))
	for path := range g.filesBelow(top) {
		if ctx.Err() != nil {
			return found, ctx.Err()
		}
		name := strings.TrimPrefix(path, g.options.Workspace+"/")
		below := strings.TrimPrefix(path, top+"/")
		if req.Glob != "" && !matchName(req.Glob, name, below) {
			continue
		}
		found.Lines = append(found.Lines, find(path, name, below, limit+1-len(found.Lines))...)
		if len(found.Lines) > limit {
			return wire.Matches{Lines: found.Lines[:limit], More: true}, nil
		}
	}
	return found, nil
}

// finder returns a file's first matches, up to most. Its name is relative to the workspace, and
// below is relative to the folder that is searched.
type finder func(path, name, below string, most int) []string

func newFinder(req wire.Search) (finder, error) {
	if req.Names {
		return nameFinder(req), nil
	}
	pattern := req.Pattern
	if req.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2, and a backslash makes a character literal", err)
	}
	g := grep{in: bufio.NewReaderSize(nil, searchBuffer), re: re, context: req.Context}
	return func(path, name, _ string, most int) []string {
		if !req.PathsOnly {
			return g.lines(path, name, most)
		}
		if len(g.lines(path, name, 1)) > 0 {
			return []string{name}
		}
		return nil
	}, nil
}

func nameFinder(req wire.Search) finder {
	fold := func(text string) string { return text }
	if req.IgnoreCase {
		fold = strings.ToLower
	}
	glob := fold(req.Pattern)
	isPlain := !strings.ContainsAny(glob, "*?{/")
	return func(_, name, below string, _ int) []string {
		if isPlain && strings.Contains(fold(filepath.Base(name)), glob) || matchName(glob, fold(name), fold(below)) {
			return []string{name}
		}
		return nil
	}
}

// matchName also takes square brackets for themselves, since web frameworks name files such as [slug].tsx.
func matchName(glob, name, below string) bool {
	return matchGlob(glob, name, below) || strings.Contains(glob, "[") && matchGlob(strings.ReplaceAll(glob, "[", `\[`), name, below)
}

// matchGlob adds {a,b} to the syntax of ignore files.
func matchGlob(glob string, name, below string) bool {
	before, rest, opened := strings.Cut(glob, "{")
	choices, after, closed := strings.Cut(rest, "}")
	if !opened || !closed || strings.Count(glob, "{") > 3 {
		glob = strings.TrimPrefix(glob, "./")
		return change.Match(glob, below) || change.Match(glob, name)
	}
	for choice := range strings.SplitSeq(choices, ",") {
		if matchGlob(before+choice+after, name, below) {
			return true
		}
	}
	return false
}

// A grep finds the lines that match an expression, and as many lines on each side as context says.
type grep struct {
	in      *bufio.Reader
	re      *regexp.Regexp
	context int
}

// lines passes over a file that is binary or cannot be read. It stops once it has at least most lines.
func (g grep) lines(path, name string, most int) (found []string) {
	file, _, err := openRegular(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	g.in.Reset(file)
	if start, _ := g.in.Peek(8000); bytes.IndexByte(start, 0) >= 0 {
		return nil
	}
	// above has the latest lines that were not taken. owed counts those that are still to follow a match.
	var above []string
	owed := 0
	for number := 1; len(found) < most; {
		line, partial, err := g.in.ReadLine()
		if err != nil {
			break
		}
		result := func(at int) string { return fmt.Sprintf("%s:%d:%s", name, number, around(line, at)) }
		switch at := g.re.FindIndex(line); {
		case at != nil:
			found = append(append(found, above...), result(at[0]))
			above = nil
			owed = g.context
		case owed > 0:
			found = append(found, result(0))
			owed--
		case g.context > 0:
			above = append(above[max(0, len(above)+1-g.context):], result(0))
		}
		if !partial {
			number++
		}
	}
	return found
}

func around(line []byte, at int) string {
	if len(line) <= maxMatchLength {
		return string(line)
	}
	from := max(0, at-maxMatchLength/3)
	return "[...] " + string(line[from:min(len(line), from+maxMatchLength)]) + " [...]"
}

// filesBelow leaves out ignored files, unless top holds no others or lies
// outside the workspace.
func (g *guest) filesBelow(top string) iter.Seq[string] {
	return func(yield func(string) bool) {
		files, _ := g.workspace.Peek() // without them, the walk below does the job
		counted := false
		for _, f := range files {
			path := g.options.Workspace + "/" + f.Path
			if strings.HasPrefix(path, top+"/") && strings.HasPrefix(top+"/", g.options.Workspace+"/") {
				counted = true
				if !yield(path) {
					return
				}
			}
		}
		if !counted {
			walk(top, yield)
		}
	}
}

func walk(top string, yield func(string) bool) {
	if info, err := os.Stat(top); err != nil || !info.IsDir() {
		yield(top)
		return
	}
	_ = filepath.WalkDir(top+"/", func(path string, d fs.DirEntry, _ error) error {
		switch {
		case d == nil:
		case d.IsDir() && (d.Name() == ".git" || path == "/proc" || path == "/sys"):
			return fs.SkipDir
		case !d.IsDir() && !yield(path):
			return fs.SkipAll
		}
		return nil
	})
}
