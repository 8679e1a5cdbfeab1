package tools

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/secret"
)

func TestTheLatestLinesArePlainAndMaskedWhereverTheOutputEnds(t *testing.T) {
	const known = "made-üp-0a1b2c3d4e5f6a7b"
	token := "ghp_" + strings.Repeat("aB3x", 9)
	secrets := secret.New([]secret.Value{{Name: "KEY", Text: known}}, func() []byte { return []byte("salt") })
	output := "dropped\n\x1b]0;title\a\x1b[31mred\x1b[0m\n10%\r99%\nkey " + known + "\ntoken " + token + "\n"
	for end := range len(output) {
		expect.Lacks(t, LatestLines([]byte(output[:end]), false, 4, secrets), "\x1b", "\r", "\a", known[:3], token[:5])
	}
	lines := LatestLines([]byte(output), false, 4, secrets)
	expect.Equal(t, "the whole", lines, secrets.Mask("red\n99%\nkey "+known+"\ntoken "+token))
	expect.Equal(t, "after a cut", LatestLines([]byte(token[20:]+"\nnext"), true, 4, secrets), "next")
}
