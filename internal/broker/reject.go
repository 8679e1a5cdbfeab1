package broker

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// lingerLimit is how long a client may go on sending a request that has been rejected.
const lingerLimit = 2 * time.Second

// Reject answers a sandbox's request with an error. In HTTP/1 it ends the connection, and puts phrase into the
// status line, since that is all that many programs show. The empty phrase stands for the error's first line.
func Reject(w http.ResponseWriter, status int, phrase string, cause error) {
	body := fmt.Sprintf("berth: %v", cause)
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, body, status)
		return
	}
	defer client.Close()
	if phrase == "" {
		phrase, _, _ = strings.Cut(cause.Error(), "\n")
	}
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s (berth: %.400s)\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, http.StatusText(status), strings.Map(printable, phrase), len(body)+1, body)
	// Closing on unread bytes would reset the connection, and lose the answer.
	if half, ok := client.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	_ = client.SetReadDeadline(time.Now().Add(lingerLimit))
	_, _ = io.Copy(io.Discard, client)
}

func printable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}
