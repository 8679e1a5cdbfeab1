package session

import "github.com/berth/berth/agent/tools"

func (t *turn) equipMemory(*tools.Options) (prompt string) { return "" }

// renewPrompt has the next conversation begin with the memories and skills as they are then.
func (s *session) renewPrompt() {}
