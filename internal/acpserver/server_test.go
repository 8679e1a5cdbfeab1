package acpserver

import (
	"errors"
	"io"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/session"
)

func TestTheServerEndsWhenTheEditorStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, requests := io.Pipe()
		defer requests.Close()
		unread, out := io.Pipe()
		defer unread.Close()
		go func() {
			_, _ = io.WriteString(requests, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}`+"\n") // Serve's result shows it
		}()
		expect.Equal(t, "the editor is blamed", errors.Is(Serve(t.Context(), in, out, Options{}), errNotReading), true)
	})
}

func TestPagesHaveEachSessionOnceThoughNewOnesBegin(t *testing.T) {
	var infos []session.Info
	for i := range 2*pageSize + 1 {
		infos = append(infos, session.Info{Session: strconv.Itoa(i)})
	}
	listed := 0
	var cursor *string
	for _, size := range []int{pageSize, pageSize, 1} {
		page, err := pageOf(infos, cursor, "")
		expect.NoError(t, err)
		expect.Equal(t, "the page's size", len(page.Sessions), size)
		expect.Equal(t, "its first session", string(page.Sessions[0].SessionId), strconv.Itoa(listed))
		listed += size
		cursor = page.NextCursor
		infos = append([]session.Info{{Session: "new"}}, infos...)
	}
	expect.Equal(t, "the last cursor", cursor, nil)
}
