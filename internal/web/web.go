// Package web searches the web and reads its pages, from the host. All that
// a server sends is taken for a stranger's: it is bounded, and masked before it is cut or kept.
package web

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/berth/berth/policy/secret"
)

const (
	// timeLimit is for one search, and for one page with its redirects.
	timeLimit = 30 * time.Second
	// maxBody bounds an answer once it is decompressed.
	maxBody   = 5 << 20
	userAgent = "Mozilla/5.0 (compatible; Berth)"
)

var errSlow = fmt.Errorf("no whole answer came in %s", timeLimit)

// answer is a response that has been read.
type answer struct {
	status int
	header http.Header
	body   []byte
	// cut says that there was more than maxBody.
	cut bool
}

func send(client *http.Client, request *http.Request) (answer, error) {
	request.Header.Set("User-Agent", userAgent)
	response, err := client.Do(request)
	if err != nil {
		return answer{}, cause(request.Context(), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return answer{}, cause(request.Context(), fmt.Errorf("the answer broke off: %w", err))
	}
	return answer{response.StatusCode, response.Header, body[:min(len(body), maxBody)], len(body) > maxBody}, nil
}

// cause leaves out the request's URL, which may hold a password.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (a answer) statusText() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", a.status, http.StatusText(a.status)))
}

// printable drops what could steer a terminal, and what only a model would see.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		const nonJoiner, joiner = 0x200c, 0x200d // words of some scripts need them
		if unicode.In(r, unicode.Cc, unicode.Cf) && r != '\n' && r != '\t' && r != nonJoiner && r != joiner {
			return -1
		}
		return r
	}, text)
}

func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

// brief returns a server's words as one masked line of at most so many bytes.
func brief(secrets *secret.Masker, text string, most int) string {
	if text = secrets.Mask(oneLine(text)); len(text) > most {
		return secret.TrimEnd(strings.ToValidUTF8(text[:most], "")) + "…"
	}
	return text
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }
