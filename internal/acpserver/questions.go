package acpserver

import (
	"context"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// approve is [session.Options.Approve]. The request is a call of its own, since it may be a child's, or a connection.
// That call ends with the gate's decision, which may also come from the command line.
func (t *thread) approve(ctx context.Context, request session.Request) (session.Answer, error) {
	request.Always = nil // a rule in the settings is for `berth approve --always`
	id := acp.ToolCallId("request-" + request.ID)
	chosen, err := t.choose(ctx, id, "Allow "+display.OneLine(display.Exact(request.Command), width)+"?", plain(view.Request(request, width)),
		acp.PermissionOption{OptionId: acp.PermissionOptionId(session.Once), Name: "Allow once", Kind: acp.PermissionOptionKindAllowOnce},
		acp.PermissionOption{OptionId: acp.PermissionOptionId(session.ForSession), Name: "Allow for this session", Kind: acp.PermissionOptionKindAllowAlways},
		acp.PermissionOption{OptionId: "deny", Name: "Deny", Kind: acp.PermissionOptionKindRejectOnce})
	t.undecided.Store(request.Session, id)
	if scope := session.Scope(chosen); scope == session.Once || scope == session.ForSession {
		return session.Answer{Allow: true, Scope: scope}, err
	}
	return session.Answer{}, err
}

// ask is [session.Options.Ask]. The protocol has only choices, so an editor can answer yes or no, and nothing else.
func (t *thread) ask(ctx context.Context, question string, secret bool) (string, error) {
	question, isChoice := strings.CutSuffix(strings.TrimSpace(display.Inert(question)), " (yes/no)")
	if secret || !isChoice {
		return "", hint.Errorf("an editor cannot be asked to type the answer to %.200q", question).
			Hint("log in with a key that ssh-agent holds, or use `berth` in a terminal")
	}
	id := newCallID()
	chosen, err := t.choose(ctx, id, display.OneLine(question, width), question,
		acp.PermissionOption{OptionId: "yes", Name: "Yes", Kind: acp.PermissionOptionKindAllowAlways},
		acp.PermissionOption{OptionId: "no", Name: "No", Kind: acp.PermissionOptionKindRejectOnce})
	t.send(acp.UpdateToolCall(id, acp.WithUpdateStatus(statusOf(chosen == "yes"))))
	if chosen != "yes" {
		return "no", err
	}
	return "yes", nil
}

// choose shows a pending call, and returns the option that the user has picked for it. After an error, the option is empty.
func (t *thread) choose(ctx context.Context, id acp.ToolCallId, title, text string, options ...acp.PermissionOption) (acp.PermissionOptionId, error) {
	content := outputOf(text)
	t.send(acp.StartToolCall(id, title, acp.WithStartKind(acp.ToolKindExecute), acp.WithStartStatus(acp.ToolCallStatusPending), acp.WithStartContent(content)))
	response, err := t.editor.RequestPermission(ctx, acp.RequestPermissionRequest{SessionId: t.id, Options: options, ToolCall: acp.ToolCallUpdate{
		ToolCallId: id, Title: acp.PatchSet(title), Kind: acp.PatchSet(acp.ToolKindExecute), Content: acp.PatchSet(content),
	}})
	if err != nil {
		return "", err
	}
	if chosen := response.Outcome.Selected; chosen != nil {
		return chosen.OptionId, nil
	}
	// An editor may withdraw the question before it sends the cancellation. That is no denial, after which the model would go on.
	if cancel := t.cancelPrompt.Load(); response.Outcome.Cancelled != nil && cancel != nil {
		(*cancel)()
		return "", context.Canceled
	}
	return "", nil
}
