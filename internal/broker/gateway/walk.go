package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxMembers bounds an object that the gateway judges.
const maxMembers = 128

// A walk goes through one request in the order of its bytes. It refuses what the rules do not allow, and gathers the edits that mask the rest.
type walk struct {
	rules  *rules
	masker *masker
	edits  []edit
	// pictures counts the pictures and other binary files, and pictureBytes their base64.
	pictures, pictureBytes int
}

func (w *walk) mask(v *value) { w.edits = w.masker.all(w.edits, v) }

// field takes a member of the request itself.
func (w *walk) field(v *value) error {
	switch name := v.name(); {
	case w.rules.conversations[name]:
		return w.conversation(v)
	case name == "tools", name == "functions":
		return w.tools(v)
	case name == "tool_choice":
		return w.toolChoice(v)
	case name == "metadata": // LiteLLM takes orders from its other members
		if !v.isNull() && !v.isObject() {
			return errors.New("metadata is no object")
		}
		for member := range v.children {
			if member.name() != "user_id" {
				return fmt.Errorf("metadata may have user_id, but not %.60q; leave that out", member.name())
			}
		}
	case name == "model", w.rules.settings[name]:
	case w.rules.unused[name] && slices.Contains([]string{"null", "false", "[]"}, v.raw):
	default:
		return fmt.Errorf("the field %.60q is not passed on, since it may make the provider reach out or use stored data; leave it out", name)
	}
	w.mask(v)
	return nil
}

func (w *walk) conversation(v *value) error {
	for item := range v.children {
		if item.get("id") != nil && item.get("type").text() == "" && item.get("content").isNull() && item.get("tool_calls") == nil {
			return errors.New("an item that is given by its id alone is not passed on; send the item itself")
		}
	}
	return w.part(v)
}

// part takes any value within a conversation.
func (w *walk) part(v *value) error {
	if v.isString() {
		w.mask(v)
		return nil
	}
	if !v.isObject() {
		return each(v, w.part)
	}
	if err := checkMembers(v); err != nil {
		return err
	}
	kind := v.get("type").text()
	if !v.get("type").isNull() && !w.rules.parts[kind] {
		return fmt.Errorf("content of the type %.60q is not passed on, since the provider would fetch or run it; send text, or a file's own bytes in base64", kind)
	}
	before := len(w.edits)
	err := each(v, func(member *value) error { return w.member(member, v, kind) })
	if isSigned(v, kind) {
		w.edits = w.edits[:before]
	}
	return err
}

// isSigned reports whether a part is reasoning that the provider would refuse after any change.
func isSigned(part *value, kind string) bool {
	switch kind {
	case "thinking", "compaction":
		return part.get("signature").text() != ""
	case "reasoning":
		return part.get("encrypted_content").text() != ""
	}
	return kind == "redacted_thinking"
}

// member takes a member of a part of that kind.
func (w *walk) member(v, part *value, kind string) error {
	w.edits = w.masker.one(w.edits, v.key, false)
	switch name := v.name(); {
	case v.isNull(), w.rules.signed[name]:
	case name == "reasoning_details":
		w.reasoningDetails(v)
	case name == "arguments" && v.isString():
		w.edits = w.masker.one(w.edits, v.span, true)
	case w.rules.data[name], name == "input" && kind == "tool_use", name == "source" && kind == "search_result", name == "data" && kind == "text":
		w.mask(v)
	case name == "tools", name == "definition":
		return w.tools(v)
	case isStoredID(name), isLocator(name) && v.get("id") != nil:
		return fmt.Errorf("%.60q names something that the provider has stored, which is not passed on; send a file's own bytes in base64", name)
	case isLocator(name) && kind != "redacted_thinking":
		return w.file(v, name, part.get("media_type").text())
	default:
		return w.part(v)
	}
	return nil
}

