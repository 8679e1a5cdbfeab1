package acpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// Abilities are what an agent says that it can do.
type Abilities struct {
	// Loads says that the agent goes on with an earlier session. Resumes says that it does so without sending that session's history.
	Loads, Resumes bool
	Images, Titles bool
}

// Initialize is the first request.
func (c *Client) Initialize(ctx context.Context) (Abilities, error) {
	var result json.RawMessage
	request := acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}
	request.ClientCapabilities.Session = &acp.ClientSessionCapabilities{Notices: &acp.NoticeCapabilities{}} // else warnings come as the model's words
	if err := c.call(ctx, acp.AgentMethodInitialize, request, &result); err != nil {
		return Abilities{}, err
	}
	if version := gjson.GetBytes(result, "protocolVersion"); version.Int() != acp.ProtocolVersionNumber {
		return Abilities{}, fmt.Errorf("it speaks version %.20q of the Agent Client Protocol, and Berth speaks version %d", version.Raw, acp.ProtocolVersionNumber)
	}
	can := gjson.GetBytes(result, "agentCapabilities")
	return Abilities{
		Loads: can.Get("loadSession").Bool(), Resumes: can.Get("sessionCapabilities.resume").IsObject(),
		Images: can.Get("promptCapabilities.image").Bool(), Titles: can.Get("sessionCapabilities.title").IsObject(),
	}, nil
}

// A Session is one conversation of an agent's.
type Session struct {
	ID     acp.SessionId
	client *Client
}

// NewSession begins a conversation about a folder of the agent's.
func (c *Client) NewSession(ctx context.Context, dir string) (Session, error) {
	const longestID = 1000
	var result struct{ SessionID acp.SessionId }
	err := c.call(ctx, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: dir, McpServers: []acp.McpServer{}}, &result)
	if err == nil && (result.SessionID == "" || len(result.SessionID) > longestID) {
		err = errors.New("it has given its session no usable id")
	}
	return Session{result.SessionID, c}, err
}

// LoadSession goes on with an earlier conversation. The agent may first send that conversation as updates.
func (c *Client) LoadSession(ctx context.Context, can Abilities, id, dir string) (Session, error) {
	method := acp.AgentMethodSessionLoad
	if can.Resumes {
		method = acp.AgentMethodSessionResume
	} else if !can.Loads {
		return Session{}, &Refusal{Method: method, Text: "it does not offer that"}
	}
	s := Session{acp.SessionId(id), c}
	return s, c.call(ctx, method, acp.LoadSessionRequest{SessionId: s.ID, Cwd: dir, McpServers: []acp.McpServer{}}, nil)
}

// SetTitle names the session, which spares the agent asking a model for a name.
func (s Session) SetTitle(ctx context.Context, title string) error {
	return s.client.call(ctx, acp.AgentMethodSessionSetTitle, acp.UnstableSetSessionTitleRequest{SessionId: s.ID, Title: title}, nil)
}

// Prompt gives the agent a message, and returns once the agent has stopped.
func (s Session) Prompt(ctx context.Context, blocks []acp.ContentBlock) (acp.StopReason, error) {
	s.client.Renew()
	var result struct{ StopReason acp.StopReason }
	err := s.client.call(ctx, acp.AgentMethodSessionPrompt, acp.PromptRequest{SessionId: s.ID, Prompt: blocks}, &result)
	return result.StopReason, err
}

// Cancel asks the agent to end the prompt that is under way.
func (s Session) Cancel() {
	params, _ := json.Marshal(acp.CancelNotification{SessionId: s.ID}) // a string always encodes
	s.client.send(message{Method: acp.AgentMethodSessionCancel, Params: params})
}

// answerTo answers a request of the agent's. Every call is allowed, since the sandbox holds the agent. Nothing else is served.
func answerTo(request message) message {
	if request.Method != acp.ClientMethodSessionRequestPermission {
		return message{ID: request.ID, Error: acp.NewMethodNotFound(request.Method)}
	}
	outcome := map[string]string{"outcome": "cancelled"}
	for _, kind := range []acp.PermissionOptionKind{acp.PermissionOptionKindAllowAlways, acp.PermissionOptionKindAllowOnce} { // the last wins
		if option := gjson.GetBytes(request.Params, fmt.Sprintf("options.#(kind==%q).optionId", kind)); option.Exists() {
			outcome = map[string]string{"outcome": "selected", "optionId": option.String()}
		}
	}
	result, _ := json.Marshal(map[string]any{"outcome": outcome}) // strings always encode
	return message{ID: request.ID, Result: result}
}
