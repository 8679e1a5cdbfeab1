package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/berth/berth/policy/secret"
)

// A process is its own transport. The SDK's gives up at the first stray line,
// and waits for ever on a program that does not read.

var (
	errDeaf   = errors.New("its program does not read its input")
	errClosed = errors.New("it has been closed")
)

// answerStart matches a line that is meant as an answer, even if it has a NaN or is cut short.
var answerStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\{(?:"jsonrpc": ?"2.0", ?)?"id": ?(\d{1,9}), ?(?:"jsonrpc": ?"2.0", ?)?"(?:result|error)":`)
})

func (p *process) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *process) SessionID() string { return "" }

func (p *process) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		line := p.lines.Bytes()
		// Stray text without a line ending comes before a message.
		if start := bytes.IndexByte(line, '{'); start >= 0 {
			if message, err := jsonrpc.DecodeMessage(bytes.Clone(line[start:])); err == nil {
				_, _ = p.listing.Write(line[start:]) // it has no error
				return message, nil
			}
		}
		if match := answerStart().FindSubmatch(line); match != nil { // or its call would wait for the timeout
			number, _ := strconv.ParseFloat(string(match[1]), 64) // it is digits
			id, _ := jsonrpc.MakeID(number)                       // which takes any number
			return &jsonrpc.Response{ID: id, Error: errors.New("its answer is not valid JSON-RPC 2.0")}, nil
		}
		if !p.noisy && len(bytes.TrimSpace(line)) > 0 {
			p.noisy = true
			p.options.Warn(fmt.Sprintf("it prints more than the protocol on standard output, which is skipped: %.100q", p.options.Mask(string(line))))
		}
	}
	return nil, p.fail(cmp.Or(p.lines.Err(), io.EOF))
}

func (p *process) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	written := make(chan struct{})
	defer close(written)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-written:
		case <-time.After(grace): // half a message cannot be taken back, so this ends the link
			_ = p.in.SetWriteDeadline(time.Now())
		}
	})()
	if _, err = p.in.Write(append(data, '\n')); errors.Is(err, os.ErrDeadlineExceeded) {
		err = errDeaf
	}
	if err != nil {
		return p.fail(err)
	}
	return nil
}

func (p *process) fail(err error) error {
	p.fault.CompareAndSwap(nil, &err)
	return err
}

// tail keeps the end of what a program logs.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	const most = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, data...); len(t.text) > most {
		t.text, t.cut = t.text[len(t.text)-most:], true
	}
	return len(data), nil
}

// lastWords returns the last line that names an error, since a stack may follow it, or else the very last.
func (t *tail) lastWords(mask func(string) string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text, last, lastError := mask(string(t.text)), "", ""
	if t.cut {
		text = secret.TrimStart(text)
	}
	for line := range strings.Lines(text) {
		last = cmp.Or(strings.TrimSpace(line), last)
		if strings.Contains(strings.ToLower(line), "error:") {
			lastError = last
		}
	}
	return fmt.Sprintf("%.300s", strings.ToValidUTF8(cmp.Or(lastError, last), ""))
}