// reasoningDetails masks those of OpenRouter's blocks of reasoning that are neither signed nor encrypted.
func (w *walk) reasoningDetails(v *value) {
	for detail := range v.children {
		if detail.get("signature").text() == "" && detail.get("data").text() == "" {
			w.mask(detail)
		}
	}
}

// file takes the value of a member that gives a file. The file must be in the request, and stays as it is unless it is text.
func (w *walk) file(v *value, name, mediaType string) error {
	if v.isObject() {
		return w.part(v)
	}
	if !v.isString() {
		return each(v, func(element *value) error { return w.file(element, name, mediaType) })
	}
	content := v.text()
	isInline := strings.HasSuffix(name, "data") || name == "images"
	if rest, isDataURL := strings.CutPrefix(content, "data:"); isDataURL {
		mediaType, content, isInline = strings.Cut(rest, ";base64,")
	}
	// Some servers take an address or a path in place of base64. Neither character is in its alphabet.
	if !isInline || strings.Contains(content, ":") || strings.Contains(content, ".") || strings.Contains(mediaType, ":") {
		return fmt.Errorf("%.60q has an address, which the provider would fetch; download the file in the sandbox, and send its bytes in base64", name)
	}
	if strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "json") {
		w.mask(v)
		return nil
	}
	w.pictures++
	w.pictureBytes += len(v.raw)
	return nil
}

// tools takes a list of tools, or a single tool.
func (w *walk) tools(v *value) error {
	if v.isNull() {
		return nil
	}
	if v.raw[0] == '[' {
		return each(v, w.tools)
	}
	if err := checkMembers(v); err != nil {
		return err
	}
	if !w.rules.runsInClient(v) {
		return providersTool(v.get("type").text())
	}
	return each(v, func(member *value) error {
		switch name := member.name(); {
		case !w.rules.toolMembers[name]: // Gemini's tools are members, which proxies pass on
			return providersTool(name)
		case name == "tools":
			return w.tools(member)
		case name == "environment":
			return w.part(member)
		}
		w.mask(member)
		return nil
	})
}

func providersTool(name string) error {
	return fmt.Errorf("the tool %.60q is not available, since it may run at the provider, outside the sandbox; use the tools that run in the sandbox", cmp.Or(name, "without a type"))
}

// toolChoice takes a request's tool_choice, which can name the provider's tools too.
func (w *walk) toolChoice(v *value) error {
	if !v.isObject() {
		w.mask(v)
		return nil
	}
	if err := checkMembers(v); err != nil {
		return err
	}
	if kind := v.get("type").text(); kind != "" && kind != "shell" && !w.rules.choices[kind] && !w.rules.toolTypes[kind] {
		return providersTool(kind)
	}
	return each(v, func(member *value) error {
		if member.name() == "tools" {
			return w.tools(member)
		}
		if member.name() == "allowed_tools" {
			return w.toolChoice(member)
		}
		w.mask(member)
		return nil
	})
}

// each visits the children of a value, until the first error.
func each(v *value, visit func(*value) error) error {
	for child := range v.children {
		if err := visit(child); err != nil {
			return err
		}
	}
	return nil
}

// checkMembers refuses an object that two readers could take for different things: some readers ignore the case of a name, and some do not.
func checkMembers(object *value) error {
	for member := range object.children {
		name := member.name()
		if strings.ContainsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' }) {
			return fmt.Errorf("the name %.60q is in none of the formats, whose names have only small letters, digits and underscores", name)
		}
	}
	if kind := object.get("type"); !kind.isNull() && !kind.isString() {
		return errors.New("a type is no string")
	}
	return checkRepeats(object)
}

// checkRepeats refuses an object that has a name twice, since some readers take the first value and some the last.
func checkRepeats(object *value) error {
	names := make([]string, 0, 16)
	for member := range object.children {
		name := member.name()
		if slices.Contains(names, name) {
			return fmt.Errorf("an object has the name %.60q twice", name)
		}
		if len(names) == maxMembers {
			return fmt.Errorf("an object has more than %d members", maxMembers)
		}
		names = append(names, name)
	}
	return nil
}
