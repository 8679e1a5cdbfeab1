package e2e

import (
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/toy"
	"github.com/berth/berth/internal/dev/testenv"
)

// These tests run real model servers. Their toy models count a token for each byte of the prompt, and one for each
// phrase of a reply and for its end. Most tests offer few tools, since a shorter prompt is quicker.

// roomyWindow holds any of these conversations.
const roomyWindow = 32768

// The last tokens of a prompt in which Berth has nudged the model, or has asked it to go on.
const (
	afterNudge = "answer in words." + toy.AfterUser
	afterCut   = "where it stopped." + toy.AfterUser
)

var (
	toyThought = toy.Think("I will write the file.")
	toyCall    = toy.Call("terminal", `{"command": "echo hello >> hello.txt"}`)
	// toyWorker thinks, adds a line to hello.txt, and answers.
	toyWorker = toy.Table{toy.AfterUser: toyThought, toyThought: toyCall, toy.AfterTool: "Done."}
)

func startLlamaCpp(t *testing.T, model toy.Table, window int, flags ...string) *lab.ModelServer {
	t.Helper()
	testenv.NeedServer(t, lab.LlamaCppMissing)
	server, err := lab.StartLlamaCpp(model, window, flags...)
	expect.NoError(t, err)
	t.Cleanup(func() { closeModelServer(t, server) })
	return server
}

func startOllama(t *testing.T, model toy.Table, options lab.OllamaOptions) *lab.ModelServer {
	t.Helper()
	testenv.NeedServer(t, lab.OllamaMissing)
	server, err := lab.StartOllama(model, options)
	expect.NoError(t, err)
	t.Cleanup(func() { closeModelServer(t, server) })
	return server
}

func closeModelServer(t *testing.T, server *lab.ModelServer) {
	expect.NoError(t, server.Close())
	if t.Failed() {
		log := server.Log()
		t.Logf("the end of the server's log:\n%s", log[max(len(log)-2000, 0):])
	}
}

// useLive makes the server the world's model. Berth is not told what kind of server it is.
func (w *world) useLive(server *lab.ModelServer) {
	w.configure("model.provider=custom", "model.default="+lab.ToyName, "model.base_url="+server.URL+"/v1")
}

// inEachLiveFormat runs a parallel subtest for each wire format, all on one server.
func inEachLiveFormat(t *testing.T, server *lab.ModelServer, test func(*world)) {
	t.Helper()
	inEachFormat(t, func(w *world) {
		w.useLive(server)
		test(w)
	})
}

// onEachLiveServer runs a parallel subtest for each wire format, on llama.cpp and on Ollama.
func onEachLiveServer(t *testing.T, model toy.Table, test func(*world)) {
	t.Helper()
	t.Run("llama.cpp", func(t *testing.T) {
		t.Parallel()
		inEachLiveFormat(t, startLlamaCpp(t, model, roomyWindow), test)
	})
	t.Run("ollama", func(t *testing.T) {
		t.Parallel()
		inEachLiveFormat(t, startOllama(t, model, lab.OllamaOptions{Window: roomyWindow, Thinks: true}), test)
	})
}

// wantProviderError runs a task that must end without an answer or a change.
func (w *world) wantProviderError(flags ...string) result {
	w.Helper()
	run := w.berth(append([]string{"run", "--json", "the task"}, flags...)...).want(1)
	session := run.info()
	expect.Equal(w, "stop reason", *session.StopReason, "provider_error")
	expect.Equal(w, "answer", session.Answer, "")
	expect.Equal(w, "changes", session.changes(), "")
	return run
}

// promptSizes returns the input tokens of each reply that the newest session has kept.
func (w *world) promptSizes() (sizes []int) {
	w.Helper()
	for _, e := range w.events("message") {
		if e.Role == "assistant" {
			sizes = append(sizes, e.Usage.Input)
		}
	}
	return sizes
}

