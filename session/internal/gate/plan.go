package gate

import "github.com/berth/berth/policy"

// SetPlanning says whether the session's model is to change nothing for now. That holds for the sessions below it too.
func (g *Gate) SetPlanning(planning bool) { g.approver.planning.Store(planning) }

// Planning reports whether the session, or a session above it, is to change nothing for now.
func (g *Gate) Planning() bool {
	return g.approver.planning.Load() || g.approver.Parent != nil && g.approver.Parent.Planning()
}

// outlastsPlan reports whether a request is for a change. A command is not, since it runs on files that are thrown away.
func outlastsPlan(request policy.Request) bool {
	if request.External != nil {
		return !request.External.ReadOnly
	}
	return request.Effect == policy.WritesPath || request.Effect == policy.SavesMemory || request.Effect == policy.SavesSkill
}
