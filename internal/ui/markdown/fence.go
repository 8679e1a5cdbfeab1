package markdown

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/display"
)

// fence is an open block of code. Its rows have nothing at their left and are not wrapped, so that they can be copied.
type fence struct {
	marker string
	indent int
	diff   bool
}

// fenceMarker returns the backticks or tildes with which text opens a fence.
func fenceMarker(text string) string {
	if n := run(text, '`'); n >= 3 && !strings.Contains(text[n:], "`") {
		return text[:n]
	}
	if n := run(text, '~'); n >= 3 {
		return text[:n]
	}
	return ""
}

func (r *Renderer) openFence(p place) {
	if p.kept < len(p.nest) && p.nest[len(p.nest)-1] != quote {
		r.emit(strings.TrimRight(r.prefix(p.kept), " "))
	}
	indent, text := indentation(p.text)
	marker := fenceMarker(text)
	label := strings.Join(strings.Fields(text[len(marker):]), " ")
	language, _, _ := strings.Cut(strings.ToLower(label), " ")
	r.fence = fence{marker, indent, language == "diff" || language == "patch" || language == "udiff"}
	if label != "" {
		label = "── " + label + " "
	}
	r.border(label)
}

func (r *Renderer) closeFence() {
	r.fence = fence{}
	r.border("")
}

// border is short, so that it survives a window that is made narrower.
func (r *Renderer) border(label string) {
	r.emit(r.paint(dim, label+strings.Repeat("─", max(0, min(r.width(), 40)-display.Width(label)))))
}

// code takes a line, unless it is outside the quote that the fence is in.
func (r *Renderer) code(line string) bool {
	kept, text := follow(r.nest, line)
	if slices.Contains(r.nest[kept:], quote) {
		r.closeFence()
		return false
	}
	indent, rest := indentation(text)
	if indent < r.fence.indent+4 && strings.HasPrefix(rest, r.fence.marker) && strings.Trim(rest, rest[:1]+" \t") == "" {
		r.closeFence()
		return true
	}
	if text = unindent(text, r.fence.indent); r.fence.diff {
		text = r.paint(diffStyle(text), text)
	}
	r.emit(text)
	return true
}

func diffStyle(line string) style {
	switch {
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "diff "):
		return bold
	case strings.HasPrefix(line, "@@"):
		return cyan
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	}
	return 0
}
