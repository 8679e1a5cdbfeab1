package images

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

const (
	tailLines  = 12
	stepLength = 72
)

// buildLog follows the output of a build, and keeps what a failure has to show.
type buildLog struct {
	step    func(string)
	lines   []string // the last of the current step
	partial string
	based   bool // the base is there
	begun   bool
}

func (l *buildLog) follow(body io.Reader) error {
	for decoder := json.NewDecoder(body); ; {
		var event struct {
			Stream      string
			ErrorDetail struct{ Message string }
		}
		switch err := decoder.Decode(&event); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case event.ErrorDetail.Message != "":
			l.write("\n")
			return errors.New(brief(event.ErrorDetail.Message))
		}
		l.write(event.Stream)
	}
}

// colours are what the builder wraps a command's standard error in.
var colours = strings.NewReplacer("\x1b[91m", "", "\x1b[0m", "")

func (l *buildLog) write(text string) {
	lines := strings.Split(l.partial+colours.Replace(text), "\n")
	l.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		l.add(strings.Join(strings.Fields(line), " "))
	}
}

func (l *buildLog) add(line string) {
	switch {
	case strings.HasPrefix(line, "Step "), strings.HasPrefix(line, "STEP "): // Docker's, and Podman's
		l.begun, l.lines = true, []string{shorten(line)}
		l.report(line)
	case strings.HasPrefix(line, "--->"), strings.HasPrefix(line, "--> "):
		l.based = true // the first layer that is named is the base's
	case line != "" && !strings.Contains(line, "intermediate container"):
		l.lines = append(l.lines[max(0, len(l.lines)-tailLines+1):], line)
		// One step takes nearly all the time, so apt's own progress counts too.
		if strings.HasPrefix(line, "Get:") || strings.HasPrefix(line, "Unpacking ") || strings.HasPrefix(line, "Setting up ") {
			l.report(line)
		}
	}
}

func (l *buildLog) report(line string) {
	if l.step != nil {
		l.step(shorten(line))
	}
}

// tail returns the lines, each indented after a line break.
func (l *buildLog) tail() string { return strings.Join(append([]string{""}, l.lines...), "\n  ") }

func (l *buildLog) cure() string {
	const otherwise = ", or set terminal.docker_image to an image of your own"
	switch tail := l.tail(); {
	case !l.begun:
		return "check that this engine can build images" + otherwise
	case !l.based:
		return "check that `docker pull` can fetch the base, or name another with `berth image build --base`"
	case strings.Contains(tail, "apt-get: not found"), strings.Contains(tail, "unable to find user root"):
		return "the base must be Debian or one of its kind, with apt-get"
	case strings.Contains(tail, "No space left"), strings.Contains(tail, "enough free space"):
		return "make room on the engine's disk; `docker system df` shows what takes it"
	}
	return "check that containers can reach the base's package mirror (set http_proxy if they need one)" + otherwise
}

// brief takes the whole command out of the builder's message about its failure.
func brief(message string) string {
	for _, words := range []string{"' returned a non-zero code: ", `": while running runtime: exit status `} { // Docker's, and Podman's
		if _, code, ok := strings.Cut(message, words); ok {
			return "a step ended with exit code " + strings.TrimSpace(code)
		}
	}
	return message
}

func shorten(line string) string {
	if runes := []rune(line); len(runes) > stepLength {
		return string(runes[:stepLength-3]) + "..."
	}
	return line
}
