package compress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
)

const (
	cutNote = "\n[... Berth cut %d bytes here to make room ...]\n"
	// leastText is what is left of a text that is cut, in tokens.
	leastText = 80
)

// clip cuts the middle out of a text that has more than so many tokens, and says so.
func clip(text string, tokens int) string {
	tokens = max(tokens, leastText)
	if estimate(text) <= tokens {
		return text
	}
	room := tokens - estimate(cutNote) - 3
	first, last := beginning(text, room*2/3), ending(text, room/3)
	return first + fmt.Sprintf(cutNote, len(text)-len(first)-len(last)) + last
}

// shrink returns a message of at most so many tokens, or as near to that as it can be.
func shrink(m model.Message, tokens int) model.Message {
	if sizeOf(m) <= tokens {
		return m
	}
	if m.Role != model.Assistant {
		// A picture stays whole or not at all, and leaves the text up to half of the room.
		besideText := func() int { return sizeOf(model.Message{CallID: m.CallID, Images: m.Images}) }
		for imagesIn(m) > 0 && besideText()+min(estimate(m.Text), max(tokens/2, leastText)) > tokens {
			m = dropImage(m)
		}
		m.Text = clip(m.Text, tokens-besideText())
		return m
	}
	// A provider takes reasoning back whole or not at all.
	if thoughtsIn(m) > max(tokens/2, leastText) {
		m.Reasoning = nil
	}
	share := (tokens-thoughtsIn(m))/(1+len(m.Calls)) - 2*messageFrame
	m.Text, m.Calls = clip(m.Text, share), slices.Clone(m.Calls)
	for i, call := range m.Calls {
		m.Calls[i].Arguments = clipArguments(call.Arguments, share)
	}
	return m
}

// clipArguments leaves an object, which every provider demands.
func clipArguments(arguments string, tokens int) string {
	if tokens = max(tokens, 2*leastText); estimate(arguments) <= tokens {
		return arguments
	}
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // else there are none
	for name, value := range fields {
		if text, ok := value.(string); ok {
			fields[name] = clip(text, tokens/2/len(fields))
		}
	}
	if cut, err := model.Marshal(fields); err == nil && fields != nil && estimate(string(cut)) <= tokens {
		return string(cut)
	}
	return `{"arguments":"cut by Berth to make room"}`
}

// cutOutput cuts the tools' results in place: the newest only if they do not fit.
func (r room) cutOutput(messages []model.Message) []model.Message {
	s := squeezer{messages: messages, size: sizeOf(messages...)}
	newest := len(messages)
	for newest > 0 && s.isResult(newest-1) {
		newest--
	}
	// Well below the trigger, or the next step would be there again.
	s.oldestFirst(r.trigger*2/3, func(i int) bool { return s.isResult(i) && i < newest })
	if s.size > r.limit {
		s.evenly(r.limit*2/3, r.limit/5, s.isResult)
	}
	return messages
}

// squeeze cuts what is still too large after the middle has gone. It begins
// with what is cheapest to get again, and ends with the user's own words.
func (r room) squeeze(messages []model.Message) []model.Message {
	if sizeOf(messages...) < r.trigger {
		return messages
	}
	messages = r.cutOutput(messages)
	s := squeezer{messages: messages, size: sizeOf(messages...)}
	if pictured := s.newestPictured(); s.size >= r.trigger { // the user's earlier pictures would bring every step to the trigger
		s.dropImages(func() bool { return s.size > r.trigger*2/3 }, func(i int) bool { return i < pictured })
	}
	s.oldestFirst(r.limit, func(i int) bool { return messages[i].Role == model.Assistant })
	s.evenly(r.limit, 0, s.isResult)
	s.oldestFirst(r.limit, func(i int) bool { return !byUser(messages[i]) })
	var said []int // the places of the user's messages
	for i, m := range messages {
		if byUser(m) {
			said = append(said, i)
		}
	}
	if s.size > r.limit && len(said) > 0 {
		s.cutSaid(said[0], said[len(said)-1], r.limit*9/10) // the model needs some room to work in
	}
	return s.dropSaid(said, r.limit)
}

// cutSaid cuts the oldest of the user's messages first, and spares the first and the last as long as it can.
func (s *squeezer) cutSaid(first, last, goal int) {
	s.oldestFirst(goal, func(i int) bool { return byUser(s.messages[i]) && i != first && i != last })
	s.evenly(goal, 0, func(i int) bool { return i == first || i == last })
}

// squeezer cuts messages until their size is a goal.
type squeezer struct {
	messages []model.Message
	size     int
}

func (s *squeezer) isResult(i int) bool { return s.messages[i].Role == model.ToolResult }

func (s *squeezer) shrink(i, tokens int) {
	before := sizeOf(s.messages[i])
	if cut := shrink(s.messages[i], tokens); sizeOf(cut) < before {
		s.messages[i], s.size = cut, s.size-before+sizeOf(cut)
	}
}

func (s *squeezer) oldestFirst(goal int, chosen func(i int) bool) {
	for i := 0; i < len(s.messages) && s.size > goal; i++ {
		if chosen(i) {
			s.shrink(i, sizeOf(s.messages[i])-(s.size-goal))
		}
	}
}

// evenly cuts the largest of the chosen to one size, so that small ones stay whole. Together they keep at least least.
func (s *squeezer) evenly(goal, least int, chosen func(i int) bool) {
	var order []int
	sizes, total := make([]int, len(s.messages)), 0
	for i, m := range s.messages {
		if chosen(i) {
			order, sizes[i] = append(order, i), sizeOf(m)
			total += sizes[i]
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
	left := max(total-(s.size-goal), least)
	for n, i := range order {
		s.shrink(i, left/(len(order)-n))
		left -= sizeOf(s.messages[i])
	}
}

// dropSaid takes out the oldest of the user's messages but the first and the last, when there are too many even to cut.
func (s *squeezer) dropSaid(said []int, goal int) []model.Message {
	dropped := 0
	for n := 1; n < len(said)-1 && s.size > goal; n, dropped = n+1, dropped+1 {
		i := said[n] - dropped
		s.size -= sizeOf(s.messages[i])
		s.messages = slices.Delete(s.messages, i, i+1)
	}
	return s.messages
}
