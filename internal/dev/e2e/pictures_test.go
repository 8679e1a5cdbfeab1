package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/pictures"
	"github.com/berth/berth/internal/dev/scripted"
)

// base64OfPNG is how every PNG begins in base64.
const base64OfPNG = "iVBORw0KGg"

// picture returns a file that is known by its width.
func picture(width int) string { return string(pictures.PNG(width, 20, 0)) }

func widthsIn(request scripted.Request) string {
	widths := []int{}
	for _, image := range request.Images() {
		widths = append(widths, image.Width)
	}
	return fmt.Sprint(widths)
}

func reading(path string) scripted.Reply { return scripted.Use("read_file", args{"path": path}) }

func (w *world) storedPictures() int {
	files, err := filepath.Glob(w.berthHome + "/sessions/*/images/*")
	expect.NoError(w, err)
	return len(files)
}

func TestPicturesAreSentStoredAndRemoved(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"chat_completions", "anthropic_messages", "codex_responses"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "logo.png", picture(30))
			w.write("../one", picture(21), "../two", picture(22), "../three", picture(4000))
			model := newProvider("main", mode, scripted.Steps(reading("logo.png"), scripted.Say("done")))
			w.chain(model)
			events := w.berth("run", "--events", "--image", "../one", "--image", "../two", "look").want(0).stdout
			expect.Equal(t, "the first turn", widthsIn(lastRequest(model.Server)), "[21 22 30]")
			w.berth("chat", "-c", "-q", "and this", "--image", "../three").want(0)
			expect.Equal(t, "after a resume", widthsIn(lastRequest(model.Server)), "[21 22 30 2000]")
			w.wantNoRefusals(model.Server)

			log := w.berth("log", "last").want(0).stdout
			expect.Contains(t, events+log, `"images":[{"name":"one"`, `"images":[{"name":"logo.png"`, "[picture: three (2000x10)]")
			expect.Lacks(t, events+log+w.read(w.berthHome+"/logs/agent.log")+w.read(w.berthHome+"/berth.db"), base64OfPNG)
			expect.Equal(t, "stored pictures", w.storedPictures(), 4)
			w.berth("discard", "last").want(0)
			expect.Equal(t, "stored after the discard", w.storedPictures(), 0)
		})
	}
}

func TestAWrongPictureStartsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a.png", "words", "cut.png", picture(30)[:50])
	w.serve(scripted.Steps(scripted.Say("done")))
	w.sh("mkfifo ../pipe.png")
	for file, want := range map[string]string{"a.png": "no picture", "cut.png": "cut short", "gone.png": "no such file", "../pipe.png": "not a regular file", ".": "not a regular file"} {
		expect.Contains(t, w.berth("run", "--image", file, "look").want(2).stderr, "cannot read the picture "+file, want)
	}
	w.berth("run", "--bg", "--image", "a.png", "look").want(2)
	w.berth("chat", "-q", "look", "--image", "a.png").want(2)
	expect.Equal(t, "sessions", strings.TrimSpace(w.berth("ls", "--json").want(0).stdout), "[]")
}

func TestAPictureReachesAttemptsForksAndTheBackground(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a.png", picture(21))
	model := w.serve(scripted.Steps(scripted.Say("done")))
	id := w.berth("run", "--json", "--bg", "--image", "a.png", "look").want(0).info().Session
	w.berth("wait", id).want(0)
	w.berth("run", "--fork", id, "--image", "a.png", "look").want(0)
	w.berth("run", "--attempts", "2", "--image", "a.png", "look").want(0)
	expect.Equal(t, "requests", len(model.Requests()), 4)
	for _, request := range model.Requests() {
		expect.Equal(t, "pictures", widthsIn(request), "[21]")
	}
}

func TestAPictureSurvivesACrashBeforeTheFirstReply(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.write("../a.png", picture(21))
	model := w.serve(inTurn(scripted.Reply{Stall: true}, scripted.Say("done")))
	run := w.spawn("run", "--image", "../a.png", "look")
	w.until("the first request", func() bool { return len(model.Requests()) == 1 })
	run.kill()
	w.sh("rm ../a.png")
	w.berth("run", "-c").want(0)
	expect.Equal(t, "pictures", widthsIn(lastRequest(model)), "[21]")
}

func TestAFallbackThatCannotSeeGoesOnWithSentences(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a.png", picture(21), "b.png", picture(22))
	seeing := newProvider("seeing", "anthropic_messages", scripted.Steps(reading("b.png"), unpaid))
	blind := newProvider("blind", "chat_completions", inTurn(reading("b.png"), scripted.Say("done")))
	blind.NoImages = true
	w.chain(seeing, blind)
	expect.Contains(t, w.berth("run", "--image", "a.png", "look").want(0).stderr, "model-of-blind does not get your picture a.png")
	expect.Equal(t, "refusals", len(blind.Refusals()), 1)
	expect.Contains(t, toolResults(blind.Server)[1], "[The picture b.png (22x20) is not shown: the model cannot see pictures.]")
}

func TestReadsOfPicturesAndTextRunSideBySideOnEachBackend(t *testing.T) {
	t.Parallel()
	large := picture(22) + strings.Repeat("\x00", 9<<20) // more than one message of the stream holds
	onEachBackend(t, []string{"a.png", picture(21), "large.png", large, "private.png", picture(23), "text", "one\n"}, func(w *world) {
		w.settings("approvals: {deny: ['read_file *private*']}")
		search := scripted.Use("search_files", args{"pattern": "one"})
		reply := together(reading("large.png"), reading("text"), reading("private.png"), search, terminal("echo two > text"), reading("text"), reading("a.png"))
		model := w.serve(scripted.Steps(reply, scripted.Say("done")))
		expect.Equal(w, "the work", w.onBranch(w.berth("run", "--json", "look").want(0).info(), "text"), "two")
		results := toolResults(model)
		for i, want := range []string{"large.png (22x20)", "1|one", "denied", "text:1:one", "exit code 0", "1|two", "a.png (21x20)"} {
			expect.Contains(w, results[i], want)
		}
		expect.Equal(w, "pictures", widthsIn(lastRequest(model)), "[22 21]")
	})
}

func TestAnotherAgentGetsAPicture(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a.png", picture(21))
	result, err := w.drive().session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_file", Arguments: args{"path": "a.png"}})
	expect.NoError(t, err)
	expect.Equal(t, "the type", result.Content[1].(*mcp.ImageContent).MIMEType, "image/png")
}
