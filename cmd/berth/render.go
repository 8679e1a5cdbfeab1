package main

import (
	"fmt"
	"strings"

	"github.com/berth/berth/internal/markdown"
)

// renderAnswer returns a whole text in Markdown as lines.
func renderAnswer(s *screen, text string) string {
	renderer := markdown.New(func() int { return s.columns() - 1 }, s.colour)
	return asLines(append(renderer.Write(inert(text)), renderer.Flush()...))
}

func asLines(rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return strings.Join(rows, "\n") + "\n"
}

var patchStyles = map[byte]string{'+': green, '-': red, '@': cyan, '\\': dim}

// renderPatch colours a patch, with one line for each file's header. With most, it has only so many rows, each cut to the window.
func renderPatch(s *screen, patch string, most int) string {
	var rows []string
	inHeader, lines := false, strings.Split(strings.TrimSuffix(patch, "\n"), "\n")
	for i, line := range lines {
		if most > 0 && len(rows) == most {
			rows = append(rows, s.style(dim, fmt.Sprintf("... and %d more lines; /diff shows all", len(lines)-i)))
			break
		}
		style := ""
		switch names, isHeader := strings.CutPrefix(line, "diff --git "); {
		case isHeader:
			inHeader, style, line = true, bold, fileOf(names)
		case inHeader && (strings.HasPrefix(line, "Binary files") || line == "GIT binary patch"):
			style, line = dim, "(binary)"
		case inHeader && strings.HasPrefix(line, "deleted file"):
			style, line = dim, "(deleted)"
		case inHeader && (strings.HasPrefix(line, "new mode") || strings.HasPrefix(line, "rename from")):
			style = dim
		case line == "" || inHeader && !strings.HasPrefix(line, "@@"):
			continue
		default:
			inHeader, style = false, patchStyles[line[0]]
		}
		if line = inert(strings.TrimSuffix(line, "\r")); most > 0 {
			line = cutTo(strings.ReplaceAll(line, "\t", "    "), s.columns()-1)
		}
		rows = append(rows, s.style(style, line))
	}
	return asLines(rows)
}

// fileOf returns the new one of the two names in a patch's header.
func fileOf(names string) string {
	if half := len(names) / 2; len(names) > 4 && names[2:half] == names[min(half+3, len(names)):] {
		return names[2:half]
	}
	_, name, _ := strings.Cut(strings.ReplaceAll(names, ` "b/`, ` b/"`), " b/")
	return name
}
