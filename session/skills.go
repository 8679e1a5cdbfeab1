package session

import "github.com/berth/berth/agent/tools"

func (t *turn) equipSkills(*tools.Options, *toolSandbox) (prompt string) { return "" }
