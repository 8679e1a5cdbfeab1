package highlight

import (
	"html/template"
	"strings"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/page/highlight/internal/wire"
)

// A Line is a line's text, in coloured pieces.
type Line []wire.Piece

func (l Line) text() string {
	var text strings.Builder
	for _, piece := range l {
		text.WriteString(piece.Text)
	}
	return text.String()
}

// HTML returns the line inert and escaped. Marks are the offsets, in order, at which a marked part begins and ends in turn.
func (l Line) HTML(marks []int) template.HTML {
	var out strings.Builder
	offset, marked := 0, false
	for _, piece := range l {
		for text := piece.Text; text != ""; {
			for len(marks) > 0 && marks[0] <= offset {
				marks, marked = marks[1:], !marked
			}
			length := len(text)
			if len(marks) > 0 {
				length = min(length, marks[0]-offset)
			}
			out.WriteString(element(piece.Class, marked, text[:length]))
			text, offset = text[length:], offset+length
		}
	}
	return template.HTML(out.String()) //nolint:gosec // element escapes all text
}

func element(class string, marked bool, text string) string {
	html := template.HTMLEscapeString(display.Inert(text))
	if class != "" {
		html = `<span class="` + class + `">` + html + "</span>"
	}
	if marked {
		html = "<mark>" + html + "</mark>"
	}
	return html
}
