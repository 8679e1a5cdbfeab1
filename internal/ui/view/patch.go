package view

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/berth/berth/internal/ui/display"
)

var patchStyles = map[byte]Style{'+': Good, '-': Bad, '@': Accent, '\\': Faint}

// Patch styles a git patch for reading, with each file's header reduced to the file's name.
// With a limit above zero it has at most that many rows of the patch, each cut to the width.
func Patch(patch string, limit, width int) (rows Rows) {
	lines := strings.Split(strings.TrimSuffix(patch, "\n"), "\n")
	inHeader := false
	for i, line := range lines {
		if limit > 0 && len(rows) == limit {
			rows.add(Faint.Textf("... and %d more lines; /diff shows all", len(lines)-i))
			break
		}
		names, startsFile := strings.CutPrefix(line, "diff --git ")
		inHeader = startsFile || inHeader && !strings.HasPrefix(line, "@@")
		var span Span
		switch {
		case startsFile:
			span = Strong.Text(newName(names))
		case inHeader && (strings.HasPrefix(line, "Binary files") || line == "GIT binary patch"):
			span = Faint.Text("(binary)")
		case inHeader && strings.HasPrefix(line, "deleted file"):
			span = Faint.Text("(deleted)")
		case inHeader && (strings.HasPrefix(line, "new mode") || strings.HasPrefix(line, "rename from")):
			span = Faint.Text(line)
		case inHeader || line == "":
			continue
		default:
			span = patchStyles[line[0]].Text(line)
		}
		span.Text = display.Inert(strings.TrimSuffix(span.Text, "\r"))
		if limit > 0 {
			span.Text = display.Cut(strings.ReplaceAll(span.Text, "\t", "    "), width-1)
		}
		rows.add(span)
	}
	return rows
}

// newName returns the file's new name from the "a/OLD b/NEW" of a patch's header.
func newName(names string) string {
	// A name may itself contain " b/", so the usual case of two equal names is tried first.
	if half := len(names) / 2; len(names) > 4 && names[2:half] == names[min(half+3, len(names)):] {
		return names[2:half]
	}
	_, name, _ := strings.Cut(strings.ReplaceAll(names, ` "b/`, ` b/"`), " b/")
	return name
}

// WholePatch gives show each line of a git patch as it is read, styled and inert. It returns the number of lines.
func WholePatch(patch io.Reader, show func(...Row)) (count int, err error) {
	inHeader := false
	for lines := bufio.NewReader(patch); ; count++ {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return count, err
		}
		inHeader = strings.HasPrefix(line, "diff ") || inHeader && !strings.HasPrefix(line, "@@")
		style := patchStyles[line[0]]
		if inHeader {
			style = Strong
		}
		show(Row{style.Text(strings.TrimSuffix(display.Inert(line), "\n"))})
	}
}
