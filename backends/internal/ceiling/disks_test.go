package ceiling

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestWhenADiskIsNearlyFull(t *testing.T) {
	t.Parallel()
	const mib, many = 1 << 20, 1 << 20
	for name, c := range map[string]struct {
		looks []space
		want  string
	}{
		"plenty":                {[]space{{90_000 * mib, many}, {1025 * mib, many}}, ""},
		"below the reserve":     {[]space{{90_000 * mib, many}, {1023 * mib, many}}, "1023 MiB"},
		"low from the start":    {[]space{{200 * mib, many}, {51 * mib, many}}, ""},
		"low, and then lower":   {[]space{{200 * mib, many}, {49 * mib, many}}, "49 MiB"},
		"told once":             {[]space{{200 * mib, many}, {49 * mib, many}, {40 * mib, many}}, ""},
		"freed, and then full":  {[]space{{200 * mib, many}, {9000 * mib, many}, {900 * mib, many}}, "900 MiB"},
		"full from the start":   {[]space{{mib / 2, many}, {0, many}}, ""},
		"out of inodes":         {[]space{{9000 * mib, many}, {9000 * mib, 12}}, "room for 12 files"},
		"with no inodes at all": {[]space{{9000 * mib, 0}, {9000 * mib, 0}}, ""},
	} {
		d, room := disk{dir: "dir"}, Room{}
		for _, free := range c.looks {
			room = Room{}
			d.judge(free, &room)
		}
		expect.Equal(t, name, room.Left, c.want)
	}
}
