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
		if req.Glob != "" && !matchGlob(req.Glob, name, below) {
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
		glob := req.Pattern
		if !strings.ContainsAny(glob, "*?[{/") {
			glob = "*" + glob + "*"
		}
		return func(_, name, below string, _ int) []string {
			if matchGlob(glob, name, below) {
				return []string{name}
			}
			return nil
		}, nil
	}
	re, err := regexp.Compile(req.Pattern)
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2, and a backslash makes a character literal", err)
	}
	in := bufio.NewReaderSize(nil, searchBuffer)
	return func(path, name, _ string, most int) []string { return grep(in, re, path, name, most) }, nil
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

// grep passes over a file that is binary or cannot be read.
func grep(in *bufio.Reader, re *regexp.Regexp, path, name string, most int) (matches []string) {
	file, _, err := openRegular(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	in.Reset(file)
	if start, _ := in.Peek(8000); bytes.IndexByte(start, 0) >= 0 {
		return nil
	}
	for number := 1; len(matches) < most; {
		line, partial, err := in.ReadLine()
		if err != nil {
			break
		}
		if at := re.FindIndex(line); at != nil {
			matches = append(matches, fmt.Sprintf("%s:%d:%s", name, number, around(line, at[0])))
		}
		if !partial {
			number++
		}
	}
	return matches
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
