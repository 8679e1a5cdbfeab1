package compress

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

func TestASummariserThatFailsCostsOneWait(t *testing.T) {
	for name, c := range map[string]struct {
		answer answer
		wait   time.Duration
		cause  string
	}{
		"silent":        {silent, 5 * time.Minute, "no summary within 5m0s (auxiliary.compression.timeout)"},
		"gone":          {gone, 0, "no such model"},
		"empty":         {saying(" \n"), 0, "empty"},
		"only thinking": {saying("<think>so</think>"), 0, "empty"},
		"cut in midway": {saying("<think>so, the"), 0, "empty"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, begin := newRig(t, 32_000, defaults), time.Now()
			r.answer, r.target.Summariser.Timeout = c.answer, 5*time.Minute
			r.growPast(r.trigger())
			report := r.compress(Unchanged)
			expect.Contains(t, report.Err.Error(), c.cause)
			expect.Equal(t, name+": the size", r.Tokens(), report.Before)

			r.step(0, 300)
			expect.Equal(t, name+": the next step", r.fit(), nil)
			r.growPast(r.limit())
			r.compress(Digested)
			expect.Contains(t, r.recap(), `- terminal {"command":"c2"} => `, "end of c2.", "the records")
			expect.Equal(t, name+": requests and wait", fmt.Sprint(len(r.prompts), time.Since(begin)), fmt.Sprint(1, c.wait))

			time.Sleep(10 * time.Minute)
			r.answer = numbered
			r.growPast(r.trigger())
			r.compress(Summarised)
			expect.Contains(t, r.prompts[1], "end of c2.")
		})
	}
}

func TestASummariserThatFailedAtOnceIsAskedWhenTheMiddleMustGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 32_000, defaults)
		r.answer = func(context.Context, int) (string, error) { return "", &model.Error{Kind: model.Unavailable} }
		r.growPast(r.trigger())
		r.compress(Unchanged)
		r.answer = numbered
		r.step(0, 300)
		expect.Equal(t, "the next step", r.fit(), nil)
		r.growPast(r.limit())
		r.compress(Summarised)
	})
}

func TestDigestsKeepTheEarlierSummaryAndTheNewestSteps(t *testing.T) {
	r := newRig(t, 32_000, defaults)
	r.growPast(r.trigger())
	r.compress(Summarised)
	r.answer = gone
	for range 8 {
		r.growPast(r.limit())
		r.compress(Digested)
	}
	tail := len(r.Messages()[4:]) / 2
	expect.Contains(t, r.recap(), "summary 1.", fmt.Sprintf("end of c%d.", r.steps-tail))
	expect.Equal(t, "headings", strings.Count(r.recap(), digestHeading), 1)
}

func TestASmallSummariserReadsInParts(t *testing.T) {
	for name, c := range map[string]struct {
		known, density int
		figures        bool
	}{
		"known": {8000, 1, false}, "from figures": {0, 1, true}, "by trial": {0, 1, false},
		"dense, from figures": {8000, 2, true}, "dense, by trial": {8000, 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 128_000, defaults)
			r.target.Summariser.Window.Tokens, r.refuse = c.known, overflowPast(8000, c.density, c.figures)
			var part, parts int
			r.target.Waiting = func(n, of int) { part, parts = n, of }
			r.growPast(r.trigger())
			r.compress(Summarised)
			expect.Equal(t, "the last part", [2]int{part, parts}, [2]int{len(r.prompts), len(r.prompts)})
			for n, prompt := range r.prompts[1:] {
				expect.Contains(t, prompt, fmt.Sprintf("summary %d.", n+1))
			}
			for n := 2; n <= r.steps-len(r.Messages())/2; n++ {
				expect.Equal(t, fmt.Sprint("readings of step ", n), strings.Count(strings.Join(r.prompts, ""), fmt.Sprintf("end of c%d.", n)), 1)
			}

			r.refused = 0
			r.growPast(r.trigger())
			r.compress(Summarised)
			expect.Equal(t, "overflows the next time", r.refused, 0)
		})
	}
}

func TestASummarisersOverflowCostsTheMainModelNoRoom(t *testing.T) {
	r := newRig(t, 32_000, defaults)
	r.target.Summariser.Window, r.refuse = r.target.Window, overflowPast(32_000, 3, false)
	r.growPast(r.trigger())
	r.compress(Summarised)
	expect.Equal(t, "the window that both share", r.target.Window.Tokens, 32_000)
}

// slowRig has a summariser that needs many parts, and a minute for each.
func slowRig(t *testing.T) *rig {
	r := newRig(t, 128_000, defaults)
	r.target.Summariser.Window.Tokens, r.target.Summariser.Timeout = 8000, 2*time.Minute
	r.answer = func(ctx context.Context, n int) (string, error) {
		select {
		case <-time.After(time.Minute):
			return numbered(ctx, n)
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	r.growPast(r.limit())
	return r
}

func TestTheCeilingCoversAllParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, begin := slowRig(t), time.Now()
		r.options.Ceiling = 210 * time.Second
		report := r.compress(Digested)
		expect.Contains(t, report.Err.Error(), "3m30s (compression.context_total_ceiling_seconds)")
		expect.Equal(t, "the wait", time.Since(begin), r.options.Ceiling)
		expect.Equal(t, "answers to pay for", len(report.Usage), 3)
	})
}

func TestAnInterruptionIsNotTheSummarisersFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := slowRig(t)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(90*time.Second, cancel)
		report, err := r.Fit(ctx, r.target)
		if !errors.Is(err, context.Canceled) || report == nil || report.Outcome != Unchanged || len(report.Usage) != 1 || r.recap() != "" {
			t.Errorf("got %+v, %v", report, err)
		}
		r.compress(Summarised)
	})
}
