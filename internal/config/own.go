package config

import (
	"path/filepath"
	"strings"
)

// IsOwn reports whether a setting has its value from Berth's own file, a BERTH_
// variable or the command line, and not from a default or from Hermes Agent.
func (c *Config) IsOwn(key string) bool {
	e := c.entries[key]
	if e == nil || e.source < berthFile {
		return false
	}
	// Options.File may name Hermes's file. If the homes are one, that file is Berth's too.
	return c.HermesHome == c.Home || !strings.HasPrefix(e.origin, filepath.Join(c.HermesHome, configName)+":")
}
