package doctor

import (
	"fmt"
	"strings"

	"github.com/berth/berth/internal/agents"
)

// checkAgents says nothing unless an agent is installed.
func (d *Doctor) checkAgents() (checks []Check) {
	store := agents.Store{Dir: d.Book.Home.Path("agents")}
	list, err := store.List()
	if err != nil {
		return []Check{warn("agents", "%v", err)}
	}
	var ready []string
	for _, agent := range list {
		for _, bundle := range agent.Installed {
			if bundle.State == agents.Ready {
				ready = append(ready, fmt.Sprintf("%s %s for %s", agent.Name, bundle.Version, bundle.System))
			} else if _, err := store.Find(agent.Name, bundle.System); err != nil {
				checks = append(checks, warn("agents", "%v", err))
			}
		}
	}
	if len(ready) > 0 {
		checks = append(checks, ok("agents", "%s", strings.Join(ready, ", ")))
	}
	return checks
}
