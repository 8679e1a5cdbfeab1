package wire

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

// callTags open a tool call in the models' own templates. A server that fails to parse the call passes it on as text.
const callTags = `<(?:\w+:)?(?:tool_call|function_call)s?>|<function=[\w.-]+>|<invoke name="[^"]*">|\[TOOL_CALLS\]|` +
	`<[|｜](?:tool[_▁]call|python_tag|DSML)[^>]*>|<\|channel\|>\w+ to=`

var (
	// A tag within a sentence is a call only if arguments follow it.
	taggedCall = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^\s*(?:` + callTags + `)|(?:` + callTags + `)\s*[{<\[]|</(?:\w+:)?tool_call>\s*\z`)
	})
	quotedCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```.*?(?:```|\\z)|`[^`\n]*`") })
)

// checkAnswer returns an error unless the message, which the draft has become, calls a tool or answers in words.
func (d *Draft) checkAnswer(msg model.Message, tools []model.Tool) *model.Error {
	text := withoutThinking(msg.Text)
	failure := &model.Error{Kind: model.NoAnswer}
	switch {
	case d.Malformed:
		failure.Message = "the provider could not read the model's tool call"
	case len(msg.Calls) > 0:
		return nil
	case d.CallAnnounced:
		failure.Message = "the reply announces a tool call and has none"
	case text == "" && d.Truncated:
		failure.Message = "the reply is empty: the limit on output came before any answer"
		failure.Hint = "raise max_tokens, or lower reasoning_effort"
	case text == "" && (d.thinking || !Blank(msg.Text)):
		failure.Message = "the reply is empty but for reasoning"
	case text == "":
		failure.Message = "the reply is empty"
	case hasTaggedCall(text) || isBareCall(text, tools):
		failure.Message = "the model wrote a tool call as text"
		failure.Hint = "use a model that is made for tools, and turn on the server's parser for its calls: --jinja in llama.cpp, --tool-call-parser in vLLM"
	default:
		return nil
	}
	return failure
}

// withoutThinking returns text without the thinking that some servers leave at its beginning, and without outer white space.
func withoutThinking(text string) string {
	text = strings.TrimSpace(text)
	for _, opening := range []string{"<think>", "<thinking>", "<thought>", "<reasoning>", "<seed:think>", "[THINK]"} {
		closing := opening[:1] + "/" + opening[1:]
		if strings.HasPrefix(text, opening) {
			_, rest, _ := strings.Cut(text, closing)
			return withoutThinking(rest)
		}
		if strings.HasSuffix(text, closing) && !strings.Contains(text, opening) {
			return "" // the prompt's template has opened it
		}
	}
	return text
}

// hasTaggedCall passes over code, where an answer may quote a call, unless the code is all there is.
func hasTaggedCall(text string) bool {
	if strings.HasPrefix(text, "```") && strings.HasSuffix(text, "```") && strings.Count(text, "```") == 2 {
		text = strings.Trim(text, "`")
	}
	return strings.ContainsAny(text, "<[") && taggedCall().MatchString(quotedCode().ReplaceAllString(text, "code"))
}

// isBareCall reports whether text is nothing but the JSON of a call to one of the tools, in a fence or not.
func isBareCall(text string, tools []model.Tool) bool {
	text = strings.TrimPrefix(strings.Trim(text, "`"), "json")
	if !gjson.Valid(text) {
		return false
	}
	call := gjson.Parse(text)
	if call.IsArray() {
		call = call.Get("0")
	}
	if inner := call.Get("function"); inner.IsObject() {
		call = inner
	}
	hasArguments := call.Get("arguments").Exists() || call.Get("parameters").Exists()
	return hasArguments && slices.ContainsFunc(tools, func(t model.Tool) bool { return t.Name == call.Get("name").Str })
}
