package tools

import (
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestThePagesOfALongSkillAddUpToItsText(t *testing.T) {
	t.Parallel()
	for _, text := range []string{strings.Repeat("a step, with é\n", 5000), strings.Repeat("世", 25_000)} {
		read, pages := "", 0
		for offset, isCut := 0, true; isCut; pages++ {
			var page, note string
			page, note, isCut = strings.Cut(pageOf(text, offset, maxBody), "\n[cut here")
			read += page
			_, number, _ := strings.Cut(strings.TrimSuffix(note, "]"), "offset ")
			offset, _ = strconv.Atoi(number)
		}
		expect.Equal(t, "the text is whole", read == text, true)
		expect.Equal(t, "pages", pages, 2)
	}
}
