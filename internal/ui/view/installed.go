package view

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/internal/agents"
	"github.com/berth/berth/internal/ui/display"
)

// InstalledTable has a row for each bundle, and for each agent that has no bundle.
func InstalledTable(list []agents.Listed) Rows {
	cells := [][]string{{"AGENT", "VERSION", "SYSTEM", "SIZE", "STATE"}}
	for _, agent := range list {
		if len(agent.Installed) == 0 {
			cells = append(cells, []string{agent.Name, agent.Version, "-", "-", "not installed"})
		}
		for _, bundle := range agent.Installed {
			version := display.OneLine(cmp.Or(bundle.Version, "-"), 40)
			size := fmt.Sprintf("%.0f MB", float64(bundle.Size)/1e6)
			cells = append(cells, []string{agent.Name, version, bundle.System, size, string(bundle.State)})
		}
	}
	return table(cells)
}
