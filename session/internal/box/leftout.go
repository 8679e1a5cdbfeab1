package box

import (
	"context"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/berth/berth/backends"
)

// movesBranches matches a command after which git in the sandbox may have work beside the result.
// Such work of any other command is found when the turn ends.
var movesBranches = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bgit\b(?s:.*)\b(stash|switch|checkout|branch|reset|worktree|update-ref)\b`)
})

// afterCommand looks for work that a command has left out, in time for the model to hear of that with the command's result.
func (t *Tools) afterCommand(ctx context.Context, sandbox *backends.Sandbox, line string) {
	b := t.box
	if !b.hasCheckpoints() {
		return
	}
	b.files.Receive(context.WithoutCancel(ctx), b.ForFiles(sandbox))
	if movesBranches().MatchString(line) {
		_ = b.files.NoteSideWork(ctx, b.ForFiles(sandbox)) // the end of the turn looks again
	}
}

// afterWrite is afterCommand for a file tool, whose files are work even where git ignores them.
func (t *Tools) afterWrite(ctx context.Context, sandbox *backends.Sandbox, name string, content []byte) {
	b := t.box
	if !b.hasCheckpoints() {
		return
	}
	ctx = context.WithoutCancel(ctx)
	b.files.Receive(ctx, b.ForFiles(sandbox))
	name = strings.TrimPrefix(path.Clean(name), b.layout.Workspace+"/")
	if !path.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		b.files.NoteWrite(ctx, b.ForFiles(sandbox), name, content)
	}
}

// Warnings returns what the model has not yet heard of the work that is left out, and of a preparation that failed.
func (t *Tools) Warnings() string {
	b := t.box
	if !b.HasStarted() {
		return ""
	}
	if b.options.Session.NoteLeftOut() {
		_ = b.ledger.Save() // the call's result is stored next, and reports a failure
	}
	var warning string
	b.change(func(s *state) {
		warning = s.warning
		s.warning = ""
	})
	return JoinNotes(b.files.LeftOutNews(), warning)
}
