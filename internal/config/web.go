package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// SearchService returns the one that the settings name, even if Berth lacks it, or "".
func (c *Config) SearchService() string {
	for _, key := range []string{"web.search_backend", "web.backend"} {
		if e := c.entries[key]; e != nil && setting.Format(e.Data()) != "" {
			return setting.Format(e.Data())
		}
	}
	return ""
}

// BlockedSites returns the rules of security.website_blocklist, with the lines of its files.
func (c *Config) BlockedSites() (rules []string, err error) {
	list := c.Security.WebsiteBlocklist
	if !list.Enabled {
		return nil, nil
	}
	for _, name := range list.SharedFiles {
		if own := filepath.Join(c.Home, name); !filepath.IsAbs(name) {
			if _, err := os.Stat(own); err != nil {
				own = filepath.Join(c.HermesHome, name)
			}
			name = own
		}
		f, err := file.Read(name)
		if err != nil {
			return nil, hint.Errorf("cannot read a list of blocked sites: %w", err).Hint("mend security.website_blocklist.shared_files")
		}
		for i, line := range f.Lines() {
			if rule, _, _ := strings.Cut(line, "#"); userfile.HasEscaped(rule) {
				return nil, hint.Errorf("%s: %w", f.At(i+1), userfile.ErrNotUTF8).Hint("save the file as UTF-8")
			}
			rules = append(rules, line)
		}
	}
	return slices.Concat(list.Domains, rules), nil
}
