package compress

import (
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
)

const recapHeading = "[Berth] Earlier steps of this conversation were taken out to make room. The user's messages above still hold. " +
	"What follows is a record of those steps, not a new request. Go on with the task.\n"

// room is what the messages of a request may take, in estimated tokens.
type room struct{ trigger, limit int }

func (r room) summary() int { return min(max(r.trigger/6, r.limit/20), 9000) }
func (r room) records() int { return min(r.limit/10, 3000) }

// parts is a conversation that is cut in two places, never between a call and its result.
type parts struct{ head, middle, tail []model.Message }

func byUser(m model.Message) bool { return m.Role == model.User && m.Origin == "" }

// split protects the first and last messages, as far as they can be made to fit.
func (c *Conversation) split(r room, keep Options) parts {
	all := c.state.Messages
	head := min(keep.First, len(all))
	if i := slices.IndexFunc(all[:head], func(m model.Message) bool { return m.Origin == model.Recap }); i >= 0 {
		head = i
	}
	head = nextStep(all, head)

	tail := max(len(all)-max(keep.Last, 1), 0)
	for size := sizeOf(all[tail:]...); tail > 0 && size+sizeOf(all[tail-1]) <= int(keep.TailShare*float64(r.trigger)); tail-- {
		size += sizeOf(all[tail-1])
	}
	for tail > 0 && tail < len(all) && all[tail].Role == model.ToolResult {
		tail--
	}
	recap := slices.IndexFunc(all, func(m model.Message) bool { return m.Origin == model.Recap })
	tail = max(tail, head, recap+1)
	if free := r.free(all); leastSize(all[:head], false)+leastSize(all[tail:], false) > free {
		if leastSize(all[:head], false) > r.limit/4 {
			head = 0 // the user's own messages stay in any case
		}
		tail = r.shorten(all, tail, free-leastSize(all[:head], false))
	}
	return parts{all[:head], all[head:tail], all[tail:]}
}

// nextStep returns i, or else the first place behind it where a conversation may be cut.
func nextStep(all []model.Message, i int) int {
	for i < len(all) && all[i].Role == model.ToolResult {
		i++
	}
	return i
}

// free returns what is left beside a recap and the user's own messages.
func (r room) free(all []model.Message) int {
	free := r.limit - r.summary() - r.records() - sizeOf(model.Message{Text: recapHeading})
	for _, m := range all {
		if byUser(m) {
			free -= min(sizeOf(m), r.limit/4)
		}
	}
	return free
}

// shorten gives up steps from the beginning of a tail that would not fit even
// with its tools' output cut. The last step stays unless it cannot fit at all.
func (r room) shorten(all []model.Message, tail, free int) int {
	for size := leastSize(all[tail:], false); size > free*3/4; {
		next := nextStep(all, min(tail+1, len(all)))
		if next == len(all) && (tail == next || leastSize(all[tail:], true) <= r.limit/2) {
			break
		}
		size -= leastSize(all[tail:next], false)
		tail = next
	}
	return tail
}

// leastSize leaves out the user's own messages, and has the tools' output cut. With thorough, it has all else cut too.
func leastSize(messages []model.Message, thorough bool) (size int) {
	for _, m := range messages {
		switch {
		case byUser(m):
		case thorough || m.Role == model.ToolResult:
			size += sizeOf(shrink(m, 0))
		default:
			size += sizeOf(m)
		}
	}
	return size
}

// news returns the middle's messages, if they have any that the last summary has not seen.
func (p parts) news() []model.Message {
	recap := slices.IndexFunc(p.middle, func(m model.Message) bool { return m.Origin == model.Recap })
	news := p.middle[recap+1:]
	if !slices.ContainsFunc(news, func(m model.Message) bool { return m.Role != model.User }) {
		return nil
	}
	return news
}

// join puts the user's messages and a recap in the middle's place. Of equal messages the last stays.
func (p parts) join(summary, records string) []model.Message {
	var said []model.Message
	seen := map[string]bool{}
	for _, m := range slices.Backward(p.middle) {
		if byUser(m) && len(m.Images) > 0 { // the same words may be about another picture
			said = append(said, m)
		} else if byUser(m) && !seen[m.Text] {
			said, seen[m.Text] = append(said, m), true
		}
	}
	slices.Reverse(said)
	if summary != "" {
		text := recapHeading + "\n## Summary\n" + summary + "\n\n" + records
		said = append(said, model.Message{Role: model.User, Origin: model.Recap, Text: strings.TrimSpace(text)})
	}
	return slices.Concat(p.head, said, p.tail)
}

// task returns what the user has asked for, first and last.
func task(messages []model.Message) string {
	var said []string
	for _, m := range messages {
		if byUser(m) {
			said = append(said, m.Text)
		}
	}
	return strings.Join(slices.Compact(said), "\n\n")
}
