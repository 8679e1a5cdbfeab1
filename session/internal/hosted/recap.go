package hosted

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/session/internal/drive"
)

// A recap has at most maxRecap bytes, and maxRecapped characters of one message.
const (
	maxRecap    = 60_000
	maxRecapped = 8000
)

// history returns the words of the session's conversation, whichever agents have had it.
func history(env *drive.Env) (messages []model.Message, err error) {
	if err := env.Journal.Settle(); err != nil {
		return nil, err
	}
	err = env.Book.Conversation(env.Record(),
		func(message model.Message) { messages = append(messages, message) },
		func(state compress.State) { messages = slices.Clone(state.Messages) })
	return slices.DeleteFunc(messages, func(m model.Message) bool { return m.Role == model.ToolResult || m.Text == "" }), err
}

// recap tells an agent of the messages that its own state lacks. If they are too long, it keeps the first and the last.
func recap(messages []model.Message) string {
	if len(messages) == 0 {
		return ""
	}
	quote := func(m model.Message) string {
		return fmt.Sprintf("<%s>\n%s\n</%[1]s>\n", m.Role, cut(m.Text, maxRecapped))
	}
	first := quote(messages[0])
	var last []string
	room := maxRecap - len(first)
	for _, message := range slices.Backward(messages[1:]) {
		quoted := quote(message)
		room -= len(quoted)
		if room < 0 {
			last = append(last, fmt.Sprintf("(%d messages are left out)\n", len(messages)-1-len(last)))
			break
		}
		last = append(last, quoted)
	}
	slices.Reverse(last)
	return "These messages came earlier in this session, and you do not have them. The workspace has the work that was done meanwhile.\n" + first + strings.Join(last, "")
}
