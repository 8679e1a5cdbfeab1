package session

import (
	"testing"
	"time"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/dev/expect"
)

func TestADayEndsAtItsHour(t *testing.T) {
	at := func(day, hour int) time.Time {
		return time.Date(2026, 3, day, hour, 30, 0, 0, time.FixedZone("", 3600))
	}
	for _, c := range []struct {
		last, now time.Time
		want      string
	}{{at(1, 23), at(2, 3), ""}, {at(2, 3), at(2, 4), "daily"}, {at(2, 4), at(3, 3), ""}, {at(1, 3), at(2, 3), "daily"}, {time.Time{}, at(2, 5), ""}} {
		expect.Equal(t, c.last.String()+" to "+c.now.String(), resetRule(config.SessionReset{Mode: "daily", AtHour: 4}, c.last.UTC(), c.now), c.want)
	}
}
