package store

import (
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// BenchmarkSave stores one event, with the statements that Open has prepared and with new ones each time.
func BenchmarkSave(b *testing.B) {
	for _, statements := range []string{"kept", "new"} {
		b.Run(statements, func(b *testing.B) {
			s, err := Open(filepath.Join(b.TempDir(), "berth.db"))
			expect.NoError(b, err)
			defer s.Close()
			session := Session{ID: "calm-otter"}
			expect.NoError(b, s.Create(&session))
			for b.Loop() {
				if statements == "new" {
					expect.NoError(b, s.insertEvent.Close())
					expect.NoError(b, s.updateSession.Close())
					expect.NoError(b, s.prepare())
				}
				expect.NoError(b, s.Save(&session, Event{Type: "notice", JSON: []byte(`{"text": "a step"}`)}))
			}
		})
	}
}
