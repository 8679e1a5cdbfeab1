package tools

import (
	"cmp"
	"context"

	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/policy"
)

type skillsListArgs struct{}

func (skillsListArgs) check() (policy.Request, error) { return policy.Request{}, nil }

func (skillsListArgs) summary() string { return "" }

func skillsList(o Options) tool {
	return define(definition{
		name: "skills_list", toolset: "skills", effect: policy.Indirect, onlyReads: true, missing: !o.Skills.Readable,
		description: "List the skills as they are now.",
	}, func(context.Context, skillsListArgs) (Result, error) {
		found, _ := o.Skills.List() // the user was told of broken skills when the session began
		return Result{Text: cmp.Or(skills.Index(found, maxBody), "There are no skills.")}, nil
	})
}
