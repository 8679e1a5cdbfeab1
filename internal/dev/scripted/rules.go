package scripted

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// A refusal is an HTTP error, before a format gives it its shape.
type refusal struct {
	status  int
	code    string
	message string
}

var badKey = &refusal{status: http.StatusUnauthorized, code: "invalid_api_key", message: "the API key is not valid"}

func invalid(format string, args ...any) *refusal {
	return &refusal{status: http.StatusBadRequest, message: fmt.Sprintf(format, args...)}
}

// checkConversation applies the rules that all formats share: each call has an
// id of its own, and one result before anything else is said.
func checkConversation(req *Request) *refusal {
	conversation := req.Messages
	if len(conversation) == 0 {
		return invalid("at least one message is required")
	}
	seen, open := make(map[string]bool, len(conversation)), map[string]bool{}
	for i, m := range conversation {
		if m.Role == "tool" {
			if !open[m.CallID] {
				return invalid("message %d: the tool result %q answers no open call", i, m.CallID)
			}
			delete(open, m.CallID)
			continue
		}
		if len(open) > 0 {
			break
		}
		if m.Role != "user" && m.Role != "assistant" {
			return invalid("message %d: unknown role %q", i, m.Role)
		}
		for _, c := range m.Calls {
			if r := checkCall(c, req.Model, seen); r != nil {
				return invalid("message %d: %s", i, r.message)
			}
			seen[c.ID], open[c.ID] = true, true
		}
	}
	for id := range open {
		return invalid("the tool call %q is not followed by its result", id)
	}
	return nil
}

// checkCall holds a call to the strictest service's terms. A model named kimi also takes ids of its own form.
func checkCall(c Call, model string, seen map[string]bool) *refusal {
	ownID := strings.HasPrefix(model, "kimi") && strings.HasPrefix(c.ID, "functions.")
	switch {
	case !isIdentifier(c.ID, 40) && !ownID:
		return invalid("%q is not a valid id for a tool call", c.ID)
	case seen[c.ID]:
		return invalid("tool call ids must be unique, and %q is repeated", c.ID)
	case !isIdentifier(c.Name, 64):
		return invalid("%q is not a valid name for a tool", c.Name)
	case !gjson.Valid(c.Arguments) || !gjson.Parse(c.Arguments).IsObject():
		return invalid("the arguments of %q are not a JSON object", c.ID)
	default:
		return nil
	}
}

func isIdentifier(s string, longest int) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return s != "" && len(s) <= longest && strings.Trim(s, letters) == ""
}

// readTools notes the tools that may be called, whose names are at path.
func readTools(req *Request, body gjson.Result, path string) *refusal {
	tools, choice := body.Get("tools"), body.Get("tool_choice")
	if choice.Exists() && !tools.Exists() {
		return invalid("tool_choice is only allowed together with tools")
	}
	for i, tool := range tools.Array() {
		if tool.Get("type").Str == "tool_search" { // the one kind without a name
			continue
		}
		name := tool.Get(path).Str
		if !isIdentifier(name, 64) {
			return invalid("tools.%d: %q is not a valid name", i, name)
		}
		if choice.Str != "none" && choice.Get("type").Str != "none" {
			req.Tools = append(req.Tools, name)
		}
	}
	return nil
}

// checkMarkers applies Claude's limit on cache breakpoints. Within a string
// the quotes would be escaped, so only real keys are counted.
func checkMarkers(body gjson.Result) *refusal {
	const most = 4
	if n := strings.Count(body.Raw, `"cache_control":`); n > most {
		return invalid("a maximum of %d blocks with cache_control may be provided, found %d", most, n)
	}
	return nil
}

// sign stands in for a service's signature, which shows any change to text.
func sign(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.StdEncoding.EncodeToString(sum[:12])
}
