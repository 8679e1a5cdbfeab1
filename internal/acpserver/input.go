package acpserver

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

const (
	// longestLine is the most bytes of a message that the SDK reads. At a longer line it would end the connection, and so every chat.
	longestLine = 10 << 20
	// methodTooLong takes the place of a request that is longer.
	methodTooLong = "_berth/too_long"
)

// shortLines passes on an editor's messages, with a stand-in for each that is too long.
type shortLines struct {
	in *bufio.Reader
	// line is what is left of the current line, and err comes after it.
	line []byte
	err  error
}

func (r *shortLines) Read(p []byte) (int, error) {
	if len(r.line) == 0 && r.err == nil {
		if r.line, r.err = r.in.ReadSlice('\n'); errors.Is(r.err, bufio.ErrBufferFull) {
			r.line, r.err = r.skip(r.line)
		}
	}
	if len(r.line) == 0 {
		return 0, r.err
	}
	n := copy(p, r.line)
	r.line = r.line[n:]
	return n, nil
}

// skip reads to the end of a line, and returns its stand-in. The id may come before or after the parameters.
func (r *shortLines) skip(part []byte) (_ []byte, err error) {
	const kept = 256
	first := gjson.GetBytes(part, "id").Raw
	end := string(part[len(part)-kept:])
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); end = end[len(end)-kept:] {
		part, err = r.in.ReadSlice('\n')
		end += string(part[max(0, len(part)-kept):])
	}
	last := "null"
	if match := regexp.MustCompile(`,\s*"id"\s*:\s*([^,{}]+)(?:,[^{}]*)?}\s*$`).FindStringSubmatch(end); match != nil {
		last = match[1]
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%.*s,"method":%q}`+"\n", kept, cmp.Or(first, last), methodTooLong), err
}

// HandleExtensionMethod implements [acp.ExtensionMethodHandler].
func (*server) HandleExtensionMethod(_ context.Context, method string, _ json.RawMessage) (any, error) {
	if method != methodTooLong {
		return nil, acp.NewMethodNotFound(method)
	}
	return nil, acp.NewRequestError(codeInvalid, "the message is larger than 10 MiB\nhint: send fewer or smaller pictures", nil)
}
