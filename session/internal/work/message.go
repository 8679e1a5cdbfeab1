package work

import (
	"context"

	"github.com/berth/berth/session/internal/summary"
)

// CutShort is the commit for a turn that never ended.
var CutShort = summary.Commit{Note: "The session was cut short."}

// Message words a commit of the session's that changes the given paths.
func (s *Session) Message(commit summary.Commit, paths []string) string {
	return s.opener.Book.Mask.Text(commit.Message(s.ID(), paths))
}

// squashedMessage returns the message for one commit with all the work since the last merge.
func (s *Session) squashedMessage(ctx context.Context) string {
	r := s.Record()
	messages, _ := s.Files.Messages().After(ctx, r.MergedHead) // a history that cannot be read cannot be squashed either
	if len(messages) == 0 {
		return s.Message(summary.Commit{Answer: r.Answer}, nil)
	}
	var texts []string
	for _, message := range messages {
		texts = append(texts, message.Text)
	}
	return s.opener.Book.Mask.Text(summary.Squashed(r.ID, texts))
}
