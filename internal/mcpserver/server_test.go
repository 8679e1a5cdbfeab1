package mcpserver

import (
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/berth/berth/internal/dev/expect"
)

func TestTheStreamOutlivesALineThatIsNoMessage(t *testing.T) {
	var out strings.Builder
	gone := false
	s := newStream(strings.NewReader("{oops\n\n[]\n"+`{"jsonrpc":"2.0","method":"ping"}`+"\n"), &out, func() { gone = true })
	message, err := s.Read(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "the message", message.(*jsonrpc.Request).Method, "ping")
	expect.Contains(t, out.String(), `"code":-32700`, `"code":-32600`)
	_, err = s.Read(t.Context())
	expect.Equal(t, "the end", errors.Is(err, io.EOF) && gone, true)
}

func TestThePagesOfAPatchAddUpToIt(t *testing.T) {
	patch := strings.Repeat("+a line\n", diffPage/6) + strings.Repeat("日", diffPage)
	var read string
	for read != patch {
		page, err := pageOf(patch, len(read))
		expect.NoError(t, err)
		page, _, _ = strings.Cut(page, "[Berth] ")
		if page == "" || len(page) > diffPage || !utf8.ValidString(page) {
			t.Fatalf("the page at %d has %d bytes, or cuts a character", len(read), len(page))
		}
		read += page
	}
}
