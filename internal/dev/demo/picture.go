package main

import (
	"errors"
	"fmt"
	"html"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/stage"
)

const (
	columns               = 80
	cellWidth, cellHeight = 8.4, 18
	margin                = 16
)

// picture has the same session as a chat in tmux, and draws the screen into a file.
func picture(program, file string) error {
	s, err := stage.New(program, project)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Serve(scripted.New(script))
	s.Set("BERTH_MODEL_PRICE_INPUT=3", "BERTH_MODEL_PRICE_OUTPUT=15", "NO_COLOR=")
	tmux := func(arguments ...string) (string, error) {
		output, err := s.Command("tmux", append([]string{"-u", "-f", "/dev/null", "-S", s.Dir + "/tmux"}, arguments...)...).Output()
		return string(output), err
	}
	if _, err := tmux("new-session", "-d", "-x", fmt.Sprint(columns), "-y", "60", s.Command("berth").Path); err != nil {
		return fmt.Errorf("cannot start tmux: %w", err)
	}
	defer tmux("kill-server") //nolint:errcheck // it may have ended
	var screen string
	for _, step := range [][]string{{"/help lists"}, {"1 file", "fix the failing test", "Enter"}, {"brings in later work", "/merge", "Enter"}} {
		_, err := tmux(append([]string{"send-keys"}, step[1:]...)...)
		for deadline := time.Now().Add(2 * time.Minute); err == nil && !strings.Contains(screen, step[0]); time.Sleep(200 * time.Millisecond) {
			if screen, err = tmux("capture-pane", "-e", "-p"); time.Now().After(deadline) {
				err = errors.New("the chat never showed " + step[0])
			}
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(file, []byte(drawScreen(strings.TrimRight(screen, "\n"))), 0o644)
}

var (
	styledText = regexp.MustCompile("(?:\x1b\\[([0-9;]*)m)?([^\x1b]*)")
	attributes = map[string]string{
		"1": ` font-weight="bold"`, "2": ` fill-opacity="0.6"`, "3": ` font-style="italic"`,
		"31": ` fill="#f47067"`, "32": ` fill="#6bc46d"`, "33": ` fill="#daaa3f"`, "36": ` fill="#56d4dd"`,
	}
)

// drawScreen turns text with SGR codes into SVG.
func drawScreen(screen string) string {
	rows := strings.Split(screen, "\n")
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" fill="#d1d7e0" font-size="14" `+
		`font-family="ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace">`+"\n"+`<rect width="100%%" height="100%%" rx="8" fill="#1c2128"/>`+"\n",
		columns*cellWidth+2*margin, len(rows)*cellHeight+2*margin)
	var codes []string
	for y, row := range rows {
		x := 0
		for _, part := range styledText.FindAllStringSubmatch(row, -1) {
			if strings.HasPrefix(part[0], "\x1b") {
				codes = apply(codes, part[1])
			}
			if strings.TrimSpace(part[2]) != "" {
				fmt.Fprintf(&svg, `<text x="%.1f" y="%d"`, margin+float64(x)*cellWidth, margin+13+y*cellHeight)
				for _, code := range codes {
					svg.WriteString(attributes[code])
				}
				fmt.Fprintf(&svg, ">%s</text>\n", html.EscapeString(strings.ReplaceAll(part[2], " ", "\u00a0"))) // which no viewer collapses
			}
			x += utf8.RuneCountInString(part[2])
		}
	}
	return svg.String() + "</svg>\n"
}

func apply(codes []string, sequence string) []string {
	for code := range strings.SplitSeq(sequence, ";") {
		ends := func(old string) bool {
			return code == "0" || code == "" || old == code || isColour(code) && isColour(old)
		}
		codes = append(slices.DeleteFunc(codes, ends), code)
	}
	return codes
}

func isColour(code string) bool { return len(code) == 2 && code[0] == '3' }
