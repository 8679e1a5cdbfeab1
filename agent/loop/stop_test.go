package loop_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

var guardrails = guard.Options{
	WarnAfter: guard.Counts{ExactFailure: 2, SameToolFailure: 3, NoProgress: 2},
	StopAfter: guard.Counts{ExactFailure: 5, SameToolFailure: 8, NoProgress: 5},
}

func guarded(r *rig) { r.Guardrails = guardrails }

func budget(limit guard.Amount) func(*rig) {
	return func(r *rig) {
		r.Budget = guard.NewBudget(limit, guard.Amount{}, guard.Price{Input: 1000, Output: 1000})
	}
}

func TestEachStopHasAReasonARuleAndASummary(t *testing.T) {
	for _, c := range []struct {
		set      func(*rig)
		commands string
		reason   agent.StopReason
		rule     string
		steps    int
		told     string
	}{
		{func(r *rig) { r.MaxTurns = 3 }, "a", agent.MaxTurns, "", 3, "The limit of 3 turns"},
		{guarded, "fail", agent.GuardrailStop, "exact_failure", 5, "Warning: The same terminal call has failed 2 times"},
		{guarded, "fail 1,fail 2,fail 3,fail 4,fail 5", agent.GuardrailStop, "same_tool_failure", 8, "Warning: terminal has failed 3 times"},
		{guarded, "a,b", agent.GuardrailStop, "idempotent_no_progress", 9, "Warning: The same terminal call has given the same result 2 times"},
		{budget(guard.Amount{Tokens: 10_500}), "a", agent.Budget, "max_tokens_total", 9, "Warning: Little of this session's budget is left: about 5500 tokens"},
		{budget(guard.Amount{Dollars: 10.5}), "a", agent.Budget, "max_cost_usd", 9, "The budget of $10.5 is used up"},
		{budget(guard.Amount{Time: 100 * time.Second}), "sleep 30s", agent.Budget, "max_seconds", 4, "about 10 seconds of 100 seconds"},
		{func(r *rig) { r.Watchdog.Limit = 3 * time.Hour }, "sleep 2h,sleep 2h,sleep 4h", agent.Timeout, "gateway_timeout", 3, "Nothing has happened for 10800 seconds"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig()
			r.main.script = forEver(strings.Split(c.commands, ",")...)
			c.set(r)
			expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), agent.Outcome{Reason: c.reason, Rule: c.rule, Answer: "the summary"})
			expect.Equal(t, c.rule+": steps", len(r.main.requests)-1, c.steps)
			last := r.main.requests[len(r.main.requests)-1].Messages
			expect.Contains(t, fmt.Sprint(last), c.told)
			expect.Equal(t, "the task, calls with their results, and the last request", len(last), 1+2*c.steps+1)
		})
	}
}

func TestHonestWorkMeetsNoGuardrail(t *testing.T) {
	for _, commands := range [][]string{{"edit", "fail"}, {"edit and fail"}, {"edit"}, {"read", "edit", "fail"}} {
		r := newRig()
		r.main.script, r.Guardrails, r.MaxTurns = forEver(commands...), guardrails, 30
		expect.Equal(t, "reason", r.Turn(t.Context(), "task").Reason, agent.MaxTurns)
		expect.Equal(t, fmt.Sprint("guardrails for ", commands), len(eventsOf[agent.Guardrail](r)), 0)
	}
}

func TestAToolPastItsLimitIsNotRunUntilTheNextMessage(t *testing.T) {
	r := newRig(calls("a", "b"), done, calls("c"), done)
	r.Guardrails.ToolLimits = map[string]int{"terminal": 1}
	expect.Equal(t, "outcomes", [2]agent.Outcome{r.Turn(t.Context(), "task"), r.Turn(t.Context(), "more")}, [2]agent.Outcome{completed, completed})
	expect.Contains(t, strings.Join(r.order, ","), "run a", "b: Error: not run", "run c")
	expect.Lacks(t, strings.Join(r.order, ","), "run b")
	expect.Equal(t, "action", eventsOf[agent.Guardrail](r)[0].Action, "refuse")
}

func hang(ctx context.Context, _ model.Request) (model.Reply, error) {
	return model.Reply{}, sleep(ctx, 1000*time.Hour)
}

func TestAModelThatHangsCannotHoldUpAStop(t *testing.T) {
	for rule, set := range map[string]func(*rig){
		"gateway_timeout": func(r *rig) { r.Watchdog.Limit = 100 * time.Second },
		"max_seconds":     budget(guard.Amount{Time: 100 * time.Second}),
	} {
		synctest.Test(t, func(t *testing.T) {
			r, begin := newRig(), time.Now()
			r.main.script = hang
			set(r)
			outcome := r.Turn(t.Context(), "task")
			expect.Equal(t, "rule and time", fmt.Sprint(outcome.Rule, " ", time.Since(begin)), rule+" 1m50s")
			expect.Contains(t, outcome.Answer, "100 seconds", "The model gave no summary", "M a.go")
		})
	}
}

func TestHiddenTokensKeepTheWatchdogAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.Watchdog.Limit = time.Minute
		r.main.script = func(ctx context.Context, req model.Request) (model.Reply, error) {
			for n := 0; n < 10 && sleep(ctx, 50*time.Second) == nil; n++ {
				req.OnToken()
			}
			return model.Reply{Message: done}, ctx.Err()
		}
		expect.Equal(t, "outcome", r.Turn(t.Context(), "task"), completed)
	})
}

func TestABudgetThatIsUsedUpBuysNoRequest(t *testing.T) {
	for rule, amount := range map[string]guard.Amount{"max_tokens_total": {Tokens: 9}, "max_cost_usd": {Dollars: 9}, "max_seconds": {Time: time.Hour}} {
		r := newRig(done)
		r.Budget = guard.NewBudget(amount, amount, guard.Price{})
		outcome := r.Turn(t.Context(), "task")
		expect.Equal(t, "rule and requests", fmt.Sprint(outcome.Rule, " ", len(r.main.requests)), rule+" 0")
		expect.Contains(t, outcome.Answer, "is used up", "M a.go")
	}
}

func TestACostThatCannotBeCountedRunsNothing(t *testing.T) {
	r := newRig()
	r.main.script, r.Budget = forEver("a"), guard.NewBudget(guard.Amount{Dollars: 1}, guard.Amount{}, guard.Price{})
	if outcome := r.Turn(t.Context(), "task"); outcome.Reason != agent.Budget || !errors.Is(outcome.Err, guard.ErrNoPrice) {
		t.Errorf("outcome is %+v", outcome)
	}
	r.want(t, "a: Not run: the turn ended before this call started")
}

func TestAnInterruptionEndsEveryWait(t *testing.T) {
	for wait, set := range map[string]func(*rig){
		"the model":   func(r *rig) { r.main.script = hang },
		"a retry":     func(r *rig) { r.main.script = failing(1, model.Error{Kind: model.Unavailable}, nil) },
		"a command":   func(r *rig) { r.main.script = inTurn(calls("sleep 1h", "b")) },
		"the summary": func(r *rig) { r.main.script, r.Watchdog.Limit = hang, time.Millisecond*600 },
	} {
		synctest.Test(t, func(t *testing.T) {
			r, begin := newRig(), time.Now()
			set(r)
			spare := r.route("spare", inTurn(done))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			expect.Equal(t, wait, r.Turn(ctx, "task"), agent.Outcome{Reason: agent.Interrupted})
			expect.Equal(t, wait+": time, and requests to the fallback", fmt.Sprint(time.Since(begin), len(spare.requests)), "1s 0")
		})
	}
}