func TestLiveSessionAndItsResume(t *testing.T) {
	t.Parallel()
	onEachLiveServer(t, toyWorker, func(w *world) {
		first := w.berth("run", "--json", "the task").want(0).info()
		expect.Equal(w, "stop reason", *first.StopReason, "completed")
		expect.Equal(w, "answer", first.Answer, "Done.")
		expect.Equal(w, "changes", first.changes(), "added hello.txt")
		expect.Equal(w, "the file on the branch", w.git("show", *first.Branch+":hello.txt"), "hello")
		expect.Equal(w, "the file is in the checkout", w.exists("hello.txt"), false)
		expect.Equal(w, "tokens out", first.Usage.Output, 5)

		task := strings.Repeat("more", 500)
		second := w.berth("run", "--json", "-c", task).want(0).info()
		expect.Equal(w, "the resumed session", second.Session, first.Session)
		expect.Equal(w, "answer after the resume", second.Answer, "Done.")
		expect.Equal(w, "the file after the resume", w.git("show", *second.Branch+":hello.txt"), "hello\nhello")
		expect.Equal(w, "tokens out after the resume", second.Usage.Output, 10)

		sizes := w.promptSizes()
		if len(sizes) != 4 {
			w.Fatalf("the prompts had %v tokens, want four prompts", sizes)
		}
		expect.Equal(w, "tokens in", first.Usage.Input, sizes[0]+sizes[1])
		expect.Equal(w, "tokens in after the resume", second.Usage.Input, first.Usage.Input+sizes[2]+sizes[3])
		// An estimate would grow by only a quarter of the task. The margin is for Berth's note on the resume.
		if growth := sizes[2] - sizes[1]; growth < len(task) || growth > len(task)+300 {
			w.Errorf("the prompts had %v tokens, and a task of %d bytes came before the third", sizes, len(task))
		}
	})
}

func TestLiveRepliesThatAreNoAnswerAreNotSuccess(t *testing.T) {
	t.Parallel()
	// Without the line break after its tag, llama.cpp does not take this for a call.
	const unreadCall = `<tool_call>{"name": "terminal", "arguments": {"command": "touch ran"}}</tool_call>`
	model := toy.Table{"think" + toy.AfterUser: toyThought, "call" + toy.AfterUser: unreadCall}
	causes := map[string]string{"be silent": "the reply is empty\n", "think": "empty but for reasoning", "call": "a tool call as text"}
	tries := func(w *world, task string) {
		w.Helper()
		run := w.berth("run", "--json", "-t", "terminal", "--set", "agent.api_max_retries=0", task).want(1)
		session := run.info()
		expect.Equal(w, task+": stop reason", *session.StopReason, "provider_error")
		expect.Equal(w, task+": answer", session.Answer, "")
		expect.Equal(w, task+": changes", session.changes(), "")
		expect.Contains(w, run.stderr, causes[task])
	}
	t.Run("llama.cpp", func(t *testing.T) {
		t.Parallel()
		inEachLiveFormat(t, startLlamaCpp(t, model, roomyWindow), func(w *world) {
			for task := range causes {
				tries(w, task)
			}
		})
	})
	t.Run("ollama", func(t *testing.T) {
		t.Parallel()
		// Ollama is not told that the model thinks, so the thought comes as text. Ollama would read the call.
		inEachLiveFormat(t, startOllama(t, model, lab.OllamaOptions{Window: roomyWindow}), func(w *world) {
			tries(w, "be silent")
			tries(w, "think")
		})
	})
}

func TestLiveNudgeGetsAnAnswerAndBothRepliesCount(t *testing.T) {
	t.Parallel()
	onEachLiveServer(t, toy.Table{toy.AfterUser: toyThought, afterNudge: "Done."}, func(w *world) {
		run := w.berth("run", "--json", "-t", "terminal", "the task").want(0)
		expect.Equal(w, "answer", run.info().Answer, "Done.")
		expect.Equal(w, "tokens out", run.info().Usage.Output, 4)
		expect.Contains(w, run.stderr, "a reply was discarded", "empty but for reasoning")
	})
}

