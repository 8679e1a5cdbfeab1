package session

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
)

// movesBranches matches a command after which git in the sandbox may have work beside the result.
// Such work of any other command is found when the turn ends.
var movesBranches = regexp.MustCompile(`\bgit\b(?s:.*)\b(stash|switch|checkout|branch|reset|worktree|update-ref)\b`)

// afterCommand looks for work that a command has left out, in time for the model to hear of that with the command's result.
func (s *toolSandbox) afterCommand(ctx context.Context, box *backends.Sandbox, line string) {
	t := s.turn
	if !t.hasCheckpoints {
		return
	}
	t.files.Receive(context.WithoutCancel(ctx), t.forFiles(box))
	if movesBranches.MatchString(line) {
		_ = t.files.NoteSideWork(ctx, t.forFiles(box)) // the end of the turn looks again
	}
}

// afterWrite is afterCommand for a file tool, whose files are work even where git ignores them.
func (s *toolSandbox) afterWrite(ctx context.Context, box *backends.Sandbox, name string, content []byte) {
	t := s.turn
	if !t.hasCheckpoints {
		return
	}
	ctx = context.WithoutCancel(ctx)
	t.files.Receive(ctx, t.forFiles(box))
	name = strings.TrimPrefix(path.Clean(name), t.layout.Workspace+"/")
	if !path.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		t.files.NoteWrite(ctx, t.forFiles(box), name, content)
	}
}

// leftOutNews returns what the model has not yet heard of the work that is left out.
func (s *toolSandbox) leftOutNews() string {
	t := s.turn
	if !t.hasStarted() {
		return ""
	}
	leftOut := t.leftOut()
	if !slices.Equal(leftOut, t.snapshot().LeftOut) {
		_ = t.change(func(r *store.Session) { r.LeftOut = leftOut }) // the call's result is stored next, and reports a failure
	}
	return t.files.LeftOutNews()
}

// leftOut returns the work that the session's branch does not have, as it is stored.
func (s *session) leftOut() (items []store.LeftOut) {
	for _, item := range s.files.LeftOut() {
		items = append(items, store.LeftOut{Path: s.client.mask.text(item.Path), Reason: s.client.mask.text(item.Reason), Copy: s.client.mask.text(item.Copy)})
	}
	return items
}

// usersFiles returns what the user has put into the session's worktree, and no checkpoint has.
func (s *session) usersFiles() (items []LeftOut) {
	for _, name := range s.files.UsersFiles() {
		items = append(items, LeftOut{Path: s.client.mask.text(name), Reason: "your own, in the session's worktree"})
	}
	return items
}

// withoutCopies describes left-out work that has been removed.
func withoutCopies(stored []store.LeftOut) (items []LeftOut) {
	for _, item := range stored {
		items = append(items, LeftOut{Path: item.Path, Reason: item.Reason})
	}
	return items
}

// ofChild returns a child's left-out work as its parent lists it.
func ofChild(id string, items []LeftOut) []LeftOut {
	items = slices.Clone(items)
	for i := range items {
		items[i].Session = cmp.Or(items[i].Session, id)
	}
	return items
}

// fewPaths names the first few items.
func fewPaths(items []LeftOut) string {
	const most = 3
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, strconv.Quote(item.Path))
	}
	text := strings.Join(names, ", ")
	if len(items) > most {
		text += fmt.Sprintf(" and %d more", len(items)-most)
	}
	return text
}
