// Package claudehost runs the user's own Claude Code on the host, as the model of Berth's loop.
//
// Claude Code keeps its log-in and its conversation, and has no tools but those of a private MCP server. Each call
// there becomes a reply, and gets its result from the next request. So the loop gates, runs and stores the calls,
// and checks the work, as it does for any model.
package claudehost

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/capture"
)

// Name is the agent's name.
const Name = "claude-host"

// A Claude is a [model.Model] for one conversation. The caller closes it.
type Claude struct {
	// Program is Claude Code, and Dir the folder that it runs in.
	Program, Dir string
	// Relay is a command that calls [Relay] with the socket in its last argument, which is added.
	Relay []string
	// Model is empty for Claude Code's own choice.
	Model string
	// Conversation is Claude Code's id of the conversation, or empty for a new conversation.
	Conversation string
	// Started is told that id and the model's name, each time that Claude Code has started.
	Started func(conversation, model string) error

	// exchange is nil between an answer and the next message.
	exchange *exchange
	// warnedOfKey says that the user has heard of a key that takes the place of the subscription.
	warnedOfKey bool
}

// Complete implements [model.Model]. Claude Code gets only the messages since its last reply.
func (c *Claude) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	known := len(req.Messages)
	for known > 0 && req.Messages[known-1].Role != model.Assistant {
		known--
	}
	earlier, news := req.Messages[:known], req.Messages[known:]
	if c.exchange != nil {
		c.exchange.take(news)
	} else if req.TextOnly {
		return model.Reply{}, errors.New("a summary is not worth a new start of Claude Code")
	}
	var spent model.Usage
	for {
		if c.exchange == nil {
			if err := c.start(req, earlier, news); err != nil {
				return model.Reply{}, failure("cannot start: "+err.Error(), cureByHand)
			}
		}
		e := c.exchange
		reply, err := e.next(ctx, req)
		reply.Usage = reply.Usage.Plus(spent)
		if err == nil && len(reply.Message.Calls) > 0 {
			return reply, nil
		}
		c.Close()
		switch {
		case errors.Is(err, errForgotten) && c.Conversation != "":
			req.OnNotice("Claude Code no longer has this conversation, so it gets the earlier messages as text")
			c.Conversation = ""
		case err == nil && len(e.unsent) > 0 && !req.TextOnly: // no result has taken these messages along
			news = e.unsent
			spent = reply.Usage
		default:
			return reply, err
		}
	}
}

// Close ends Claude Code and its children.
func (c *Claude) Close() {
	if c.exchange != nil {
		c.exchange.process.stop()
		c.exchange.server.close()
		c.exchange = nil
	}
}

const promptNote = `
# Your tools
The name of each tool begins with ` + toolPrefix + `. A block that begins with %s, at the end of a tool's result, is a message from the user or from Berth. Never repeat that mark.
`

func (c *Claude) start(req model.Request, earlier, news []model.Message) error {
	if c.Conversation == "" {
		news = append(recap(earlier), news...)
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	server, err := startServer(req.Tools)
	if err != nil {
		return err
	}
	// No sandbox knows the mark. It stays the same in a conversation, so that the prompt stays cached.
	id := cmp.Or(c.Conversation, uuid.NewString())
	mark := fmt.Sprintf("[message %.6x]", sha256.Sum256([]byte(id)))
	prompt := filepath.Join(server.dir, "prompt")
	var process *process
	if err = os.WriteFile(prompt, fmt.Appendf([]byte(req.System), promptNote, mark), 0o600); err == nil {
		process, err = startProcess(c.Program, c.Dir, c.arguments(id, server.socket(), prompt), bytes.NewReader(userLine(news)))
	}
	if err != nil {
		server.close()
		return err
	}
	c.exchange = &exchange{claude: c, process: process, server: server, mark: mark, resumed: c.Conversation != "", results: map[string]*model.Message{}}
	return nil
}

func (c *Claude) arguments(id, socket, prompt string) []string {
	relay := object{"command": c.Relay[0], "args": slices.Concat(c.Relay[1:], []string{socket})}
	arguments := append([]string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--system-prompt-file", prompt, "--system-prompt-snapshot", "off",
		"--mcp-config", string(marshal(object{"mcpServers": object{serverName: relay}})),
	}, isolation...)
	if c.Model != "" {
		arguments = append(arguments, "--model="+c.Model)
	}
	if c.Conversation != "" {
		return append(arguments, "--resume", id)
	}
	return append(arguments, "--session-id", id)
}

type object = map[string]any

// userLine returns messages as Claude Code's input. With client_composed, it takes no @PATH for a file, and no /NAME for a command.
func userLine(messages []model.Message) []byte {
	var blocks []object
	for _, message := range messages {
		for _, image := range message.Images {
			if !image.Gone() {
				blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": image.Type, "data": image.Data}})
			}
		}
		if message.Role == model.ToolResult {
			message.Text = "[Berth] The last turn ended before you got this result of a call:\n" + message.Text
		}
		blocks = append(blocks, object{"type": "text", "text": message.Text})
	}
	return append(marshal(object{"type": "user", "client_composed": true, "message": object{"role": "user", "content": blocks}}), '\n')
}

// recap returns what was said in a conversation that Claude Code does not have, such as another agent's.
func recap(earlier []model.Message) []model.Message {
	const most = 64 << 10
	var text strings.Builder
	for _, message := range earlier {
		if message.Role != model.ToolResult && message.Text != "" {
			fmt.Fprintf(&text, "%s: %s\n\n", message.Role, message.Text)
		}
	}
	if text.Len() == 0 {
		return nil
	}
	return []model.Message{{Text: "[Berth] This was said earlier in the session. Its work is in the workspace.\n\n" + capture.LastBytes(text.String(), most)}}
}

const cureByHand = "see whether `claude -p hello` answers, and update it with `claude update`"

// failure returns an error after which the loop does not try again, since Claude Code has its own retries.
func failure(what, cure string) error {
	return &model.Error{Kind: model.Refused, Message: fmt.Sprintf("Claude Code %.2000s", strings.Join(strings.Fields(what), " ")), Hint: cure}
}
