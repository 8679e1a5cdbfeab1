package compress

import (
	"bytes"
	"unicode/utf8"

	"github.com/berth/berth/agent/model"
)

const (
	bytesPerToken = 4
	// The tokens that frame a request, and each message, call, picture and tool in it.
	requestFrame = 100
	messageFrame = 32
	// No tokeniser needs more than a token for each byte.
	maxDensity = bytesPerToken
)

// weights holds what each byte counts, in half bytes. What JSON escapes, and
// text in other scripts, is dense for a tokeniser too.
var weights = func() (w [256]uint8) {
	for b := range w {
		switch {
		case b == '"', b == '\\', b == '\n', b == '\r', b == '\t':
			w[b] = 4
		case b < ' ':
			w[b] = 12
		case b >= utf8.RuneSelf:
			w[b] = 3
		default:
			w[b] = 2
		}
	}
	return w
}()

const weightPerToken = 2 * bytesPerToken

// estimate returns roughly how many tokens the texts have.
func estimate(texts ...string) int {
	weight := 0
	for _, text := range texts {
		for i := range len(text) {
			weight += int(weights[text[i]])
		}
	}
	return (weight + weightPerToken - 1) / weightPerToken
}

func sizeOf(messages ...model.Message) (size int) {
	for _, m := range messages {
		size += messageFrame + estimate(m.Text, m.CallID) + thoughtsIn(m)
		for _, image := range m.Images {
			size += messageFrame + estimate(image.Name) + image.Tokens()
		}
		for _, call := range m.Calls {
			size += messageFrame + estimate(call.ID, call.Name, call.Arguments)
		}
	}
	return size
}

func thoughtsIn(m model.Message) int {
	if m.Reasoning == nil {
		return 0
	}
	// Storing a session escapes these three, which must not change its size.
	size := len(m.Reasoning.Data)
	for _, escape := range []string{`\u003c`, `\u003e`, `\u0026`} {
		size -= bytes.Count(m.Reasoning.Data, []byte(escape)) * (len(escape) - 1)
	}
	return size / bytesPerToken
}

// beginning returns as much of a text's beginning as has so many tokens, in whole characters.
func beginning(text string, tokens int) string {
	n := 0
	for room := tokens * weightPerToken; n < len(text) && int(weights[text[n]]) <= room; n++ {
		room -= int(weights[text[n]])
	}
	for n > 0 && n < len(text) && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// ending does the same for its end.
func ending(text string, tokens int) string {
	n := len(text)
	for room := tokens * weightPerToken; n > 0 && int(weights[text[n-1]]) <= room; n-- {
		room -= int(weights[text[n-1]])
	}
	for n < len(text) && !utf8.RuneStart(text[n]) {
		n++
	}
	return text[n:]
}
