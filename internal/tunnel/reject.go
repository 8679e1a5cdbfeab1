package tunnel

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// lingerLimit is how long a client may go on sending a request that has been rejected.
const lingerLimit = 2 * time.Second

// reject answers with an error, and ends the connection. It writes the status line
// itself, since that is all that most programs show of a failed CONNECT.
func reject(w http.ResponseWriter, status int, cause error) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	phrase, _, _ := strings.Cut(cause.Error(), "\n")
	if r, ok := errors.AsType[*refusal](cause); ok {
		phrase = fmt.Sprintf("add %s to terminal.network_allow", r.cure)
	}
	body := fmt.Sprintf("berth: %v\n", cause)
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s (berth: %.400s)\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), strings.Map(printable, phrase), len(body), body)
	// Closing on unread bytes would reset the connection, and lose the answer.
	_, _ = client.(stream).CloseWrite(), client.SetReadDeadline(time.Now().Add(lingerLimit))
	_, _ = io.Copy(io.Discard, client)
}

func printable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}
