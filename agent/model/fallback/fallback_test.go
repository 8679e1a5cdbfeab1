package fallback_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/fallback"
	"github.com/berth/berth/internal/dev/expect"
)

var (
	errDown   = &model.Error{Kind: model.Unavailable, Message: "down"}
	errBadKey = &model.Error{Kind: model.BadKey, Message: "bad key"}
)

// try has each model give its result. It lists their attempts, as in 0(3, 1m0s), with the switches between.
func try(c *fallback.Chain, results ...error) string {
	var log []string
	err := c.Try(func(a fallback.Attempt) error {
		log = append(log, fmt.Sprintf("%d(%d, %v)", a.Index, a.Retries, a.Patience))
		return results[a.Index]
	}, func(from, to int, cause error) { log = append(log, fmt.Sprintf("%d>%d:%v", from, to, cause)) })
	if err != nil {
		log = append(log, "fails: "+err.Error())
	}
	return strings.Join(log, " ")
}

func TestOrderRestProbeAndReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := fallback.New(3, 3)
		expect.Equal(t, "all is well", try(c, nil), "0(3, 1m0s)")
		expect.Equal(t, "in order", try(c, errDown, errBadKey, nil), "0(3, 1m0s) 0>1:down 1(3, 1m0s) 1>2:bad key 2(3, 10m0s)")
		expect.Equal(t, "while they rest", try(c, nil, nil, nil), "2(3, 1m0s)")
		time.Sleep(time.Minute)
		expect.Equal(t, "probes", try(c, errDown, nil), "0(0, 1m0s) 0>1:down 1(0, 1m0s)")
		time.Sleep(time.Minute)
		expect.Equal(t, "a longer rest", try(c, nil, nil), "1(3, 1m0s)")
		time.Sleep(time.Minute)
		expect.Equal(t, "back", try(c, nil), "0(0, 1m0s) 1>0:<nil>")
		expect.Equal(t, "and trusted", try(c, nil), "0(3, 1m0s)")
	})
}

func TestOneThatRestsIsBetterThanNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := fallback.New(2, 3)
		expect.Equal(t, "both fail", try(c, errDown, errBadKey), "0(3, 1m0s) 0>1:down 1(3, 10m0s) fails: down\nbad key")
		expect.Equal(t, "both rest", try(c, errDown, nil), "0(3, 1m0s) 0>1:down 1(3, 10m0s)")
		expect.Equal(t, "the other fails", try(c, nil, errDown), "1(3, 1m0s) 1>0:down 0(3, 10m0s)")
	})
}

func TestOneThatWasLeftEarlyGetsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := func(wait time.Duration) error {
			return &model.Error{Kind: model.Unavailable, Message: "busy", RetryAfter: wait}
		}
		const first, end = "0(3, 1m0s) 0>1:busy ", "fails: busy\nbad key"
		expect.Equal(t, "a wait of minutes", try(fallback.New(2, 3), busy(5*time.Minute), errBadKey), first+"1(3, 1m0s) 1>0:bad key 0(3, 10m0s) "+end)
		expect.Equal(t, "a wait of hours", try(fallback.New(2, 3), busy(time.Hour), errBadKey), first+"1(3, 10m0s) "+end)
		expect.Equal(t, "no retries", try(fallback.New(2, 0), busy(5*time.Minute), errBadKey), "0(0, 1m0s) 0>1:busy 1(0, 10m0s) "+end)

		c := fallback.New(2, 3)
		try(c, errDown, nil)
		time.Sleep(time.Minute)
		expect.Equal(t, "a probe", try(c, errDown, errBadKey), "0(0, 1m0s) 0>1:down 1(3, 1m0s) 1>0:bad key 0(3, 10m0s) fails: down\nbad key")
	})
}

func TestAnInterruptionIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := fallback.New(2, 3)
		expect.Equal(t, "interrupted", try(c, errBadKey, context.Canceled), "0(3, 1m0s) 0>1:bad key 1(3, 10m0s) fails: context canceled")
		expect.Equal(t, "no second switch", try(c, nil, nil), "1(3, 1m0s)")
	})
}

func TestTheLengthOfARest(t *testing.T) {
	for _, c := range []struct {
		failures   int
		err        error
		took, want time.Duration
	}{
		{1, errors.New("any"), 0, time.Minute},
		{3, errDown, 0, 4 * time.Minute},
		{100, errDown, 0, 30 * time.Minute},
		{1, errDown, 5 * time.Minute, 10 * time.Minute},
		{1, &model.Error{RetryAfter: 7 * time.Minute}, 0, 7 * time.Minute},
		{1, &model.Error{RetryAfter: 24 * time.Hour}, 0, 30 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			var rest fallback.Rest
			for range c.failures {
				rest.Failed(c.err, c.took)
			}
			begin := time.Now()
			for rest.Resting() {
				time.Sleep(time.Second)
			}
			expect.Equal(t, fmt.Sprintf("%+v", c), time.Since(begin), c.want)
		})
	}
}
