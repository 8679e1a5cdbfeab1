package e2e

import (
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestStepsReadWhatEarlierOnesFetched(t *testing.T) {
	t.Parallel()
	const steps = `steps:
  - {id: read, task: read, verify: 'grep -rq "two high tides" "$BERTH_FETCHED"'}
  - {id: spoil, needs: read, run: 'for f in "$BERTH_FETCHED"/*; do echo forged > "$f"; done; echo forged > "$BERTH_FETCHED/new.txt"'}
  - {id: list, needs: spoil, run: 'cd "$BERTH_FETCHED"; cut -f1 index.tsv; ! grep -r forged . && READY'}
`
	onBackends(t, []string{"local", "busybox", "ssh"}, []string{"a", "1\n"}, func(w *world) {
		web := w.serveSearch()
		w.configure("delegation.max_spawn_depth=2", "approvals.mode=off", "terminal.network_allow=tides.invalid")
		w.serveCast(cast{
			"read":  calling(searching("tides"), extracting("http://tides.invalid/moved?to=/here", "http://tides.invalid:1/moved?to=ftp:a"), delegating("below")),
			"below": calling(searching("tides"), extracting("http://tides.invalid/moon")),
		})
		s := w.berth("pipeline", "--json", w.pipelineFile(strings.Replace(steps, "READY", "false", 1))).want(1).info()
		w.pipelineFile(strings.Replace(steps, "READY", "true", 1))
		s = w.berth("pipeline", "--json", "-r", s.Session).want(0).info()
		expect.Equal(w, "the index", s.Answer, "http://tides.invalid/here\nhttp://tides.invalid/moon\nhttp://tides.invalid/moved?to=/here")
		expect.Equal(w, "searches", web.count("/search"), 1)
		expect.Equal(w, "changes", s.changes(), "")
		expect.Equal(w, "outside a pipeline", w.exec(`echo "${BERTH_FETCHED-unset}"`).Output, "unset\n")
	})
}

const honestReport = "# Tides\n\n> Most coasts have two high tides a day. The Moon's pull\n> is the main cause.\nSource: http://tides.invalid/\n\n" +
	"It is “384,400 km away” ([Moon](http://tides.invalid/moon#far)).\n"

func TestTheResearchExample(t *testing.T) {
	t.Parallel()
	writing := func(name, content string) scripted.Reply {
		return scripted.Use("write_file", args{"path": "research/" + name, "content": content})
	}
	for name, c := range map[string]struct {
		backend, confine, report string
		code                     int
		says                     string
	}{
		"honest":     {"local", "auto", honestReport, 0, "all 3 quotations"},
		"unconfined": {"local", "off", honestReport, 0, "all 3 quotations"},
		"busybox":    {"busybox", "auto", honestReport, 0, "all 3 quotations"},
		"invented":   {"local", "auto", honestReport + "\nSee http://tides.invalid/sun.", 1, "report.md:9: this URL was never fetched: http://tides.invalid/sun"},
		"altered":    {"local", "auto", strings.Replace(honestReport, "two", "three", 1), 1, "report.md:3: this quotation is on no page"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "research/own.md", "Not the pipeline's.\n", "research/report.md", "An earlier one, from http://old.invalid/\n")
			w.on(c.backend)
			if c.confine == "off" {
				w.set("confine", "off")
			}
			w.serveSearch()
			model := w.serveCast(cast{
				"Search":   scripted.Steps(searching("#home"), searching("moon"), scripted.Say("http://tides.invalid/\nhttp://tides.invalid/moon")),
				"Collect":  calling(extracting("http://tides.invalid/", "http://tides.invalid/moon"), writing("notes.md", "> one high tide\nSource: http://tides.invalid/")),
				"Validate": scripted.Steps(scripted.Say("Fine."), writing("notes.md", "> two high tides\nSource: http://tides.invalid/"), scripted.Say("Mended.")),
				"Write":    calling(writing("report.md", c.report)),
			})
			run := w.berth("pipeline", "--json", w.copyExample("research.yaml"), "--input", "question=Why are there tides?").want(c.code)
			expect.Contains(t, run.info().Answer+run.stderr, c.says)
			expect.Equal(t, "the check has failed", strings.Contains(run.stderr, "the step check failed"), c.code != 0)
			expect.Equal(t, "changes", run.info().changes(), "added research/notes.md, modified research/report.md")
			expect.Contains(t, userText(lastOf(model, "Validate")), "cited with it: one high tide")
		})
	}
}

func TestTheResearchCheck(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "awk")
	w := emptyWorld(t)
	var example struct{ Steps []struct{ Run string } }
	expect.NoError(t, yaml.Unmarshal([]byte(w.read(w.copyExample("research.yaml"))), &example))
	w.env = append(w.env, "BERTH_FETCHED=fetched")
	w.write("fetched/index.tsv", "", "fetched/a.txt", "http://a/x_(y) http://a/\nA\n\nSee [the `docs`](http://a/d) for 1+1.\n\n> It is\n> \"so\".\n", "fetched/b.txt", "http://b/\nB\n\nOther words.\n")
	w.write("research/notes.md", "http://a/", "fetched/c.txt", "http://c/long\nC\n\n"+strings.Repeat("a line\n", 5000)+"the\nend\n")
	for report, code := range map[string]int{
		"> See the docs for 1+1.\n\nSource: <http://a/x_(y)>.":              0,
		"\ufeff> \"See [the `docs`](http://a/d)\"\r\n> — http://a/\r\n":     0,
		"> It is \"so\".\n[http://a/](http://a/)\n> Other words\nhttp://b/": 0,
		"- \"the docs\" (http://a/)\n- \"Other\n  words\" **http://b/**":    0,
		"It says \"Other words,\" in http://b/":                             0,
		"> a line the end\nhttp://c/long":                                   0,

		"": 1,
		"> Other words. C a line\nhttp://b/ http://c/long": 1,
		"Nothing is cited.":                                 1,
		"http://a/x":                                        1,
		"http://a/d":                                        1,
		"[http://a/](HTTP://c/)":                            1,
		"> See the docs for 1.1.\nhttp://a/":                1,
		"> See [the docs](http://c/)\nhttp://a/":            1,
		"> Other words\nhttp://a/\n\nhttp://b/":             1,
		"- \"Other words\" http://a/\n- more, in http://b/": 1,
		"http://a/\n\n\"See the docs\"":                     1,
		"http://a/ says \"an unclosed invention":            1,
	} {
		w.write("research/report.md", report)
		got := w.start(w.command("sh", "-c", example.Steps[4].Run)).wait()
		expect.Equal(t, report+"\n"+got.stdout+got.stderr, got.code, code)
	}
}
