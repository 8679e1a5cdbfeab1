package redact

import "github.com/berth/berth/policy/secret"

// MayHoldPlaceholder reports whether text has a placeholder, or what is left of one.
func (*Masker) MayHoldPlaceholder(text string) bool { return secret.MayHoldPlaceholder(text) }

// Restore returns a file's text with the secrets of its earlier text in place of their placeholders. Any other placeholder stays.
func (m *Masker) Restore(text, earlier string) string {
	return m.secrets().Scan(earlier).RestoreOwn(text)
}
