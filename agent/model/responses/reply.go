package responses

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model/internal/wire"
)

var kinds = map[string]wire.Kind{"message": wire.Text, "function_call": wire.Call, "reasoning": wire.Thought}

// A decoder reads the events of one reply. An item may come up to three times:
// in deltas, whole when it is done, and in the final response. Any one will do.
type decoder struct {
	items    []*item
	reasoned bool // there is reasoning to send back
	limit    int  // on the reply's tokens, or 0
}

type item struct {
	*wire.Part
	id, index string
	done      bool
}

func (dec *decoder) decode(d *wire.Draft, name string, e gjson.Result) error {
	switch name {
	case "response.output_text.delta", "response.refusal.delta":
		d.Write(dec.open(d, wire.Text, e).Part, e.Get("delta").Str)
	case "response.function_call_arguments.delta":
		d.Write(dec.open(d, wire.Call, e).Part, wire.Arguments(e.Get("delta")))
	case "response.function_call_arguments.done":
		if it := dec.find(wire.Call, e); it != nil {
			d.Settle(it.Part, wire.Arguments(e.Get("arguments")))
		}
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta", "response.reasoning.delta",
		"response.custom_tool_call_input.delta":
		d.Count(e.Get("delta").Str)
	case "response.output_item.added":
		if kind := kinds[e.Get("item.type").Str]; kind != "" {
			dec.add(d, kind, e).identify(d, e.Get("item"))
		}
	case "response.output_item.done":
		if kind := kinds[e.Get("item.type").Str]; kind != "" {
			dec.settle(d, dec.open(d, kind, e), e.Get("item"))
		}
	case "response.completed", "response.incomplete", "response.failed", "response.done":
		return dec.finish(d, name, e.Get("response"))
	case "":
		if e.Get("output").IsArray() { // a reply that was not streamed
			return dec.finish(d, name, e)
		}
	}
	return nil
}

func (dec *decoder) add(d *wire.Draft, kind wire.Kind, e gjson.Result) *item {
	it := &item{Part: d.Add(kind)}
	it.id, it.index = address(e)
	dec.items = append(dec.items, it)
	return it
}

func address(e gjson.Result) (id, index string) {
	return cmp.Or(e.Get("item_id").Str, e.Get("item.id").Str), e.Get("output_index").String()
}

// open returns the item that an event is about, also if it was never announced.
func (dec *decoder) open(d *wire.Draft, kind wire.Kind, e gjson.Result) *item {
	if it := dec.find(kind, e); it != nil {
		return it
	}
	return dec.add(d, kind, e)
}

// find returns the last unfinished item that agrees best with an event's id
// and index, or nil.
func (dec *decoder) find(kind wire.Kind, e gjson.Result) *item {
	id, index := address(e)
	var byID, byIndex *item
	for _, it := range slices.Backward(dec.items) {
		if it.Kind != kind || it.done {
			continue
		}
		switch sameID, sameIndex := id != "" && id == it.id, index == "" || it.index == "" || index == it.index; {
		case sameID && sameIndex:
			return it
		case sameID:
			byID = cmp.Or(byID, it)
		case sameIndex:
			byIndex = cmp.Or(byIndex, it)
		}
	}
	return cmp.Or(byID, byIndex)
}

// identify takes a call's name and id.
func (it *item) identify(d *wire.Draft, v gjson.Result) {
	it.ID = cmp.Or(v.Get("call_id").String(), it.ID)
	if it.Name == "" {
		it.Name = v.Get("name").Str
		d.Count(it.Name)
	}
}

// settle takes an item's final form.
func (dec *decoder) settle(d *wire.Draft, it *item, v gjson.Result) {
	it.done = true
	switch it.Kind {
	case wire.Text:
		d.Settle(it.Part, wire.Content(v.Get("content")))
	case wire.Call:
		it.identify(d, v)
		d.Settle(it.Part, wire.Arguments(v.Get("arguments")))
	case wire.Thought:
		// Without its content it is a reference to something never stored.
		if content := v.Get("encrypted_content").Str + wire.Content(v.Get("content")); content != "" && it.Extra == nil {
			it.Extra, dec.reasoned = wire.Pick(v, "id", "summary", "content", "encrypted_content"), true
			d.Count(content)
		}
		return
	}
	if dec.reasoned {
		it.Extra = wire.Pick(v, "id", "phase")
	} else {
		it.Extra = wire.Pick(v, "phase")
	}
}

func (dec *decoder) finish(d *wire.Draft, name string, response gjson.Result) error {
	d.Usage = wire.OpenAIUsage(response.Get("usage"), "input_tokens", "output_tokens")
	status, reason := response.Get("status").Str, response.Get("incomplete_details.reason").Str
	switch failure := response.Get("error"); {
	case failure.IsObject():
		return wire.EventError(failure)
	case reason == "content_filter":
		return wire.Filtered()
	case name == "response.incomplete", status == "incomplete":
		d.Truncated = true
	case name == "response.failed", status != "" && status != "completed":
		return wire.BadReply("the provider gave up on the reply (%s)", cmp.Or(status, "failed"))
	}
	dec.settleAll(d, response.Get("output").Array())
	// Ollama and llama.cpp call a reply completed that the limit on output has cut off. Only Ollama names the limit.
	if limit := cmp.Or(int(response.Get("max_output_tokens").Int()), dec.limit); limit > 0 && d.Usage.Output == limit {
		d.Truncated = true
	}
	d.NoteID(response.Get("id").Str)
	d.Done = true
	return nil
}

// settleAll pairs the final output with the streamed items by kind and order,
// since ids need not agree.
func (dec *decoder) settleAll(d *wire.Draft, output []gjson.Result) {
	streamed := map[wire.Kind][]*item{}
	for _, it := range dec.items {
		streamed[it.Kind] = append(streamed[it.Kind], it)
	}
	var order []*wire.Part
	for _, v := range output {
		kind := kinds[v.Get("type").Str]
		if kind == "" {
			continue
		}
		rest := streamed[kind]
		if len(rest) == 0 {
			rest = []*item{{Part: d.Add(kind)}}
		}
		dec.settle(d, rest[0], v)
		order, streamed[kind] = append(order, rest[0].Part), rest[1:]
	}
	d.Reorder(order)
}
