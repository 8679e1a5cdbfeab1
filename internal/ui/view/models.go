package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session/providers"
)

// ModelTable lists the models of providers. Without models it is empty.
func ModelTable(offered []providers.Provider) Rows {
	cells := [][]string{{"PROVIDER", "MODEL", "WINDOW", "$/M IN", "OUT", "IMAGES", "REASONING"}}
	for _, p := range offered {
		for _, m := range p.Models {
			cells = append(cells, append([]string{display.OneLine(p.Name, 40)}, modelCells(m)...))
		}
	}
	if len(cells) == 1 {
		return nil
	}
	return table(cells)
}

func modelCells(m providers.Model) []string {
	cells := []string{display.OneLine(m.Name, 200), "-", "-", "-", "-", "-"}
	if m.Window > 0 {
		cells[1] = shortNumber(m.Window)
	}
	if m.InputPrice > 0 || m.OutputPrice > 0 {
		cells[2] = fmt.Sprintf("%.3g", m.InputPrice)
		cells[3] = fmt.Sprintf("%.3g", m.OutputPrice)
	}
	if m.Vision {
		cells[4] = "yes"
	}
	if n := len(m.Efforts); n > 0 {
		cells[5] = m.Efforts[0] + ".." + m.Efforts[n-1]
	}
	return cells
}

// ProviderMenu numbers providers for a choice, each with what it has or needs.
func ProviderMenu(offered []providers.Provider) Rows {
	var cells [][]string
	for i, p := range offered {
		var remarks []string
		switch {
		case !p.Ready:
			remarks = append(remarks, "needs a key")
		case p.KeyVariable != "":
			remarks = append(remarks, "has a key")
		default:
			remarks = append(remarks, cmp.Or(p.Error, plural(len(p.Models), "model")+" at "+p.BaseURL))
		}
		if p.Current {
			remarks = append(remarks, "in use")
		}
		cells = append(cells, []string{fmt.Sprintf("%3d", i+1), display.OneLine(p.Name, 40), display.OneLine(strings.Join(remarks, ", "), 100)})
	}
	return table(cells)
}

// ModelMenu numbers models for a choice, each with its window and its prices.
func ModelMenu(models []providers.Model) Rows {
	var cells [][]string
	for i, m := range models {
		row := []string{fmt.Sprintf("%3d", i+1), display.OneLine(m.Name, 200), "", ""}
		if m.Window > 0 {
			row[2] = shortNumber(m.Window) + " tokens"
		}
		if m.InputPrice > 0 {
			row[3] = fmt.Sprintf("$%.3g in, $%.3g out a million", m.InputPrice, m.OutputPrice)
		}
		cells = append(cells, row)
	}
	return table(cells)
}