func TestLiveReplyThatIsCutOffIsContinued(t *testing.T) {
	t.Parallel()
	model := toy.Table{toy.AfterUser: "la~", "la~": "la~", afterCut: "Done."}
	onEachLiveServer(t, model, func(w *world) {
		run := w.berth("run", "-t", "terminal", "--set", "model.max_tokens=3", "the task").want(0)
		expect.Lacks(w, run.stderr, "attempt 1 failed")
		expect.Equal(w, "answer", run.stdout, "la~la~la~Done.\n")
	})
}

func TestLiveReplyThatFillsTheWindowOfLlamaCppIsNotSuccess(t *testing.T) {
	t.Parallel()
	inEachLiveFormat(t, startLlamaCpp(t, toy.Table{toy.AfterUser: "la~", "la~": "la~"}, 3584), func(w *world) {
		w.configure("model.context_length=3584", "compression.enabled=false")
		expect.Contains(w, w.wantProviderError("-t", "terminal").stderr, "la~la~", "exceeds the available context size")
	})
}

func TestLiveReplyThatNeverEndsIsNotSuccess(t *testing.T) {
	t.Parallel()
	onEachLiveServer(t, toy.Table{toy.AfterUser: "la~", "la~": "la~"}, func(w *world) {
		run := w.berth("run", "--json", "-t", "terminal", "--set", "model.max_tokens=3", "the task").want(1)
		expect.Equal(w, "the stop reason", *run.info().StopReason, "provider_error")
		expect.Contains(w, run.stderr, "still cut off", "raise model.max_tokens")
	})
}

func TestLiveCallThatIsCutOffIsNotRun(t *testing.T) {
	t.Parallel()
	const opening = "<tool_call>\n" + `{"name": "terminal", "arguments": {"command": "touch `
	onEachLiveServer(t, toy.Table{toy.AfterUser: opening, toy.AfterTool: opening, opening: "la~", "la~": "la~"}, func(w *world) {
		w.configure("model.max_tokens=3", "agent.max_turns=1", "agent.api_max_retries=1")
		run := w.berth("run", "--json", "-t", "terminal", "the task")
		expect.Equal(w, "changes", run.info().changes(), "")
		// llama.cpp passes on what there is of the call, and Ollama holds it back.
		if strings.Contains(w.Name(), "llama.cpp") {
			expect.Equal(w, "stop reason", *run.want(3).info().StopReason, "max_turns")
			expect.Contains(w, w.berth("log", "--json", "last").stdout, "was not run")
		} else {
			expect.Contains(w, run.want(1).stderr, "the limit on output came before any answer", "raise max_tokens")
		}
	})
}

func TestLiveOllamaWithItsDefaultWindowDoesNotComplete(t *testing.T) {
	t.Parallel()
	inEachLiveFormat(t, startOllama(t, toyWorker, lab.OllamaOptions{Thinks: true}), func(w *world) {
		run := w.wantProviderError()
		expect.Contains(w, run.stderr, "a window of 4096 tokens is too small", "OLLAMA_CONTEXT_LENGTH")
	})
}

func TestLiveOllamaNeverGetsToCutAGrowingPrompt(t *testing.T) {
	t.Parallel()
	const window = 6144
	model := toy.Table{
		"the task" + toy.AfterUser: toy.Call("terminal", `{"command": "seq 1500"}`),
		toy.AfterTool:              "Done.",
		toy.AfterUser:              "Done.",
	}
	inEachLiveFormat(t, startOllama(t, model, lab.OllamaOptions{Window: window}), func(w *world) {
		expect.Equal(w, "answer", w.berth("run", "-t", "terminal", "the task").want(0).stdout, "Done.\n")
		compressions := w.events("compression")
		if len(compressions) != 1 || compressions[0].Window != window {
			w.Errorf("the compressions were %+v", compressions)
		}
		// Ollama cuts a prompt to the size of the window, or drops its oldest messages.
		if sizes := w.promptSizes(); len(sizes) != 2 || sizes[1] <= sizes[0] || sizes[1] >= window {
			w.Errorf("the prompts had %v tokens", sizes)
		}
		expect.Contains(w, w.berth("doctor").stdout, fmt.Sprint(window, " tokens"))
	})
}

