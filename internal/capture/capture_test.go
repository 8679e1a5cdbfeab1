package capture

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestHeadKeepsTheFirstBytesAndAcceptsTheRest(t *testing.T) {
	t.Parallel()
	head := &Head{Limit: 4}
	_, _ = fmt.Fprint(head, "abcd")
	expect.Equal(t, "cut at exactly the limit", head.Cut, false)
	n, err := head.Write([]byte("ef"))
	expect.NoError(t, err)
	expect.Equal(t, "the bytes accepted", n, 2)
	_, _ = fmt.Fprint(head, "")
	expect.Equal(t, "cut", head.Cut, true)
	expect.Equal(t, "the data", string(head.Data), "abcd")
}

func TestTailKeepsTheLastBytesAsValidText(t *testing.T) {
	t.Parallel()
	tail := &Tail{Limit: 4}
	_, _ = fmt.Fprint(tail, "abé")
	expect.Equal(t, "the whole", tail.String(), "abé")
	_, _ = fmt.Fprint(tail, "xyz")
	expect.Equal(t, "with half a character", tail.String(), "\ufffdxyz")
}

func TestLastBytesMarksACut(t *testing.T) {
	t.Parallel()
	expect.Equal(t, "a text that fits", LastBytes("abc", 3), "abc")
	expect.Equal(t, "a cut inside a character", LastBytes("aébc", 3), "[...] bc")
}
