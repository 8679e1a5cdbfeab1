package hosted

import (
	"slices"
	"sync"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/loop"
)

// maxNotices bounds the notices that an agent can cause in one turn.
const maxNotices = 20

// notices tells the user what an agent causes, each thing once. Its methods may be called at the same time.
type notices struct {
	journal loop.Journal

	mu   sync.Mutex
	told []string
}

func (n *notices) tell(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.told) < maxNotices && !slices.Contains(n.told, text) {
		n.told = append(n.told, text)
		n.journal.Emit(agent.Notice(text))
	}
}
