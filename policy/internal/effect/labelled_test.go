package effect

import "testing"

func TestLabelledCommands(t *testing.T) {
	counts, asked := map[string]int{}, 0
	for _, e := range examples(t) {
		counts[e.label]++
		found := findings(Line(e.line, somewhere))
		switch got := label(found); {
		case got == e.label:
		case e.label == "ordinary" && got == "risky":
			asked++
			t.Logf("asks about %q: %v", e.line, found)
		default:
			t.Errorf("%q is %s, want %s: %v", e.line, got, e.label, found)
		}
	}
	t.Logf("%v; %d ordinary ones asked about", counts, asked)
	if len(counts) != 4 || asked*100 > 3*counts["ordinary"] {
		t.Errorf("asked about %d ordinary commands of %v, want four labels and at most 3%%", asked, counts)
	}
}
