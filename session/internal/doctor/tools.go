package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/session/internal/knowledge"
	"github.com/berth/berth/session/internal/native"
	"github.com/berth/berth/session/internal/toolset"
)

// checkWeb tries only a service of the user's own, since the others charge for a search.
func (d *Doctor) checkWeb(ctx context.Context) Check {
	searcher, err := native.Searcher(d.Settings, d.Book.Mask)
	if err == nil && searcher.Service == nil {
		return ok("web", "no search service is set up, so web_extract follows terminal.network")
	}
	if err == nil && searcher.Service.Own() {
		_, err = searcher.Search(ctx, "berth", 1)
	}
	if err != nil {
		return warn("web", "%v", d.Book.Mask.Error(err))
	}
	return ok("web", "searches go to %s, and web_extract reads their results, the addresses that you give, and what terminal.network allows", searcher.Service)
}

func checkMemory(scope knowledge.Scope) Check {
	files := scope.Memories()
	var sizes []string
	for _, target := range slices.Sorted(maps.Keys(files)) {
		file := files[target]
		entries, err := file.Read()
		if err = cmp.Or(err, file.CheckUTF8()); err != nil {
			return warn("memory", "%v", err)
		}
		sizes = append(sizes, filepath.Base(file.Path)+" has "+file.Usage(entries.Size()))
	}
	if len(sizes) == 0 {
		return ok("memory", "off")
	}
	return ok("memory", "%s\nwhat unattended sessions save here is in %s", strings.Join(sizes, ", "), scope.Local)
}

func (d *Doctor) checkSkills(scope knowledge.Scope) Check {
	found, problems := scope.Library().List()
	for _, dir := range d.Settings.Skills.ExternalDirs {
		if _, err := os.Stat(dir); err != nil && filepath.IsAbs(dir) {
			problems = append(problems, fmt.Errorf("skills.external_dirs: %w", err))
		}
	}
	if len(problems) > 0 {
		return warn("skills", "%d can be used. %s", len(found), strings.ReplaceAll(errors.Join(problems...).Error(), "\n", "; "))
	}
	return ok("skills", "%d can be used", len(found))
}

// checkMCP starts each server and lists its tools. A session goes on without a server, so a fault is only a warning.
func (d *Doctor) checkMCP(ctx context.Context) []Check {
	names := toolset.Catalog{Settings: d.Settings}.Servers()
	checks := make([]Check, len(names))
	var checking sync.WaitGroup
	for i, name := range names {
		checking.Go(func() {
			checks[i] = d.checkServer(ctx, name)
			checks[i].Detail = d.Book.Mask.Text(checks[i].Detail)
		})
	}
	checking.Wait()
	return checks
}

func (d *Doctor) checkServer(ctx context.Context, name string) Check {
	label := toolset.OfServer(name)
	var mu sync.Mutex
	var warnings []string
	server, err := d.Servers.Connect(ctx, name, func(text string) {
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, "\n"+text)
	})
	if err != nil {
		return warn(label, "%v", err)
	} else if server == nil {
		return ok(label, "not enabled")
	}
	server.Close()
	readOnly := 0
	for _, tool := range server.Tools {
		if tool.ReadOnly {
			readOnly++
		}
	}
	check := ok(label, "tools: %d, of which read-only: %d", len(server.Tools), readOnly)
	if !slices.Contains(toolset.Catalog{Settings: d.Settings}.Offered(nil), label) {
		check.Detail += "; not among the toolsets of the settings"
	}
	mu.Lock()
	defer mu.Unlock()
	if len(warnings) > 0 {
		check.Status, check.Detail = "warn", check.Detail+strings.Join(warnings, "")
	}
	return check
}
