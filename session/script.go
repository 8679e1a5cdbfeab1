package session

import (
	"cmp"

	"github.com/berth/berth/internal/store"
)

// script returns commands as they are stored. Only this process knows the secrets in them.
func (m *masker) script(lines []string, typed bool) (script store.Script) {
	script.Typed = typed
	for _, line := range lines {
		masked := m.text(line)
		if masked != line {
			script.Masked = true
			m.originals.Store(masked, line)
		}
		script.Lines = append(script.Lines, masked)
	}
	return script
}

// original returns a script's line as it is to be run.
func (m *masker) original(line string) string {
	original, _ := m.originals.Load(line)
	text, _ := original.(string)
	return cmp.Or(text, line)
}

func (m *masker) canRun(script store.Script) bool {
	for _, line := range script.Lines {
		if m.original(line) != line {
			return true
		}
	}
	return !script.Masked
}

// takeScripts puts the commands that the user has typed in place of the session's.
func (t *turn) takeScripts() error {
	r, mask := &t.record, t.client.mask
	if len(t.start.Setup) > 0 {
		r.Setup = mask.script(t.start.Setup, true)
	}
	if !mask.canRun(r.Setup) {
		return usage("the setup of the session %s held a secret, which was not stored\nhint: give it again with --setup", t.id)
	}
	return nil
}