func TestLiveOllamaIsAskedAgainWithoutARefusedEffort(t *testing.T) {
	t.Parallel()
	model := toy.Table{toy.AfterUser: toyCall, toy.AfterTool: "Done."}
	inEachLiveFormat(t, startOllama(t, model, lab.OllamaOptions{Window: roomyWindow}), func(w *world) {
		run := w.berth("run", "--json", "-t", "terminal", "--set", "agent.reasoning_effort=medium", "the task").want(0)
		expect.Equal(w, "answer", run.info().Answer, "Done.")
		expect.Equal(w, "changes", run.info().changes(), "added hello.txt")
		refusals := 1
		if strings.HasSuffix(w.Name(), "anthropic_messages") {
			refusals = 0 // there, Ollama ignores the budget for thinking
		}
		expect.Equal(w, "notices", strings.Count(run.stderr, "asking toy again without reasoning"), refusals)
		expect.Equal(w, "causes", strings.Count(run.stderr, "does not support thinking"), refusals)
	})
}

func TestLivePatchPassesTheGrammarOfLlamaCpp(t *testing.T) {
	t.Parallel()
	patch := toy.Call("patch", `{"path": "greeting.txt", "old_string": "helo", "new_string": "hello"}`)
	inEachLiveFormat(t, startLlamaCpp(t, toy.Table{toy.AfterUser: patch, toy.AfterTool: "Done."}, roomyWindow), func(w *world) {
		session := w.berth("run", "--json", "-t", "file", "the task").want(0).info()
		expect.Equal(w, "the file on the branch", w.git("show", *session.Branch+":greeting.txt"), "hello")
	})
}

func TestLiveLlamaCppGivesItsWindowAndItsOverflow(t *testing.T) {
	t.Parallel()
	// Without --alias, the server lists the model under another name than Berth has.
	inEachLiveFormat(t, startLlamaCpp(t, toy.Table{toy.AfterUser: "Done."}, 2048), func(w *world) {
		expect.Contains(w, w.berth("doctor").stdout, "2048 tokens, as the endpoint says")
		run := w.wantProviderError("--set", "model.context_length=100000")
		expect.Contains(w, run.stderr, "exceeds the available context size (2048 tokens)", "a window of 2048 tokens is too small")
	})
}

func TestLiveErrorInAStreamOfLlamaCppShowsItsCause(t *testing.T) {
	t.Parallel()
	// The server fails to parse a reply that is not UTF-8, after it has sent the beginning.
	model := toy.Table{toy.AfterUser: "la~", "la~": toy.Byte(0xFF), toy.Byte(0xFF): "Done."}
	inEachLiveFormat(t, startLlamaCpp(t, model, roomyWindow), func(w *world) {
		run := w.wantProviderError("-t", "terminal", "--set", "agent.api_max_retries=0")
		expect.Contains(w, run.stderr, "error in the reply: Failed to parse input")
	})
}

func TestLiveLlamaCppWantsItsKey(t *testing.T) {
	t.Parallel()
	const right, wrong = "the-right-key", "the-wrong-key"
	inEachLiveFormat(t, startLlamaCpp(t, toy.Table{toy.AfterUser: "Done."}, roomyWindow, "--api-key", right), func(w *world) {
		expect.Contains(w, w.wantProviderError().stderr, "HTTP 401", "no API key was sent")

		w.configure("model.api_key=" + wrong)
		run := w.wantProviderError()
		expect.Contains(w, run.stderr, "HTTP 401: Invalid API Key", "hint: check this provider's API key")
		expect.Lacks(w, run.stderr, wrong, "trying again")

		w.configure("model.api_key=" + right)
		expect.Equal(w, "answer", w.berth("run", "-t", "terminal", "the task").want(0).stdout, "Done.\n")
	})
}

