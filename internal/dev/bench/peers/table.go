package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// sample has one figure for each round.
type sample []float64

func (s sample) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

// String gives the median, and the least and the most.
func (s sample) String() string {
	return fmt.Sprintf("%s (%s to %s)", round(s.median()), round(slices.Min(s)), round(slices.Max(s)))
}

func round(figure float64) string {
	if figure >= 100 {
		return fmt.Sprintf("%.0f", figure)
	}
	return fmt.Sprintf("%.3g", figure)
}

func each(laps []*lap, figure func(*lap) float64) (s sample) {
	for _, l := range laps {
		s = append(s, figure(l))
	}
	return s
}

type table struct{ *tabwriter.Writer }

func newTable() table { return table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t")) // Flush reports an error
}

func (t table) heading(text string) {
	t.row("\n"+text, "median (least to most)", "Berth's share", "target")
}

// own adds a figure of Berth's, for the rows below it to be compared with.
func (t table) own(name string, berth sample) { t.row(name, berth.String(), "", "") }

// against adds another figure, and Berth's ratio to it. A target of zero is none.
func (t table) against(name string, other, berth sample, target float64) {
	ratio, verdict := berth.median()/other.median(), ""
	if target > 0 && ratio <= target {
		verdict = share(target) + ": met"
	} else if target > 0 {
		verdict = share(target) + ": MISSED"
	}
	t.row("  "+name, other.String(), share(ratio), verdict)
}

func share(ratio float64) string {
	if ratio < 0.5 {
		return "1/" + round(1/ratio)
	}
	return round(ratio)
}
