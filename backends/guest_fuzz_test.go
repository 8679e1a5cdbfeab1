package backends_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

const (
	frameOpen, frameClose = 1, 4
	// nextReply parts the replies of a script.
	nextReply = "\n--\n"
)

// puppet is a guest that gives a script's replies in turn, and then says that
// there is nothing more. A reply's first byte says what the rest is:
//
//	f  files, a line each, as MODE|PATH|CONTENT; z the same, compressed
//	l  the same, but the content claims to have the size that its first four bytes give
//	o  a command's output
//	r  records; d compressed data
//
// Any other reply goes on the stream as it is, which then ends.
type puppet struct {
	replies [][]byte
	// top stands for / in paths and links, so that a host that is fooled stays in the test's folder.
	top string
}

func (p puppet) serve(stream fake) {
	defer stream.Close()
	for {
		call, request, err := nextCall(stream)
		if err != nil {
			return
		}
		reply := []byte("f")
		switch {
		case call == 1:
			reply = append([]byte("r"), record(recordValue, "null")...)
		case len(p.replies) > 0:
			reply, p.replies = p.replies[0], p.replies[1:]
		case bytes.Contains(request, []byte(`{"Run":`)):
			reply = []byte("o")
		}
		frames, framed := p.frames(call, reply)
		if _, err := stream.Write(frames); err != nil || !framed {
			return
		}
		// The call ends, so the host never has a reason to wait.
		_, _ = stream.Write(frame(frameClose, call, 0, nil))
	}
}

func nextCall(stream io.Reader) (call uint32, request []byte, err error) {
	for header := make([]byte, 9); header[0] != frameOpen; call = binary.BigEndian.Uint32(header[1:]) {
		if _, err = io.ReadFull(stream, header); err == nil && header[0] != frameCredit {
			request = make([]byte, binary.BigEndian.Uint32(header[5:]))
			_, err = io.ReadFull(stream, request)
		}
		if err != nil {
			return 0, nil, err
		}
	}
	return call, request, nil
}

func (p puppet) frames(call uint32, reply []byte) (frames []byte, framed bool) {
	if len(reply) == 0 || !strings.ContainsRune("fzlord", rune(reply[0])) {
		return reply, false
	}
	style, records := reply[0], reply[1:]
	switch style {
	case 'f', 'z', 'l':
		records = p.files(string(records), style == 'l')
	case 'o':
		records = append(record(recordData, string(records)), record(recordValue, "{}")...)
	}
	for chunk := range slices.Chunk(records, maxFrame) {
		kind := byte(frameData)
		if style == 'z' {
			chunk = deflate(chunk)
		}
		if style == 'z' || style == 'd' {
			kind |= squeezed
		}
		frames = append(frames, frame(kind, call, uint32(len(chunk)), chunk)...)
	}
	return frames, true
}

func (p puppet) files(list string, lie bool) (records []byte) {
	end := record(recordEnd, "")
	for line := range strings.Lines(strings.ReplaceAll(list, "|/", "|"+p.top+"/")) {
		mode, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "|")
		path, content, _ := strings.Cut(rest, "|")
		header := string([]byte{(mode + "1")[0] % 6}) + "id of " + content + "\x00\x00" + path
		records = append(records, record(recordFile, header)...)
		if lie {
			records = append(append(records, recordData), content...)
		} else if content != "" {
			records = append(records, record(recordData, content)...)
		}
		records = append(records, end...)
	}
	return slices.Concat(records, end, record(recordValue, "null"))
}
