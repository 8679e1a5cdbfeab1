package page

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/page/diff"
	"github.com/berth/berth/internal/ui/page/prose"
	"github.com/berth/berth/internal/ui/view"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed static
	staticFiles embed.FS
)

// width is the number of columns for which package view cuts its long texts.
const width = 160

// styleClasses has the style sheet's class for each style of package view.
var styleClasses = map[view.Style]string{
	view.Strong: "strong", view.Faint: "faint", view.Good: "good", view.Warning: "warning", view.Bad: "bad", view.Accent: "accent",
}

// A frame is what surrounds every page.
type frame struct {
	Title string
	// Inside is false for a visitor who has not been let in. Repository is the name of the user's folder.
	Inside     bool
	Repository string
	// Here is the page's own address, to which its forms come back.
	Here string
	Jobs []jobView
	// Body is the data of the page's own template.
	Body any
}

type renderer struct {
	base      string
	templates *template.Template
}

func newRenderer(base string, markdown *prose.Renderer) (*renderer, error) {
	r := &renderer{base: base}
	var err error
	r.templates, err = template.New("").Funcs(template.FuncMap{
		"link": r.link, "anchor": diff.Anchor, "markdown": markdown.HTML, "brief": view.NewBrief, "count": view.Count, "folder": filepath.Base,
		"inert": display.Inert, "exact": display.Exact, "oneLine": func(text string) string { return display.OneLine(text, 4*width) },
		"class": func(style view.Style) string { return styleClasses[style] }, "size": size, "both": pair,
		"branch": func(ref string) string { return display.Inert(strings.TrimPrefix(ref, "refs/heads/")) },
	}).ParseFS(templateFiles, "templates/*.html")
	return r, err
}

// link returns the address of a path below the page's top. The rest are names and values of parameters, of which the empty are left out.
func (r *renderer) link(path string, parameters ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(parameters); i += 2 {
		if value := fmt.Sprint(parameters[i+1]); value != "" && value != "false" {
			query.Set(fmt.Sprint(parameters[i]), value)
		}
	}
	return (&url.URL{Path: r.base + path, RawQuery: query.Encode()}).String()
}

// pair gives a template two values.
func pair(in, it any) any { return struct{ In, It any }{in, it} }

func size(bytes int64) string {
	switch {
	case bytes < 1<<10:
		return view.Count(int(bytes), "byte")
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// page writes a template, or nothing if it fails.
func (r *renderer) page(w http.ResponseWriter, status int, name string, data any) error {
	var html bytes.Buffer
	if err := r.templates.ExecuteTemplate(&html, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the browser may have gone
	return nil
}

// show writes a whole page, with the jobs that are running and the jobs that the address or the script names.
func (s *server) show(w http.ResponseWriter, r *http.Request, name, title string, body any) error {
	query := r.URL.Query()
	jobs := s.jobs.shown(append(strings.Fields(r.Header.Get("Berth-Jobs")), query.Get("job")))
	query.Del("job")
	here := url.URL{Path: s.Guard.Base() + strings.TrimPrefix(r.URL.Path, "/"), RawQuery: query.Encode()}
	return s.renderer.page(w, http.StatusOK, name, frame{
		Title: title, Inside: true, Repository: filepath.Base(s.Session.Dir), Here: here.String(), Jobs: jobs, Body: body,
	})
}

// isRefresh reports whether the script is asking for the live parts of a page that it has already.
func isRefresh(r *http.Request) bool { return r.Header.Get("Berth-Refresh") != "" }
