package effect

import (
	"reflect"
	"testing"
	"time"
)

func FuzzLine(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.line)
	}
	at := somewhere
	at.Guarded, at.OtherHomes = []string{at.Workspace + "/.git"}, []string{"/data/ada"}
	f.Fuzz(func(t *testing.T, line string) {
		start := time.Now()
		commands := Line(line, at)
		if took := time.Since(start); took > 5*time.Second {
			t.Fatalf("%q took %v", line, took)
		}
		checkWellFormed(t, line, commands)
		if again := Line(line, at); !reflect.DeepEqual(commands, again) {
			t.Errorf("%q gives %v, and then %v", line, commands, again)
		}
	})
}
