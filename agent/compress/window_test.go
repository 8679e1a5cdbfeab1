package compress

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

// count adds a reply that gives the provider's count of the request.
func (r *rig) count(tokens int) {
	r.Add(model.Message{Role: model.Assistant, Text: "So.", Tokens: tokens})
	r.say("go on")
}

func TestTheProvidersCountCorrectsTheEstimate(t *testing.T) {
	for name, c := range map[string]struct{ counted, past, added float64 }{
		"dense":               {3, 3, 3},
		"sparse":              {0.75, 0.75, 1},
		"none":                {0, 1, 1},
		"the uncached part":   {0.1, 1, 1},
		"more than the bytes": {50, 1, 1},
	} {
		r := newRig(t, 1_000_000, defaults)
		r.growPast(10_000)
		past := float64(r.Tokens())
		r.count(int(c.counted * past))
		r.say(words(1000))
		if want := c.past*past + c.added*1100; math.Abs(float64(r.Tokens())-want) > 10 {
			t.Errorf("%s: %d tokens, want about %.0f", name, r.Tokens(), want)
		}
	}
}

func TestOneModelsCountIsNotAnothers(t *testing.T) {
	r := newRig(t, 64_000, defaults)
	r.growPast(33_000)
	r.count(20_000)
	expect.Equal(t, "for the model that counted", r.fit(), nil)
	r.target.Window = &Window{Tokens: 32_000}
	r.compress(Summarised)
}

func TestADenseTokeniserGetsRequestsThatFit(t *testing.T) {
	r := newRig(t, 32_000, defaults)
	r.refuse = overflowPast(32_000, 3, false)
	for range 100 {
		r.count(3 * (r.fixed + r.size))
		r.step(0, 700)
		if r.fit(); r.refuse(r.fixed+r.size) != nil {
			t.Fatalf("step %d overflows", r.steps)
		}
	}
	expect.Equal(t, "overflows of the summariser", r.refused, 0)
}

func TestAbsurdCountsCompressNothing(t *testing.T) {
	for _, count := range []int{-1, 1, 5_000_000, math.MaxInt} {
		r := newRig(t, 32_000, defaults)
		for range 30 {
			r.count(count)
			r.step(0, 300)
			expect.Equal(t, fmt.Sprint(count), r.fit(), nil)
		}
	}
}

func TestACountFarAboveTheEstimateIsBelieved(t *testing.T) {
	r := newRig(t, 64_000, defaults)
	for range 20 {
		r.step(0, 100)
	}
	r.count(57_000)
	r.step(0, 100)
	if report := r.compress(Summarised); report.Before < 57_000 {
		t.Errorf("the request was taken to have %d tokens", report.Before)
	}
}

func TestTheWindowIsLearnedFromAnOverflow(t *testing.T) {
	for name, c := range map[string]struct {
		failure        model.Error
		window, output int
	}{
		"both figures":       {model.Error{Window: 32_000, Tokens: 61_000}, 32_000, 0},
		"the window alone":   {model.Error{Window: 32_000}, 32_000, 0},
		"no figures":         {model.Error{}, 45_000, 0},
		"a larger window":    {model.Error{Window: 1_000_000}, 45_000, 0},
		"a wrong estimate":   {model.Error{Window: 128_000, Tokens: 130_000}, 128_000, 0},
		"room for the reply": {model.Error{Window: 80_000, Tokens: 60_000, Output: 32_000}, 80_000, 32_000},
	} {
		r := newRig(t, 0, defaults)
		r.growPast(59_000)
		r.say(words(60_000 - r.Tokens() - messageFrame))
		expect.Equal(t, name+": worth another try", r.Overflowed(t.Context(), r.target.Window, &c.failure), true)
		expect.Equal(t, name, [2]int{r.target.Window.Tokens, r.target.Window.Output}, [2]int{c.window, c.output})
		r.compress(Summarised)
	}
}

func TestAnOverflowOfASmallRequestTeachesNothing(t *testing.T) {
	r := newRig(t, 128_000, defaults)
	expect.Equal(t, "worth another try", r.Overflowed(t.Context(), r.target.Window, &model.Error{}), false)
	expect.Equal(t, "the window", r.target.Window.Tokens, 128_000)
}

func TestTheListingIsAskedOnceAndOnlyWhenItMatters(t *testing.T) {
	for want, listed := range map[int]func(context.Context) (int, error){
		32_000: func(context.Context) (int, error) { return 32_000, nil },
		DefaultWindow: func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return 0, errors.New("no answer")
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			asked, begin := 0, time.Now()
			w := &Window{Listed: func(ctx context.Context) (int, error) {
				asked++
				return listed(ctx)
			}}
			w.size(t.Context(), 1000)
			expect.Equal(t, "asked for a small request", asked, 0)
			expect.Equal(t, "the window", [2]int{w.size(t.Context(), 9000), w.size(t.Context(), 9000)}, [2]int{want, want})
			expect.Equal(t, "asked once, and briefly", asked == 1 && time.Since(begin) <= listingLimit, true)
		})
	}
}
