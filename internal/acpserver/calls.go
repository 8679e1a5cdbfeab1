package acpserver

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// The most files of one call whose diffs are sent, and the most bytes of each version.
const (
	mostDiffs   = 20
	largestFile = 128 << 10
)

// calls words a session's tool calls. Each gets an id of its own, since some models use the same id in every reply.
type calls struct {
	// running has the editor's id for each of the model's ids.
	running map[string]acp.ToolCallId
	// last is the call whose result was the latest, with its content, until it has had its checkpoint.
	last    acp.ToolCallId
	content []acp.ToolCallContent
}

func newCallID() acp.ToolCallId { return acp.ToolCallId(rand.Text()) }

func kindOf(tool string) acp.ToolKind {
	switch tool {
	case "terminal", "process":
		return acp.ToolKindExecute
	case "read_file", "read":
		return acp.ToolKindRead
	case "write_file", "patch", "edit":
		return acp.ToolKindEdit
	case "search_files", "web_search", "search":
		return acp.ToolKindSearch
	case "web_extract", "fetch":
		return acp.ToolKindFetch
	}
	return acp.ToolKindOther
}

func statusOf(good bool) acp.ToolCallStatus {
	if good {
		return acp.ToolCallStatusCompleted
	}
	return acp.ToolCallStatusFailed
}

func outputOf(text string) []acp.ToolCallContent {
	return []acp.ToolCallContent{acp.ToolContent(acp.TextBlock(fenced("", display.Inert(text))))}
}

func (c *calls) start(call agent.ToolCall) acp.SessionUpdate {
	if c.running == nil {
		c.running = map[string]acp.ToolCallId{}
	}
	id := newCallID()
	c.running[call.ID] = id
	c.last = ""
	return acp.StartToolCall(id, display.OneLine(view.CallSummary(call), width),
		acp.WithStartKind(kindOf(call.Tool)), acp.WithStartStatus(acp.ToolCallStatusInProgress), acp.WithStartRawInput(call.Arguments))
}

func (c *calls) finish(result agent.ToolResult) acp.SessionUpdate {
	id, started := c.running[result.ID]
	if !started { // as for a call that the turn's end has kept from running
		return c.verdict(result.Tool, result.Output, !result.Failed)
	}
	delete(c.running, result.ID)
	c.last = id
	c.content = outputOf(result.Output)
	return acp.UpdateToolCall(id, acp.WithUpdateStatus(statusOf(!result.Failed)), acp.WithUpdateContent(c.content))
}

// abandon ends the calls that will get no result, as after a crash.
func (c *calls) abandon() (updates []acp.SessionUpdate) {
	for _, id := range c.running {
		updates = append(updates, acp.UpdateToolCall(id, acp.WithUpdateStatus(acp.ToolCallStatusFailed)))
	}
	*c = calls{}
	return updates
}

// attach adds a checkpoint's diffs to the call that has made it. A change without a call, as by a hook, is shown as a call of its own.
func (c *calls) attach(checkpoint agent.Checkpoint, diffs []acp.ToolCallContent) acp.SessionUpdate {
	id := c.last
	c.last = ""
	if len(diffs) < checkpoint.Files {
		diffs = append(diffs, outputOf(view.Count(checkpoint.Files, "file")+" changed; /diff shows those that are not here")...)
	}
	if id == "" {
		return acp.StartToolCall(newCallID(), "change "+view.Count(checkpoint.Files, "file"),
			acp.WithStartKind(acp.ToolKindEdit), acp.WithStartStatus(acp.ToolCallStatusCompleted), acp.WithStartContent(diffs))
	}
	return acp.UpdateToolCall(id, acp.WithUpdateContent(append(c.content, diffs...)))
}

// verdict shows something that has ended already, such as a check.
func (c *calls) verdict(title, output string, good bool) acp.SessionUpdate {
	c.last = ""
	return acp.StartToolCall(newCallID(), display.OneLine(title, width),
		acp.WithStartKind(acp.ToolKindExecute), acp.WithStartStatus(statusOf(good)), acp.WithStartContent(outputOf(output)))
}

// diffsOf returns both versions of the text files that a checkpoint has changed. It leaves out what is large, or cannot be read.
// The paths are those in the checkout, by which an editor knows the files.
func diffsOf(ctx context.Context, review *session.Review, checkpoint int, dir folder) (diffs []acp.ToolCallContent) {
	span, _ := review.Step(checkpoint)
	files, _ := review.Files(ctx, span)
	read := func(version session.FileVersion) (string, bool) {
		if version.ID == "" {
			return "", true
		}
		text, err := review.Content(version.ID, largestFile+1)
		return text, err == nil && len(text) <= largestFile && !strings.Contains(text, "\x00")
	}
	for _, file := range files[:min(len(files), mostDiffs)] {
		before, hasBefore := read(file.Old)
		after, hasAfter := read(file.New)
		switch path := dir.forEditor(filepath.Join(review.Checkout, file.Path)); {
		case !hasBefore || !hasAfter:
		case file.Old.ID == "":
			diffs = append(diffs, acp.ToolDiffContent(path, after))
		default:
			diffs = append(diffs, acp.ToolDiffContent(path, after, before))
		}
	}
	return diffs
}
