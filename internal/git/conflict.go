package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Conflict is a merge that git could not finish, as it would leave the files for a person.
type Conflict struct {
	Ours, Theirs Revision
	// Tree has the merged files, with conflict markers. It is in Objects, and must reach no branch.
	Tree    string
	Objects *Objects
	// Messages have git's words on each conflict. They call the sides OURS and THEIRS.
	Messages []string

	// oursLabel and theirsLabel name the sides in the markers. They are ids of new commits, which no file had before.
	oursLabel, theirsLabel string
	// files has each conflicted path. Its counts say how many lines the two sides account for, of each kind of marker that git has written there.
	files map[string]markerCounts
}

// markerCounts counts the lines of a file that look like conflict markers, by their run of signs, such as "=======".
type markerCounts map[string]int

// A Resolver returns the tree that resolves a conflict. The repository must have that tree.
type Resolver func(*Conflict) (tree string, err error)

// FindConflict merges two revisions that conflict. If base is not empty, they count as changes to that commit.
func (r *Repo) FindConflict(ctx context.Context, base string, ours, theirs Revision) (c *Conflict, err error) {
	c = &Conflict{Ours: ours, Theirs: theirs, Objects: r.Objects, files: map[string]markerCounts{}}
	if base != "" {
		ours.Commit = ""
		theirs.Commit = ""
	}
	if c.oursLabel, c.theirsLabel, err = r.commitSides(ours, theirs, base); err != nil {
		return nil, err
	}
	g := r.Objects.writing(r.Git).WithConfig("merge.conflictStyle=diff3")
	fields, err := g.List(ctx, "merge-tree", "--write-tree", "-z", "--messages", "--allow-unrelated-histories", c.oursLabel, c.theirsLabel)
	if len(fields) == 0 || err != nil && !ExitedWithOne(err) {
		return nil, fmt.Errorf("cannot merge the files: %w", err)
	}
	c.Tree = fields[0]
	end := slices.Index(append(fields, ""), "")
	c.readMessages(fields[min(end+1, len(fields)):])
	for path, stages := range readStages(fields[1:end]) {
		if c.files[path], err = c.markersOfSides(path, stages); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// stages has a conflicted path's versions: the base's, ours and theirs.
type stages [3]Entry

// readStages reads lines such as "100644 ID 2\tpath".
func readStages(lines []string) map[string]stages {
	all := map[string]stages{}
	for _, line := range lines {
		info, path, _ := strings.Cut(line, "\t")
		var entry Entry
		var stage int
		if _, err := fmt.Sscanf(info, "%o %s %d", &entry.Mode, &entry.ID, &stage); err == nil && stage >= 1 && stage <= 3 {
			versions := all[path]
			versions[stage-1] = entry
			all[path] = versions
		}
	}
	return all
}

// readMessages reads records of a count, that many paths, a kind and a message.
func (c *Conflict) readMessages(fields []string) {
	names := strings.NewReplacer(" "+c.oursLabel, " OURS", " "+c.theirsLabel, " THEIRS")
	for len(fields) > 0 {
		paths, err := strconv.Atoi(fields[0])
		if err != nil || paths < 0 || len(fields) < paths+3 {
			return
		}
		if kind := fields[paths+1]; kind != "Auto-merging" {
			c.Messages = append(c.Messages, names.Replace(strings.TrimSpace(fields[paths+2])))
		}
		fields = fields[paths+3:]
	}
}

// markersOfSides returns how many marker-like lines a clean merge of a file's versions would have, for each kind of which git has written more.
func (c *Conflict) markersOfSides(path string, versions stages) (markerCounts, error) {
	merged, err := c.Objects.Lookup(c.Tree, path)
	if err != nil {
		return nil, err
	}
	var counts []markerCounts
	for _, file := range append(versions[:], merged) {
		found, _, err := c.findMarkers(c.Objects, file)
		if err != nil {
			return nil, err
		}
		counts = append(counts, found)
	}
	base, ours, theirs, written := counts[0], counts[1], counts[2], counts[3]
	allowed := markerCounts{}
	for run, count := range written {
		if own := max(ours[run], theirs[run], ours[run]+theirs[run]-base[run]); count > own {
			allowed[run] = own
		}
	}
	return allowed, nil
}

// findMarkers counts a file's marker-like lines. Labelled says that some line has a marker with one of this conflict's labels.
func (c *Conflict) findMarkers(objects *Objects, file Entry) (counts markerCounts, labelled bool, err error) {
	counts = markerCounts{}
	if !file.IsFile() {
		return counts, false, nil
	}
	opening, closing := []byte("< "+c.oursLabel), []byte("> "+c.theirsLabel)
	err = objects.ReadEach([]string{file.ID}, func(_ int, content io.Reader, _ int64) error {
		lines := bufio.NewReader(content)
		for atStart := true; ; {
			line, cut, err := lines.ReadLine()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			labelled = labelled || bytes.Contains(line, opening) || bytes.Contains(line, closing)
			if run := markerRun(line); atStart && run != "" {
				counts[run]++
			}
			atStart = !cut
		}
	})
	return counts, labelled, err
}

// markerRun returns the signs that begin a line which looks like a conflict marker. The attribute conflict-marker-size sets their number.
func markerRun(line []byte) string {
	word, label, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
	if len(word) < 3 || bytes.IndexAny(word, "<|=>") != 0 || bytes.Count(word, word[:1]) != len(word) || word[0] == '=' && len(label) > 0 {
		return ""
	}
	return string(word)
}

// Paths returns the conflicted paths, in order.
func (c *Conflict) Paths() []string {
	var paths []string
	for path := range c.files {
		paths = append(paths, movedAside().ReplaceAllString(path, ""))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// A Resolution is what a tree has made of a conflict.
type Resolution struct {
	Tree string
	// Unresolved are the files that still have markers, or a name that git has made up.
	Unresolved []string
	// Doubtful are the files in which one side's change may have been dropped unseen: those with a conflict that no marker
	// shows which are as git has left them, and those without a conflict which have been put back to one side's version.
	Doubtful []string
	// OneSided are the doubtful files, and the conflicted files that have been replaced with one side's version.
	OneSided []string
}

// Judge says what a tree has made of the conflict. Exact has the same files before any filter, which could hide a marker. Both are in objects.
func (c *Conflict) Judge(objects *Objects, tree, exact string) (Resolution, error) {
	resolution := Resolution{Tree: tree}
	changes, err := objects.Diff(c.Tree, tree)
	if err != nil {
		return resolution, err
	}
	paths := slices.AppendSeq(changes.Paths(), maps.Keys(c.files))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		inTree, treeErr := c.isMarked(objects, tree, path)
		inExact, exactErr := c.isMarked(objects, exact, path)
		ours, oursErr := objects.Lookup(c.Ours.Tree, path)
		theirs, theirsErr := objects.Lookup(c.Theirs.Tree, path)
		if err := errors.Join(treeErr, exactErr, oursErr, theirsErr); err != nil {
			return resolution, err
		}
		_, conflicted := c.files[path]
		now, changed := changes[path]
		isOneSide := now == ours.Leaf() || now == theirs.Leaf()
		switch {
		case inTree || inExact:
			resolution.Unresolved = append(resolution.Unresolved, path)
		case conflicted && !changed, !conflicted && isOneSide:
			resolution.Doubtful = append(resolution.Doubtful, path)
			resolution.OneSided = append(resolution.OneSided, path)
		case isOneSide && ours.Leaf() != theirs.Leaf(): // neither side has a name that git has made up
			resolution.OneSided = append(resolution.OneSided, path)
		}
	}
	return resolution, nil
}

// isMarked reports whether a tree's file still shows the conflict.
func (c *Conflict) isMarked(objects *Objects, tree, path string) (bool, error) {
	file, err := objects.Lookup(tree, path)
	if err != nil || !file.Leaf().Exists() {
		return false, err
	}
	if strings.Contains(path, "~"+c.oursLabel) || strings.Contains(path, "~"+c.theirsLabel) {
		return true, nil
	}
	counts, marked, err := c.findMarkers(objects, file)
	for run, allowed := range c.files[path] {
		marked = marked || counts[run] > allowed
	}
	return marked, err
}
