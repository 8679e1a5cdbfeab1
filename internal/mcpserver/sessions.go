package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

const (
	// diffPage is the most bytes of a patch in one result, and maxDiff the most that are read.
	diffPage = 48_000
	maxDiff  = 16 << 20
	// maxListed bounds sessions, and the files and checkpoints of each.
	maxListed = 20
)

type startArguments struct {
	Title string `json:"title,omitempty" jsonschema:"What the work is. It becomes the commit's message."`
	From  string `json:"from,omitempty" jsonschema:"A branch or commit to start from. Default: HEAD."`
	Dirty bool   `json:"dirty,omitempty" jsonschema:"Start with the uncommitted changes of the user's checkout."`
}

type listArguments struct {
	Session string `json:"session,omitempty" jsonschema:"Only this one, with its latest checkpoints."`
	Limit   int    `json:"limit,omitempty" jsonschema:"At most 100. Default: 20."`
}

type diffArguments struct {
	Session string `json:"session,omitempty" jsonschema:"A session's id, or last. Default: the current one."`
	Stat    bool   `json:"stat,omitempty" jsonschema:"Only count the changed lines of each file."`
	Offset  int    `json:"offset,omitempty" jsonschema:"The byte to go on from, in a long patch."`
}

type undoArguments struct {
	Session string `json:"session,omitempty" jsonschema:"A session's id, or last. Default: the current one."`
	To      *int   `json:"to,omitempty" jsonschema:"A checkpoint's number; 0 is the start. Default: the one before the last change."`
}

// addSessionTools has none to merge, apply, discard or approve: those are the person's.
func addSessionTools(server *mcp.Server, p *pool) {
	addTool(server, p, "start_session", "Start a session on a fresh copy of the repository, and make it the current one.", hints(false, false, true), p.startSession)
	addTool(server, p, "list_sessions", "List this repository's sessions, newest first.", hints(true, false, false), p.listSessions)
	addTool(server, p, "diff_session", "Show what a session has changed, as a git patch.", hints(true, false, false), p.diffSession)
	addTool(server, p, "undo_session", "Put a session's files back before its last change, or at a checkpoint. "+
		"An undo is itself a checkpoint, and ends background commands.", hints(false, true, false), p.undoSession)
}

func addTool[A any](server *mcp.Server, p *pool, name, description string, annotations *mcp.ToolAnnotations, run func(context.Context, A) (string, error)) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: annotations}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, arguments A) (*mcp.CallToolResult, any, error) {
		var text string
		err := p.serve(ctx, func(ctx context.Context) (err error) {
			text, err = run(ctx, arguments)
			return err
		})
		return &mcp.CallToolResult{Content: texts(text)}, nil, err
	})
}

// startSession starts a new session, and makes it the current one.
func (p *pool) startSession(ctx context.Context, a startArguments) (string, error) {
	start := p.start
	start.Title = p.client.Mask(strings.TrimSpace(a.Title))
	if a.From != "" || a.Dirty {
		start.From, start.Dirty = a.From, a.Dirty
	}
	chat, err := p.client.Chat(ctx, start)
	if err != nil {
		return "", err
	}
	info, err := chat.Refresh(ctx)
	if chat.ID() != "" {
		p.use(chat, err == nil)
	}
	return p.describe(info), err
}

func (p *pool) listSessions(ctx context.Context, a listArguments) (string, error) {
	if a.Session != "" {
		id, err := p.resolve(ctx, a.Session)
		if err != nil {
			return "", err
		}
		info, err := p.client.Show(ctx, id)
		return p.describe(info), err
	}
	sessions, err := p.client.List(ctx, false, min(cmp.Or(max(a.Limit, 0), maxListed), 100))
	var lines []string
	for _, info := range sessions {
		lines = append(lines, p.describe(info))
	}
	return cmp.Or(strings.Join(lines, "\n"), "This repository has no sessions."), err
}

func (p *pool) undoSession(ctx context.Context, a undoArguments) (string, error) {
	to := session.Previous
	if a.To != nil {
		if to = *a.To; to < 0 {
			return "", hint.Errorf("to is negative").Hint("give a checkpoint's number, or leave it out")
		}
	}
	id, err := p.resolve(ctx, a.Session)
	if err != nil {
		return "", err
	}
	chat, err := p.chat(ctx, id)
	if err != nil {
		return "", err
	}
	info, err := chat.Undo(ctx, to)
	return p.describe(info), err
}

// describe returns a line of JSON with what an agent needs of a session. Only one with checkpoints has its files.
func (p *pool) describe(info session.Info) string {
	fields := map[string]any{
		"session": info.Session, "state": info.State, "title": info.Title, "created": info.Created.Format(time.RFC3339), "branch": info.Branch,
		"backend": info.Backend, "confined": info.Confined, "network": info.Network, "in_place": info.InPlace,
	}
	if len(info.LeftOut) > 0 {
		fields["left_out"] = info.LeftOut[:min(len(info.LeftOut), maxListed)]
	}
	var checkpoints []map[string]any
	for _, c := range info.Checkpoints[max(0, len(info.Checkpoints)-maxListed):] {
		checkpoints = append(checkpoints, map[string]any{"number": c.Number, "reason": c.Reason, "paths": c.Paths[:min(len(c.Paths), maxListed)]})
	}
	if checkpoints != nil {
		fields["checkpoints"], fields["files_changed"] = checkpoints, len(info.ChangedFiles)
	}
	line, _ := json.Marshal(fields) // it has only plain values
	return p.client.Mask(string(line))
}

func (p *pool) diffSession(ctx context.Context, a diffArguments) (string, error) {
	id, err := p.resolve(ctx, a.Session)
	if err != nil {
		return "", err
	}
	patch := &boundedText{room: maxDiff}
	if err := p.client.Diff(ctx, id, patch, a.Stat); err != nil {
		return "", err
	} else if patch.room < 0 {
		return "", hint.Errorf("the patch has more than %d MiB", maxDiff>>20).
			Hint("use stat, and `git diff` on single files in the terminal")
	}
	// A binary file's bytes are of no use to a model, and no mask sees a secret in them.
	binary := regexp.MustCompile(`(?m)^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:.+\n)*\n)+`)
	text := p.client.Mask(strings.ToValidUTF8(binary.ReplaceAllString(patch.text.String(), "Binary files differ\n"), "\ufffd"))
	if text == "" {
		return "The session " + id + " has changed nothing.", nil
	}
	return pageOf(text, a.Offset)
}

func pageOf(text string, offset int) (string, error) {
	if offset < 0 || offset >= len(text) {
		return "", hint.Errorf("the patch has %d bytes, so there is no offset %d", len(text), offset).
			Hint("leave it out to begin again")
	}
	end := offset + diffPage
	if end >= len(text) {
		return text[offset:], nil
	}
	if line := strings.LastIndexByte(text[offset:end], '\n'); line > diffPage/2 {
		end = offset + line + 1
	}
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s[Berth] %d more bytes; go on with offset %d.", text[offset:end], len(text)-end, end), nil
}

// boundedText drops what it has no room for, and its room is then negative.
type boundedText struct {
	text strings.Builder
	room int
}

func (b *boundedText) Write(data []byte) (int, error) {
	if b.room -= len(data); b.room >= 0 {
		b.text.Write(data)
	}
	return len(data), nil
}
