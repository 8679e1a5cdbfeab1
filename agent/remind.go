package agent

import (
	"context"
	"slices"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// Reminders say when a model is told to save what it has learnt. Zero is never.
type Reminders struct {
	// Memory and LastChance count the user's messages, and Skill counts calls.
	Memory, Skill, LastChance int
	// Said is how many of the user's messages the conversation has had.
	Said int

	// offeredAt is Said at the latest last chance. calls are those since a skill was saved, or asked for.
	offeredAt, calls int
}

// hear adds a message of the user's.
func (a *Agent) hear(text string) {
	r := &a.Reminders
	if r.Said++; r.Memory > 0 && r.Said%r.Memory == 0 && a.Tools.Offers(policy.SavesMemory) {
		text += "\n\n" + rememberNow
	}
	a.tell(model.Message{Text: text})
}

// remindOfSkills returns what to add to a call's result.
func (a *Agent) remindOfSkills(call model.Call) string {
	r := &a.Reminders
	if r.calls++; tools.EffectOf(call.Name) == policy.SavesSkill {
		r.calls = 0
	}
	if r.Skill == 0 || r.calls < r.Skill || !a.Tools.Offers(policy.SavesSkill) {
		return ""
	}
	r.calls = 0
	return "\n\n" + keepSkill
}

// OwesLastChance reports whether [Agent.LastChance] would ask.
func (a *Agent) OwesLastChance() bool {
	r := a.Reminders
	return r.LastChance > 0 && r.Said >= r.LastChance && r.Said > r.offeredAt && a.Tools.Offers(policy.SavesMemory)
}

// LastChance lets the model write to its memory before a long conversation is
// given up. It takes one request, which leaves no trace in the conversation.
func (a *Agent) LastChance(ctx context.Context) { a.lastChance(ctx, a.Routes[0]) }

func (a *Agent) lastChance(ctx context.Context, route Route) {
	if !a.OwesLastChance() || a.Budget.Short(a.nextRequest()) != nil {
		return
	}
	a.Reminders.offeredAt = a.Reminders.Said
	a.Journal.Emit(Waiting{For: "letting " + route.Name + " save to its memory", Limit: route.FirstToken})
	defer a.Journal.Emit(Waiting{})
	ask := model.Message{Role: model.User, Origin: model.FromBerth, Text: lastChance}
	reply, err := route.Model.Complete(ctx, model.Request{
		System: a.System, Messages: append(slices.Clip(a.Conversation.Messages()), ask), Tools: a.Tools.Describe(), CacheKey: a.CacheKey,
	})
	if err != nil {
		if ctx.Err() == nil {
			a.Journal.Emit(Notice("the model had no last chance to save to its memory: " + err.Error()))
		}
		return
	}
	a.Budget.Spend(&reply.Usage, false)
	a.Journal.Emit(LastChance{Usage: reply.Usage})
	for _, call := range reply.Message.Calls {
		if action, err := a.Tools.Prepare(call); err == nil && action.Request.Effect == policy.SavesMemory && a.Gate.Admit(ctx, action.Request).Verdict == policy.Allow {
			if result := action.Run(ctx); result.Failed {
				a.Journal.Emit(Notice("an entry was not saved to memory: " + firstLine(result.Text)))
			}
		}
	}
}