// What toyViewer says if a sentence has taken the place of a picture, and if not.
const (
	toldOfPicture = "I was told that the picture is left out."
	toldNothing   = "I was told nothing."
)

// toyViewer reads dot.png when it is asked to.
var toyViewer = toy.Table{
	"read it" + toy.AfterUser:                 toy.Call("read_file", `{"path": "dot.png"}`),
	"cannot see pictures.]" + toy.AfterUser:   toldOfPicture,
	"cannot see pictures.]\n" + toy.AfterTool: toldOfPicture,
	"has refused it.]\n" + toy.AfterTool:      toldOfPicture,
	toy.AfterUser:                             toldNothing,
	toy.AfterTool:                             toldNothing,
}

// showPictures runs one session with a picture from the user, and another with a picture from a tool.
func (w *world) showPictures() (fromUser, fromTool result) {
	w.Helper()
	var picture strings.Builder
	expect.NoError(w, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 64))))
	w.commit("Add a picture", "dot.png", picture.String())
	fromUser = w.berth("run", "-t", "file", "--image", "dot.png", "the task").want(0)
	fromTool = w.berth("run", "-t", "file", "read it").want(0)
	expect.Contains(w, fromTool.stderr, "read_file dot.png")
	return fromUser, fromTool
}

func TestLiveLlamaCppIsAskedAgainWithoutARefusedPicture(t *testing.T) {
	t.Parallel()
	inEachLiveFormat(t, startLlamaCpp(t, toyViewer, roomyWindow), func(w *world) {
		fromUser, fromTool := w.showPictures()
		expect.Equal(w, "the answer to the user's picture", fromUser.stdout, toldOfPicture+"\n")
		expect.Contains(w, fromUser.stderr, "image input is not supported", "toy does not get your picture dot.png")
		want := toldOfPicture
		if strings.HasSuffix(w.Name(), "anthropic_messages") {
			want = toldNothing // there, llama.cpp drops the picture from a result without a refusal
		}
		expect.Equal(w, "the answer to a tool's picture", fromTool.stdout, want+"\n")
	})
}

// Ollama refuses no picture, even for a model without vision.
func TestLiveOllamaIsAskedWhetherItsModelSees(t *testing.T) {
	t.Parallel()
	inEachLiveFormat(t, startOllama(t, toyViewer, lab.OllamaOptions{Window: roomyWindow}), func(w *world) {
		fromUser, fromTool := w.showPictures()
		expect.Contains(w, fromUser.stderr, "toy does not get your picture dot.png")
		expect.Equal(w, "the answer to a tool's picture", fromTool.stdout, toldOfPicture+"\n")
	})
}

func TestLiveSetupFindsOllamaAndWarnsOfItsWindow(t *testing.T) {
	t.Parallel()
	server := startOllama(t, toy.Table{toy.AfterUser: "ready"}, lab.OllamaOptions{})
	w := newWorld(t, "a", "1\n")
	w.hideLocalServers(server.URL)
	expect.Contains(t, w.berth("models").want(0).stdout, "toy:latest")
	run := w.answering("ollama\n\n", "setup").want(0)
	expect.Contains(t, run.stdout+run.stderr, "toy:latest at ollama answers", "a window of 4096 tokens", "OLLAMA_CONTEXT_LENGTH")
}

func TestLiveDoctorFailsOnAWrongKeyThoughTheListIsOpen(t *testing.T) {
	t.Parallel()
	server := startLlamaCpp(t, toy.Table{toy.AfterUser: "ready"}, roomyWindow, "--api-key", "the-right-key")
	w := newWorld(t, "a", "1\n")
	w.configure("model.provider=llama.cpp", "model.default=toy", "model.base_url="+server.URL)
	expect.Contains(t, w.doctor(1, "--set", "model.api_key=wrong")["provider"], "fail: ", "401")
	expect.Contains(t, w.doctor(0, "--set", "model.api_key=the-right-key")["model"], "ok: toy")
}
