// Package included finds the secrets in the ignored files that
// .worktreeinclude copies into a sandbox, and keeps them for later processes.
package included

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/secrets"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy/secret"
)

// Bounds on one search, since a pattern may take in all of node_modules.
const (
	maxFiles     = 5000
	maxFileSize  = 1 << 20
	maxTotalSize = 16 << 20
	maxValues    = 2000
	maxValueSize = 8 << 10
	// maxValuesSize bounds the bytes of all values together, on which the masker's memory depends.
	maxValuesSize = 128 << 10
	// leastCopySize is the size below which two files may be equal by chance.
	leastCopySize = 8
)

// generatedFolders hold what tools have installed or built. Their examples of keys are nobody's secrets.
var generatedFolders = strings.Fields(`node_modules bower_components vendor venv .venv site-packages __pycache__ .tox .mypy_cache .pytest_cache .ruff_cache
	target dist build .next .nuxt .cache .turbo .gradle .yarn .pnpm-store Pods coverage`)

// Found is what is known of some copied files.
type Found struct {
	Values []secret.Value
	// Files has the paths of the files, by the digests of their contents.
	Files map[string]string
}

// Search reads the files at paths in a checkout, the likeliest first. It also
// returns the paths of those that may hold secrets and were beyond its bounds.
func Search(checkout string, paths []string) (found Found, unsearched []string) {
	s := search{Found: Found{Files: map[string]string{}}, known: map[string]bool{}}
	for i, c := range candidates(paths) {
		whole := i < maxFiles && s.totalSize < maxTotalSize && s.addFile(checkout, c.path)
		if !whole {
			unsearched = append(unsearched, c.path)
		}
	}
	return s.Found, unsearched
}

type candidate struct {
	path string
	// rank is the kind of the file, or generatedRank.
	rank secrets.FileKind
}

// generatedRank puts a file of a generated folder behind every kind of file.
const generatedRank = secrets.OtherFile + 1

// candidates takes only the dotenv files from generated folders, and those last.
func candidates(paths []string) (list []candidate) {
	for _, path := range paths {
		if kind := secrets.KindOfFile(path); generatedFolder(path) == "" {
			list = append(list, candidate{path, kind})
		} else if kind == secrets.DotenvFile {
			list = append(list, candidate{path, generatedRank})
		}
	}
	slices.SortFunc(list, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Count(a.path, "/")-strings.Count(b.path, "/"), strings.Compare(a.path, b.path))
	})
	return list
}

// generatedFolder returns the outermost one that a path lies in, with its slash, or nothing.
func generatedFolder(path string) string {
	end := 0
	for part := range strings.SplitAfterSeq(path, "/") {
		end += len(part)
		if name, isFolder := strings.CutSuffix(part, "/"); isFolder && slices.Contains(generatedFolders, name) {
			return path[:end]
		}
	}
	return ""
}

type search struct {
	Found
	known                 map[string]bool
	totalSize, valuesSize int
}

// addFile reports false if it has had to leave something out. It follows no link, since the sandbox gets only the link.
func (s *search) addFile(checkout, path string) bool {
	name := filepath.Join(checkout, path)
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return true
	}
	data, err := userfile.ReadFile(name, maxFileSize)
	if err != nil {
		return secrets.KindOfFile(path) == secrets.OtherFile // such as a video or a database
	}
	s.totalSize += len(data)
	if key := digest(data); len(data) >= leastCopySize && s.Files[key] == "" {
		s.Files[key] = path
	}
	text, _ := userfile.Text(data)
	inFile := secrets.InFile(path, strings.ReplaceAll(text, "\x00", ""), maxValues)
	whole := len(inFile) <= maxValues
	if bytes.IndexByte(data, 0) >= 0 {
		inFile = withWideForms(inFile)
	}
	for _, value := range inFile {
		switch size := len(value.Value); {
		case s.known[value.Value]:
		case len(s.Values) == maxValues || size > maxValueSize || s.valuesSize+size > maxValuesSize:
			whole = false
		default:
			s.known[value.Value] = true
			s.valuesSize += size
			s.Values = append(s.Values, secret.Value{Name: value.Name, Text: value.Value})
		}
	}
	return whole
}

// withWideForms adds each secret as the model sees it when a command prints UTF-16: with a replacement character for each zero.
func withWideForms(inFile []secrets.Secret) (all []secrets.Secret) {
	for _, s := range inFile {
		wide := strings.Join(strings.Split(s.Value, ""), "\ufffd")
		all = append(all, s, secrets.Secret{Name: s.Name, Value: wide})
	}
	return all
}

// digest is the same whatever git makes of the line endings.
func digest(content []byte) string {
	text, _ := userfile.Text(content)
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.TrimSpace(text))))
}

// Original returns the path of the file that some content is a copy of, or nothing.
func (f Found) Original(content string) string {
	if len(f.Files) == 0 || len(content) < leastCopySize || len(content) > 2*maxFileSize {
		return ""
	}
	return f.Files[digest([]byte(content))]
}

// Names lists paths in a bounded text: first the likeliest to hold secrets, and a generated folder as a whole.
func Names(paths []string) string {
	const most = 10
	var names []string
	counts := map[string]int{}
	for _, c := range candidates(paths) {
		if c.rank != generatedRank {
			names = append(names, c.path)
		}
	}
	for _, path := range paths {
		if folder := generatedFolder(path); folder != "" {
			counts[folder]++
		}
	}
	names = append(names, slices.Sorted(maps.Keys(counts))...)
	names = names[:min(len(names), most)]
	left := len(paths)
	for i, name := range names {
		left -= max(counts[name], 1)
		names[i] = fmt.Sprintf("%.200s", name)
		if counts[name] > 1 {
			names[i] += fmt.Sprintf(" (%d files)", counts[name])
		}
	}
	if left > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), left)
	}
	return strings.Join(names, ", ")
}
