// Package highlight colours source code.
//
// The rules for the languages are in a program of their own, which only the page starts. Linked in, they
// would cost every command a millisecond and every session half a megabyte. A program can also be ended
// when a model's file sends a rule's pattern astray.
package highlight

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth"
	"github.com/berth/berth/internal/program"
	"github.com/berth/berth/internal/ui/page/highlight/internal/wire"
)

//go:embed internal/lexer/main.go internal/wire/wire.go
var lexerSource embed.FS

const (
	// patience is how long the lexer gets for one request. Lines stay plain after that, and beside a line of over longestLine bytes.
	patience    = 3 * time.Second
	longestLine = 2000
	// firstWait is how long after its start a highlighter waits for a lexer that must be compiled.
	firstWait = 15 * time.Second
)

// A Highlighter may be used by several goroutines. The nil highlighter leaves all text plain.
type Highlighter struct {
	path string
	// settled ends when the program is there, cannot be had, or is no longer waited for. Made is closed once it has been tried.
	settled context.Context
	made    chan struct{}

	mu    sync.Mutex
	lexer *lexer
}

// Start puts the lexer into a folder, in the background. Report hears if that takes long, or fails. The caller ends ctx, and then calls Close.
func Start(ctx context.Context, dir string, report func(string)) *Highlighter {
	name := fmt.Sprintf("lexer-%s-%s-%s", runtime.GOOS, runtime.GOARCH, program.Version(lexerSource, berth.Module))
	settled, settle := context.WithTimeout(ctx, firstWait)
	h := &Highlighter{path: filepath.Join(dir, name), settled: settled, made: make(chan struct{})}
	const folder = "internal/ui/page/highlight"
	source := program.Program{
		What: "the page's highlighter", GOOS: runtime.GOOS, GOARCH: runtime.GOARCH, Main: "./" + folder + "/internal/lexer",
		Carried: program.CarriedForHost("lexer"),
		Source: func(dir string) error {
			return errors.Join(os.CopyFS(dir, berth.Module), os.CopyFS(filepath.Join(dir, folder), lexerSource))
		},
		Compiling: func() { report("compiling the page's highlighter, once") },
	}
	go func() {
		defer close(h.made)
		defer settle()
		if err := source.Put(ctx, h.path); err != nil && ctx.Err() == nil {
			report("code is shown without colours: " + err.Error())
		}
		h.ask(wire.Request{}) // which starts the lexer before the first page needs it
	}()
	return h
}

// Close ends the lexer.
func (h *Highlighter) Close() {
	<-h.made
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lexer.end()
	h.lexer = nil
	h.path = ""
}

// File colours some lines of a file that follow each other. Their text stays exactly as it is.
func (h *Highlighter) File(name string, texts []string) []Line {
	return h.colour(wire.Request{File: path.Base(name), Lines: texts})
}

// Language is [Highlighter.File] for the name of a language, which may be empty.
func (h *Highlighter) Language(name string, texts []string) []Line {
	return h.colour(wire.Request{Language: name, Lines: texts})
}

func (h *Highlighter) colour(request wire.Request) []Line {
	var reply wire.Reply
	tooLong := slices.ContainsFunc(request.Lines, func(text string) bool { return len(text) > longestLine })
	if h != nil && request.File+request.Language != "" && len(request.Lines) > 0 && !tooLong {
		<-h.settled.Done()
		reply = h.ask(request)
	}
	lines := make([]Line, len(request.Lines))
	for i, text := range request.Lines {
		lines[i] = Line{{Text: text}}
		if i < len(reply) && Line(reply[i]).text() == text {
			lines[i] = reply[i]
		}
	}
	return lines
}

// ask returns nothing if the lexer fails. The next request then gets a new lexer.
func (h *Highlighter) ask(request wire.Request) (reply wire.Reply) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lexer == nil && h.path != "" {
		h.lexer = startLexer(h.path)
	}
	running := h.lexer
	if running == nil {
		return nil
	}
	defer time.AfterFunc(patience, running.kill).Stop()
	if running.requests.Encode(request) != nil || running.replies.Decode(&reply) != nil {
		running.end()
		h.lexer = nil
		return nil
	}
	return reply
}

// A lexer is the program at work. It also ends when Berth does, since its input then ends.
type lexer struct {
	cmd      *exec.Cmd
	requests *json.Encoder
	replies  *json.Decoder
}

// startLexer returns nil if the program is not there.
func startLexer(path string) *lexer {
	cmd := exec.Command(path)
	cmd.Env = []string{} // it has no need of the user's keys
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if inputErr != nil || outputErr != nil || cmd.Start() != nil {
		return nil
	}
	return &lexer{cmd: cmd, requests: json.NewEncoder(input), replies: json.NewDecoder(output)}
}

func (l *lexer) kill() { _ = l.cmd.Process.Kill() } // it may have ended

func (l *lexer) end() {
	if l != nil {
		l.kill()
		_ = l.cmd.Wait() // it has been killed
	}
}
