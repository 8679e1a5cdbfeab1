package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/policy"
)

// Reminders say when a model is reminded to save what it has learnt. A zero interval means never.
type Reminders struct {
	// Memory is the number of the user's messages between two reminders of the memory. Skill is the number of
	// calls between two reminders of skills. LastChance is the number of messages that a conversation needs before
	// the model gets a last chance to save.
	Memory, Skill, LastChance int
	// Said is how many of the user's messages the conversation has had.
	Said int

	// offeredAt is the value of Said at the latest last chance. calls counts the calls since a skill was saved, or
	// since the last reminder.
	offeredAt, calls int
}

// addUserMessage adds a message from the user to the conversation, with a reminder if one is due.
func (a *Agent) addUserMessage(text string, images []model.Image) {
	r := &a.Reminders
	r.Said++
	if r.Memory > 0 && r.Said%r.Memory == 0 && a.Tools.Offers(policy.SavesMemory) {
		text += "\n\n" + rememberNow
	}
	a.tell(model.Message{Text: text, Images: images})
}

// remindOfSkills counts a call, and returns the reminder to add to its result if one is due.
func (a *Agent) remindOfSkills(call model.Call) string {
	r := &a.Reminders
	r.calls++
	if tools.EffectOf(call.Name) == policy.SavesSkill {
		r.calls = 0
	}
	if r.Skill == 0 || r.calls < r.Skill || !a.Tools.Offers(policy.SavesSkill) {
		return ""
	}
	r.calls = 0
	return "\n\n" + keepSkill
}

// OwesLastChance reports whether [Agent.LastChance] would send a request.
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
	a.Journal.Emit(agent.Waiting{For: "letting " + route.Name + " save to its memory", Limit: route.FirstToken})
	defer a.Journal.Emit(agent.Waiting{})
	a.boundImages(ctx)
	ask := model.Message{Role: model.User, Origin: model.FromBerth, Text: lastChance}
	reply, err := route.Model.Complete(ctx, model.Request{
		System: a.System, Messages: append(slices.Clip(a.Conversation.Messages()), ask), Tools: a.Tools.Describe(), CacheKey: a.CacheKey,
		OnNotice: a.notify,
	})
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Kind == model.NoAnswer {
		a.discard(failure.Usage)
	}
	if err != nil {
		if ctx.Err() == nil {
			a.Journal.Emit(agent.Notice("the model had no last chance to save to its memory: " + err.Error()))
		}
		return
	}
	a.Budget.Spend(&reply.Usage, false)
	a.Journal.Emit(agent.LastChance{Usage: reply.Usage})
	for _, call := range reply.Message.Calls {
		if action, err := a.Tools.Prepare(call); err == nil && action.Request.Effect == policy.SavesMemory && a.Gate.Admit(ctx, action.Request).Verdict == policy.Allow {
			if result := action.Run(ctx); result.Failed {
				a.Journal.Emit(agent.Notice("an entry was not saved to memory: " + result.Cause))
			}
		}
	}
}
