package claudehost

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/tether"
)

const (
	// maxLine leaves room for a tool's result with its pictures, which Claude Code repeats.
	maxLine = 32 << 20
	// grace is how long Claude Code has to save its conversation and end.
	grace = 3 * time.Second
)

// isolation leaves Claude Code its log-in and the user's own settings, but no way to act on the host.
var isolation = []string{
	"--tools", "", "--strict-mcp-config", "--allowedTools", "mcp__" + serverName, "--permission-mode", "dontAsk",
	"--setting-sources", "user", "--settings", `{"disableAllHooks":true}`, "--disable-slash-commands", "--no-chrome",
}

// variables keep the host's files and facts from the model, and leave a call's time and its result's size to Berth.
var variables = []string{
	"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
	"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1", "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO=1", "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1",
	"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_AUTO_CONNECT_IDE=false", "ENABLE_TOOL_SEARCH=false",
	"MCP_TOOL_TIMEOUT=2000000000", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=0", "MAX_MCP_OUTPUT_TOKENS=500000",
}

// A process is Claude Code at work on one message.
type process struct {
	cmd    *exec.Cmd
	group  *tether.Group
	stderr capture.Tail
	// lines is closed at the end of the output. readErr may be read after that.
	lines   chan []byte
	readErr error
	exited  chan struct{}
	stopped chan struct{}
}

// startProcess runs the program in dir with the user's own environment, which has nothing of Berth's .env.
func startProcess(program, dir string, arguments []string, input io.Reader) (*process, error) {
	output, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &process{stderr: capture.Tail{Limit: 1000}, lines: make(chan []byte), exited: make(chan struct{}), stopped: make(chan struct{})}
	p.cmd = exec.Command(program, arguments...)
	p.cmd.Dir = dir
	p.cmd.Env = append(p.cmd.Environ(), variables...)
	p.cmd.Env = append(p.cmd.Env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	p.cmd.Stdin = input
	p.cmd.Stdout = theirs
	p.cmd.Stderr = &p.stderr
	p.cmd.WaitDelay = time.Second
	if p.group, err = tether.Start(p.cmd); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	go p.read(output)
	go func() {
		_ = p.cmd.Wait() // its state says it all
		close(p.exited)
		_ = output.SetReadDeadline(time.Now().Add(grace)) // a child of its own may hold the pipe
	}()
	return p, nil
}

func (p *process) read(output *os.File) {
	defer output.Close()
	defer close(p.lines)
	scanner := bufio.NewScanner(output)
	scanner.Buffer(nil, maxLine)
	for scanner.Scan() {
		select {
		case p.lines <- append([]byte{}, scanner.Bytes()...):
		case <-p.stopped: // the rest is dropped, so that the program can end
		}
	}
	p.readErr = scanner.Err()
}

// awaitExit gives the program time to end by itself.
func (p *process) awaitExit() {
	select {
	case <-p.exited:
	case <-time.After(grace):
	}
}

// stop ends the program and its children.
func (p *process) stop() {
	close(p.stopped)
	p.group.Terminate()
	p.awaitExit()
	p.group.Kill()
	_ = p.cmd.Process.Kill() // in case it has left the group
	<-p.exited
}

// whyEnded explains an output that has ended without a result.
func (p *process) whyEnded() string {
	if errors.Is(p.readErr, bufio.ErrTooLong) {
		return fmt.Sprintf("has printed a line of more than %d MiB", maxLine>>20)
	}
	p.awaitExit()
	select {
	case <-p.exited:
		return fmt.Sprintf("has ended without an answer (%s)", p.cmd.ProcessState)
	default:
		return "has closed its output without an answer"
	}
}

func marshal(value any) []byte {
	data, _ := json.Marshal(value) // the callers have only plain values
	return data
}
