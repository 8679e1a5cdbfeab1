package redact

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/store"
)

// Script returns commands as they are stored. Only this masker knows the secrets that they had.
func (m *Masker) Script(lines []string, typed bool) store.Script {
	script := store.Script{Typed: typed}
	for _, line := range lines {
		masked := m.Text(line)
		if masked != line {
			script.Masked = true
			m.originals.Store(masked, line)
		}
		script.Lines = append(script.Lines, masked)
	}
	return script
}

// Original returns a script's line as it is to be run.
func (m *Masker) Original(line string) string {
	original, _ := m.originals.Load(line)
	text, _ := original.(string)
	return cmp.Or(text, line)
}

// CanRun reports whether a script is whole: it had no secret, or this masker has taken the secret out.
func (m *Masker) CanRun(script store.Script) bool {
	return !script.Masked || slices.ContainsFunc(script.Lines, func(line string) bool { return m.Original(line) != line })
}
