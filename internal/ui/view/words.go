package view

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/ui/display"
)

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// age returns the time since t in its largest sensible unit, such as "5m".
func age(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd", int(d.Hours()/24))
	}
}

// shortNumber abbreviates thousands, as in "1.5k" and "200k".
func shortNumber(n int) string {
	switch {
	case n < 1000:
		return strconv.Itoa(n)
	case n < 10_000:
		return fmt.Sprintf("%.1fk", float64(n)/1000)
	}
	return fmt.Sprintf("%dk", n/1000)
}

// spending returns a number of turns with their tokens, and with their cost if that is known.
func spending(turns int, usage model.Usage) string {
	text := fmt.Sprintf("%s, %d tokens in", plural(turns, "turn"), usage.Input)
	if usage.Cached > 0 {
		text += fmt.Sprintf(" (%d cached)", usage.Cached)
	}
	text += fmt.Sprintf(", %d out", usage.Output)
	if usage.Cost != nil {
		text += fmt.Sprintf(", $%.4f", *usage.Cost)
	}
	return text
}

func confinement(confined bool) string {
	if confined {
		return "confined"
	}
	return "not confined"
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// outputTail returns the last lines of a command's output, inert and indented.
func outputTail(output string) string {
	const maxLines = 8
	lines := strings.Split(strings.TrimRight(output, "\n"), "\n")
	if extra := len(lines) - maxLines; extra > 0 {
		lines = append([]string{"(" + plural(extra, "line") + " before; --json has all)"}, lines[extra:]...)
	}
	return "  " + strings.ReplaceAll(display.Inert(strings.Join(lines, "\n")), "\n", "\n  ")
}
