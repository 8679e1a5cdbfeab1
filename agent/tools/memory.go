package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

type memoryArgs struct {
	Target  string `json:"target"`
	Action  string `json:"action"`
	Content string `json:"content"`
	OldText string `json:"old_text"`
}

// tidy trims the texts, and drops the one that the action does not use.
func (a memoryArgs) tidy() memoryArgs {
	a.Content, a.OldText = strings.TrimSpace(a.Content), strings.TrimSpace(a.OldText)
	switch a.Action {
	case "add":
		a.OldText = ""
	case "remove":
		a.Content = ""
	}
	return a
}

func (a memoryArgs) check() (policy.Request, error) {
	switch a = a.tidy(); {
	case a.Action != "remove" && a.Content == "":
		return policy.Request{}, errors.New(a.Action + ` needs "content"`)
	case a.Action != "add" && a.OldText == "":
		return policy.Request{}, errors.New(a.Action + ` needs "old_text", a part of the entry`)
	}
	return policy.Request{Saves: fmt.Sprintf("%s %s: %s", a.Target, a.Action, strings.Trim(a.OldText+"\n"+a.Content, "\n"))}, nil
}

func (a memoryArgs) summary() string { return a.Action }

func remember(o Options) tool {
	return define(definition{
		name: "memory", toolset: "memory", effect: policy.SavesMemory, missing: len(o.Memory) == 0,
		description: "Save a short, lasting fact for later sessions. Not for progress on this task, nor for secrets.",
		parameters: []parameter{
			{name: "target", kind: "string", required: true, choices: slices.Sorted(maps.Keys(o.Memory)), help: "user is for who the user is and what they prefer."},
			{name: "action", kind: "string", required: true, choices: []string{"add", "replace", "remove"}},
			{name: "content", kind: "string", help: "The whole new entry."},
			{name: "old_text", kind: "string", help: "A part of the entry to replace or remove."},
		},
	}, func(_ context.Context, a memoryArgs) (Result, error) {
		a, file := a.tidy(), o.Memory[a.Target]
		if err := o.refuseSecrets(a.Content); err != nil {
			return Result{}, err
		}
		change, err := file.Write(a.OldText, a.Content)
		if err != nil {
			return Result{}, fmt.Errorf("nothing was saved: %w", err)
		}
		if change.Added+change.Removed == "" {
			return Result{Text: "That entry is there already."}, nil
		}
		o.Saved(Saved{Kind: a.Target, Action: a.Action, Text: describeChange(a.Content, change.Removed), Scope: scopeOf(change.Local), Path: change.Path})
		return Result{Text: "Saved. " + file.Usage(change.Size) + " are used."}, nil
	})
}

// scopeOf returns the Scope of a [Saved].
func scopeOf(local bool) string {
	if local {
		return "repository"
	}
	return "shared"
}

// describeChange includes the removed text, because the event is the only place where that text survives.
func describeChange(content, removed string) string {
	if content != "" && removed != "" {
		return fmt.Sprintf("%s (was: %s)", content, removed)
	}
	return cmp.Or(content, removed)
}

// refuseSecrets refuses to save a text that holds a secret, since every later session may read the text.
func (o Options) refuseSecrets(text string) error {
	if o.Secrets.Mask(text) != text || secret.MayHoldPlaceholder(text) {
		return errors.New("nothing was saved: the text holds a secret, or a placeholder for one; name the variable that has it instead")
	}
	return nil
}
