package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab/proctree"
	"github.com/berth/berth/internal/dev/scripted"
)

// hugeFile makes one of 64 GiB that takes no room.
func (w *world) hugeFile(path string) {
	w.write(path, "")
	expect.NoError(w, os.Truncate(w.path(path), 64<<30))
}

// weighed runs a command whose input has no end, or is far larger than the memory that it may take.
func (w *world) weighed(cmd *exec.Cmd) result {
	w.Helper()
	const mostMiB = 1024 // with the race detector's share
	run, begun, ended := w.start(cmd), time.Now(), make(chan result, 1)
	go func() { ended <- run.wait() }()
	var peak int64
	for ; len(ended) == 0; time.Sleep(5 * time.Millisecond) {
		if peak = max(peak, proctree.MemoryOf(cmd.Process.Pid)>>10); peak > mostMiB {
			w.Fatalf("%s has taken %d MiB", cmd, peak)
		}
	}
	w.Logf("%d MiB at most, in %.2f s", peak, time.Since(begun).Seconds())
	return <-ended
}

func TestLimitOnAFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	r := w.weighed(w.command(program, "exec", "--json", "truncate -s 64G huge; echo 2 > a")).want(0)
	expect.Contains(t, r.stderr, "huge", "larger than 1024 MiB")
	expect.Equal(t, "changes", r.info().changes(), "modified a")
}

func TestLimitOnAnUncommittedFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", "grown", "1\n")
	w.hugeFile("huge")
	w.hugeFile("grown")
	w.write("a", "2\n")
	r := w.weighed(w.command(program, "exec", "--dirty", "ls; cat a grown")).want(0)
	expect.Contains(t, r.stderr, `"huge"`, `"grown"`, "larger than 1024 MiB")
	expect.Equal(t, "the sandbox's files", r.stdout, "a\ngrown\n2\n1\n")
}

func TestLimitOnWhatIsIncluded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.hugeFile(".worktreeinclude")
	expect.Contains(t, w.weighed(w.command(program, "exec", "true")).want(125).stderr, ".worktreeinclude", "1 MiB", "hint: ")
}

func TestLimitOnAPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	within := strings.Repeat("d/", 500)
	r := w.weighed(w.command(program, "exec", "--json", fmt.Sprintf("for n in 1 2 3 4 5 6; do mkdir -p %s; cd -P %[1]s; [ $n = 1 ] || [ $n = 6 ] && echo $n > file; done", within))).want(0)
	expect.Contains(t, r.stderr, "too long")
	expect.Equal(t, "the notice is short", len(r.stderr) < 2000, true)
	expect.Equal(t, "changes", r.info().changes(), "added "+within+"file")
	w.berth("discard", "last").want(0)
	expect.Equal(t, "what is left", w.sh(`find "$HOME/.berth/sessions" "$HOME/.berth/worktrees" -mindepth 1`), "")
}

func TestLimitOnSettings(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"../home/.berth/config.yaml", "../home/.berth/.env", "../home/.hermes/config.yaml", ".berth.yaml"} {
		w := newWorld(t, "a", "1\n")
		w.hugeFile(path)
		expect.Contains(t, w.weighed(w.command(program, "exec", "true")).want(2).stderr, strings.TrimPrefix(path, "../"), "1 MiB", "hint: ")
	}
	w := newWorld(t, "a", "1\n")
	w.hugeFile("../pipeline.yaml")
	expect.Contains(t, w.weighed(w.command(program, "pipeline", "../pipeline.yaml")).want(2).stderr, "pipeline.yaml", "1 MiB", "hint: ")
}

func TestLimitOnATask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(scripted.Steps(scripted.Say("done")))
	expect.Contains(t, w.weighed(w.command("sh", "-c", `yes | "$0" run -`, program)).want(2).stderr, "16 MiB", "hint: ")
}

func TestLimitOnAReply(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("word ", 10_000)
	for name, c := range map[string]struct{ start, again, want string }{
		"text":      {"", `data: {"choices":[{"index":0,"delta":{"content":"` + filler + `"}}]}` + "\n\n", "16 MiB"},
		"one event": {`data: {"choices":[{"index":0,"delta":{"content":"`, filler, "32 MiB"},
		"no events": {"", ": " + filler + "\n\n", "256 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a", "1\n")
			w.configure("model.provider=custom", "model.default=endless", "model.context_length=100000", "agent.api_max_retries=0",
				"model.base_url="+w.listen(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
					out.Header().Set("Content-Type", "text/event-stream")
					for _, err := fmt.Fprint(out, c.start); err == nil; {
						_, err = fmt.Fprint(out, c.again)
					}
				})))
			expect.Contains(t, w.weighed(w.command(program, "run", "--json", "the task")).want(1).stderr, c.want)
		})
	}
}
