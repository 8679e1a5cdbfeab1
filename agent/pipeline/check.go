package pipeline

import (
	"slices"
	"strings"
)

// check finds the mistakes in how steps refer to each other.
func (p *Pipeline) check(m *mistakes) {
	var ids []string
	for _, s := range p.Steps {
		if first := p.step(s.ID); first != s && s.ID != "" {
			m.add(s.Line, "the id %s is there twice, first on line %d", s.ID, first.Line)
		}
		ids = append(ids, s.ID)
	}
	for _, s := range p.Steps {
		for i, need := range s.Needs {
			if need != "" && p.step(need) == nil {
				m.add(s.needLines[i], "there is no step %q; %s", need, choices("steps", ids))
			}
		}
		for _, t := range append([]template{s.task, s.run}, s.verify...) {
			p.checkReferences(m, s, t, s.fansOut())
		}
		for _, t := range append([]template{s.lines}, s.items...) {
			p.checkReferences(m, s, t, false)
		}
	}
	done := map[*Step]bool{}
	for _, s := range p.Steps {
		p.checkCycles(m, []*Step{s}, done)
	}
}

// checkCycles follows the needs of the last step of a trail.
func (p *Pipeline) checkCycles(m *mistakes, trail []*Step, done map[*Step]bool) {
	s := trail[len(trail)-1]
	if done[s] {
		return
	}
	for i, id := range s.Needs {
		need := p.step(id)
		if at := slices.Index(trail, need); at >= 0 {
			var cycle []string
			for _, member := range trail[at:] {
				cycle = append(cycle, member.ID)
			}
			m.add(s.needLines[i], "the needs form a cycle: %s needs %s", strings.Join(cycle, " needs "), id)
		} else if need != nil {
			p.checkCycles(m, append(trail, need), done)
		}
	}
	done[s] = true
}

func (p *Pipeline) checkReferences(m *mistakes, s *Step, t template, hasItem bool) {
	for _, r := range t.references {
		switch parts := strings.Split(r.name, "."); {
		case r.name == "item":
			if !hasItem {
				m.add(r.line, "{{item}} has a value only in the task, run and verify of a step with for_each")
			}
		case len(parts) == 2 && parts[0] == "inputs":
			if !slices.Contains(p.inputs, parts[1]) {
				m.add(r.line, "there is no input %q; %s", parts[1], choices("inputs", p.inputs))
			}
		case len(parts) != 3 || parts[0] != "steps" || parts[2] != "answer":
			m.add(r.line, "{{%s}} is none of {{inputs.NAME}}, {{steps.ID.answer}} and {{item}}", r.name)
		case p.step(parts[1]) == nil:
			m.add(r.line, "there is no step %q", parts[1])
		case !p.waitsFor(s, parts[1], map[*Step]bool{}):
			m.add(r.line, "%s uses the answer of %s, but does not wait for it; add that to its needs", s.ID, parts[1])
		}
	}
}

func (p *Pipeline) waitsFor(s *Step, id string, seen map[*Step]bool) bool {
	if s == nil || seen[s] {
		return false
	}
	seen[s] = true
	return slices.ContainsFunc(s.Needs, func(need string) bool { return need == id || p.waitsFor(p.step(need), id, seen) })
}
