package acpserver

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

const pageSize = 200

// ListSessions returns a page of sessions, newest first. A cursor is the id of the last session of the page before, so a new session shifts no page.
func (s *server) ListSessions(ctx context.Context, request acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	options, asked := s.options.Session, ""
	if request.Cwd != nil {
		asked = *request.Cwd
		options.Dir = asked
	}
	client, err := session.Open(options)
	if err != nil {
		return acp.ListSessionsResponse{}, protocolError(err)
	}
	defer client.Close()
	limit := pageSize + 1
	if request.Cursor != nil {
		limit = 0
	}
	infos, err := client.List(ctx, request.Cwd == nil, limit)
	if err != nil {
		return acp.ListSessionsResponse{}, protocolError(err)
	}
	response, err := pageOf(infos, request.Cursor, asked)
	return response, protocolError(err)
}

// pageOf returns the sessions after a cursor. A dir that is not empty is the editor's name for their folder.
func pageOf(infos []session.Info, cursor *string, dir string) (page acp.ListSessionsResponse, err error) {
	if cursor != nil {
		last := slices.IndexFunc(infos, func(info session.Info) bool { return info.Session == *cursor })
		if last < 0 {
			return page, &session.UsageError{Err: hint.Errorf("the cursor %.100q is unknown", *cursor).Hint("list the sessions from the beginning")}
		}
		infos = infos[last+1:]
	}
	if len(infos) > pageSize {
		infos = infos[:pageSize]
		page.NextCursor = &infos[pageSize-1].Session
	}
	for _, info := range infos {
		if info.State != session.Discarded && info.Role != session.RoleContest {
			page.Sessions = append(page.Sessions, acp.SessionInfo{
				SessionId: acp.SessionId(info.Session), Cwd: cmp.Or(dir, info.Checkout), Title: new(info.Title), UpdatedAt: new(info.Created.Format(time.RFC3339)),
			})
		}
	}
	return page, nil
}
