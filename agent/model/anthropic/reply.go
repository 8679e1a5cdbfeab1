package anthropic

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model/internal/wire"
)

// A decoder reads the events of one reply.
type decoder struct {
	budgeted bool // the reply opens a turn that has a budget for thinking

	blocks map[int64]*wire.Part // the last that was started at each index
	// inputs holds the input that a call opened with. Deltas replace it.
	inputs map[*wire.Part]string

	fresh int // input tokens that were neither read from the cache nor written to it
}

func newDecoder() *decoder {
	return &decoder{blocks: map[int64]*wire.Part{}, inputs: map[*wire.Part]string{}}
}

func (dec *decoder) decode(d *wire.Draft, name string, e gjson.Result) error {
	d.Reasoned = dec.budgeted
	switch name {
	case "message_start":
		d.NoteID(e.Get("message.id").Str)
		dec.addUsage(d, e.Get("message.usage"))
	case "content_block_start":
		dec.start(d, e.Get("index").Int(), e.Get("content_block"))
	case "content_block_delta":
		dec.addDelta(d, e.Get("index").Int(), e.Get("delta"))
	case "message_delta":
		dec.addUsage(d, e.Get("usage"))
		if reason := e.Get("delta.stop_reason").Str; reason != "" {
			return dec.finish(d, reason)
		}
	case "message_stop":
		d.Done = true
		return dec.finish(d, "")
	case "message", "":
		return dec.whole(d, e)
	}
	return nil
}

// whole reads a reply that was not streamed.
func (dec *decoder) whole(d *wire.Draft, message gjson.Result) error {
	content := message.Get("content")
	if !content.Exists() {
		return nil
	}
	if content.Type == gjson.String {
		d.Write(d.Add(wire.Text), content.Str)
	}
	for _, block := range content.Array() {
		dec.start(d, 0, block)
	}
	d.NoteID(message.Get("id").Str)
	dec.addUsage(d, message.Get("usage"))
	d.Done = true
	return dec.finish(d, message.Get("stop_reason").Str)
}

func (dec *decoder) start(d *wire.Draft, index int64, block gjson.Result) {
	var p *wire.Part
	switch block.Get("type").Str {
	case "text":
		p = d.Add(wire.Text)
		d.Write(p, block.Get("text").Str)
	case "tool_use":
		p = d.Add(wire.Call)
		p.ID, p.Name = block.Get("id").String(), block.Get("name").Str
		d.Count(p.Name)
		if input := wire.Arguments(block.Get("input")); input != "{}" {
			dec.inputs[p] = input
			d.Count(input)
		}
	case "thinking":
		p = d.Add(wire.Thought)
		p.Field, p.Extra = "thinking", object{"type": "thinking", "signature": block.Get("signature").Str}
		d.Write(p, block.Get("thinking").Str)
	case "redacted_thinking":
		p = d.Add(wire.Thought)
		p.Extra = wire.Pick(block, "type", "data")
		d.Count(block.Raw)
	default: // a block that is of no use here; its deltas go to no other
		p = d.Add(wire.Thought)
	}
	dec.blocks[index] = p
}

func (dec *decoder) addDelta(d *wire.Draft, index int64, delta gjson.Result) {
	if text := delta.Get("text").Str; text != "" {
		if p := dec.blocks[index]; p == nil || p.Kind != wire.Text {
			dec.start(d, index, gjson.Parse(`{"type":"text"}`))
		}
		d.Write(dec.blocks[index], text)
		return
	}
	switch p := dec.blocks[index]; {
	case p == nil:
	case p.Kind == wire.Call:
		d.Write(p, wire.Arguments(delta.Get("partial_json")))
	case p.Field == "thinking":
		d.Write(p, delta.Get("thinking").Str)
		if more := delta.Get("signature").Str; more != "" {
			signature, _ := p.Extra["signature"].(string)
			p.Extra["signature"] = signature + more
			d.Count(more)
		}
	}
}

func (dec *decoder) finish(d *wire.Draft, reason string) error {
	for p, input := range dec.inputs {
		if p.Body() == "" {
			d.Write(p, input)
		}
	}
	d.Finished = true
	switch reason {
	case "max_tokens", "model_context_window_exceeded":
		d.Truncated = true
	case "refusal":
		return wire.Filtered()
	}
	return nil
}

// addUsage takes the figures that an event has. They are totals so far.
func (dec *decoder) addUsage(d *wire.Draft, usage gjson.Result) {
	update := func(n *int, field string) {
		count := usage.Get(field).Int()
		// What the provider has spent on a compaction is in no total.
		for _, part := range usage.Get(`iterations.#(type=="compaction")#.` + field).Array() {
			count += part.Int()
		}
		*n = cmp.Or(int(count), *n)
	}
	update(&dec.fresh, "input_tokens")
	update(&d.Usage.CacheWrites, "cache_creation_input_tokens")
	update(&d.Usage.HourWrites, "cache_creation.ephemeral_1h_input_tokens")
	update(&d.Usage.Cached, "cache_read_input_tokens")
	update(&d.Usage.Output, "output_tokens")
	d.Usage.Input = dec.fresh + d.Usage.CacheWrites + d.Usage.Cached
}
