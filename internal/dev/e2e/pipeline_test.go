package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

func (w *world) pipelineFile(text string) string {
	w.write(w.root+"/pipeline.yaml", text)
	return w.root + "/pipeline.yaml"
}

const diamond = `inputs: [word]
steps:
  - {id: survey, task: "survey {{inputs.word}}", toolsets: [file], model: reader}
  - id: parts
    needs: [survey]
    for_each: [a, b, c]
    task: "part {{item}} {{steps.survey.answer}}"
    verify: test -f {{item}}
  - {id: aside, run: "echo {{inputs.word}} >> aside; echo noise >&2; ls"}
  - id: join
    needs: [parts, aside]
    run: cat a b c aside >> all; printf '%s\n' {{steps.parts.answer}} {{steps.aside.answer}}
`

var diamondCast = cast{
	"survey": scripted.Steps(scripted.Say("found")),
	"part": func(r scripted.Request) scripted.Reply {
		words := strings.Fields(r.Messages[0].Text)
		return doing("test ! -f aside && echo " + words[2] + " >> " + words[1])(r)
	},
}

func TestAPipelineGivesOneBranch(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"first", ""}, func(w *world) {
		const word = `it's $(touch x); "{{item}}"`
		model, before := w.serveCast(diamondCast), w.checkoutState()
		run := w.berth("pipeline", "--json", w.pipelineFile(diamond), "--input", "word="+word, "--verify", "test -s all").want(0)
		s := run.info()
		expect.Equal(w, "changes", s.changes(), "added a, added all, added aside, added b, added c")
		expect.Equal(w, "the joined work", w.onBranch(s, "all"), "found\nfound\nfound\n"+word)
		expect.Equal(w, "the answer", s.Answer, "a: done\nb: done\nc: done\naside\nfirst")
		expect.Equal(w, "the check, and children", fmt.Sprint(s.checked(), " ", strings.Count(s.fates(), "merged completed")), "true 1 6")
		survey := lastOf(model, "survey")
		expect.Equal(w, "a step's settings", survey.Model+" "+survey.Tools[0], "reader read_file")
		expect.Contains(w, run.stderr, "✓ join finished", "parts [b]")
		expect.Equal(w, "the checkout", w.checkoutState(), before)
		w.wantOnly(s.Session)

		requests := len(model.Requests())
		expect.Equal(w, "the head after a resume", w.berth("pipeline", "--json", "-c").want(0).info().Head, s.Head)
		expect.Equal(w, "requests", len(model.Requests()), requests)
		w.berth("merge", "last").want(0)
		w.berth("prune").want(0)
		w.wantOnly()
	})
}

func TestAFailedStepStopsWhatNeedsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	const steps = `steps:
  - {id: first, run: "date +%%N >> first"}
  - {id: second, needs: first, run: "touch second; echo oops >&2; %s"}
  - {id: third, needs: second, run: touch third}
  - {id: apart, run: touch apart}
`
	run := w.berth("pipeline", "--json", w.pipelineFile(fmt.Sprintf(steps, "exit 3"))).want(1)
	s := run.info()
	expect.Equal(t, "the result", *s.StopReason+", "+s.changes(), "step_failed, added apart, added first")
	expect.Contains(t, run.stderr, "the step second failed", "exit code 3", "oops", "third skipped", "berth pipeline -r "+s.Session)
	first := w.onBranch(s, "first")

	w.again(s, "touch by-hand")
	w.pipelineFile(fmt.Sprintf(steps, "true"))
	s = w.berth("pipeline", "--json", "-r", s.Session).want(0).info()
	expect.Equal(t, "changes", s.changes(), "added apart, added by-hand, added first, added second, added third")
	expect.Equal(t, "the step that had finished", w.onBranch(s, "first"), first)
	w.wantOnly(s.Session)

	w.pipelineFile("steps: [{id: first, run: echo again > first}]")
	s = w.berth("pipeline", "--json", "-c").want(0).info()
	expect.Equal(t, "after a change to the first step", s.changes()+", "+w.onBranch(s, "first"), "added by-hand, added first, again")
}

func TestItemsThatAreLeftOutKeepTheirWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	s := w.berth("pipeline", "--json", w.pipelineFile(`steps: [{id: it, for_each: [x, y], run: "echo {{item}} > a"}]`)).want(1).info()
	expect.Equal(t, "children", s.fates(), "finished completed, finished completed")
	expect.Contains(t, w.berth("diff", s.Children[0].Session).want(0).stdout, "-1")
	w.berth("discard", "last").want(0)
	w.wantOnly()
}

func TestHowAStepCanFail(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		step string
		code int
		says string
	}{
		"conflict": {`for_each: [x, y], run: "echo {{item}} > a", on_conflict: fail`, 1, "conflict in a"},
		"markers":  {`for_each: [x, y], run: "echo {{item}} > a"`, 1, "left conflict markers in a"},
		"check":    {`task: the task, verify: "false"`, 4, "verify_failed"},
		"limit":    {`task: the task, max_turns: 1`, 3, "max_turns"},
		"tools":    {`task: the task, tool_limits: {terminal: 1}, verify: test -f c`, 4, "verify_failed"},
		"denied":   {`run: make deploy`, 1, "approvals.deny"},
		"recheck":  {`run: "true", verify: make deploy`, 4, "approvals.deny"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.configure("approvals.deny=make deploy", "delegation.subagent_auto_approve=true")
			w.serve(doing("touch b", "touch c"))
			run := w.berth("pipeline", "--json", w.pipelineFile("steps: [{id: it, "+c.step+"}]")).want(c.code)
			expect.Contains(t, run.stderr, "the step it failed", c.says)
			expect.Equal(t, "changes", run.info().changes(), "")
		})
	}
}

func TestAPipelineIsCheckedBeforeItStarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	file := w.pipelineFile("steps:\n  - {id: a, run: touch a}\n  - {id: b, needs: c, run: 'echo {{steps.z.answer}}'}\n  - {id: c, needs: b, run: 'true', colour: red}\n")
	expect.Contains(t, w.berth("pipeline", file).want(2).stderr, "pipeline.yaml:3: ", "pipeline.yaml:4: unknown key \"colour\"", `no step "z"`)
	w.pipelineFile(diamond)
	expect.Contains(t, w.berth("pipeline", file).want(2).stderr, "--input word=")
	expect.Contains(t, w.berth("pipeline", file, "--input", "word").want(2).stderr, "NAME=VALUE")
	expect.Contains(t, w.berth("pipeline", file, "--input", "word=x").want(2).stderr, "model")
	expect.Contains(t, w.berth("pipeline", "missing.yaml").want(2).stderr, "cannot read")
	w.berth("pipeline").want(2)
	w.pipelineFile("steps:\n  - {id: a, run: touch a}\n  - {id: b, run: 'true', backend: local}")
	expect.Contains(t, w.berth("pipeline", "--backend", "docker", file).want(2).stderr, "pipeline.yaml:3", "local is weaker than docker")
	expect.Equal(t, "sessions", w.berth("ls", "--json").stdout, "[]\n")
	w.wantOnly()
}

func TestAPipelineInPlace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.write("loose", "loose\n")
	w.configure("worktree=false")
	file := w.pipelineFile("steps: [{id: a, run: cat loose > copy}, {id: b, run: rm a}]")
	expect.Equal(t, "changes", w.berth("pipeline", "--json", file).want(0).info().changes(), "deleted a, added copy")
	expect.Equal(t, "the folder", w.sh("ls; cat copy"), "copy\nloose\nloose")
	w.berth("undo", "last").want(0)
	expect.Equal(t, "after an undo", w.sh("ls"), "a\nloose")
}

func TestAKilledPipelineResumesToTheSameFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "first", "")
	model, file := w.serveCast(diamondCast), w.pipelineFile(diamond)
	whole := w.berth("pipeline", "--events", file, "--input", "word=w").want(0)
	want, events := w.git("rev-parse", w.show("last").Head+"^{tree}"), strings.Count(whole.stdout, "\n")
	w.berth("discard", "last").want(0)

	random := rand.New(rand.NewPCG(1, 1))
	for range 8 {
		after := 1 + random.IntN(events-1)
		run := w.spawn("pipeline", "--events", file, "--input", "word=w")
		w.until("the moment to kill", func() bool { return strings.Count(run.stdout.String(), "\n") >= after })
		run.kill()
		surveyed := strings.Contains(run.stdout.String(), `"step":"survey","state":"finished"`)
		before := len(model.Requests())
		s := w.berth("pipeline", "--json", "-c").want(0).info()
		expect.Equal(t, fmt.Sprint("the files after a kill at event ", after), w.git("rev-parse", *s.Branch+"^{tree}"), want)
		for _, request := range model.Requests()[before:] {
			expect.Equal(t, "a finished step is repeated", surveyed && partOf(request) == "survey", false)
		}
		w.berth("discard", "last").want(0)
	}
	expect.Equal(t, "refs", w.git("for-each-ref", "refs/berth", "refs/heads/berth"), "")
	w.git("fsck", "--no-dangling")
}

func TestTheLiveTree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "first", "")
	w.env = append(w.env, "NO_COLOR=1")
	pause := w.gateway()
	w.serveCast(cast{"survey": diamondCast["survey"], "part": pause.at(1, diamondCast["part"])})
	shown, _, finish := w.onTerminal("pipeline", w.pipelineFile(diamond), "--input", "word=w")
	w.until("the tree", func() bool {
		frame := shown.String()[strings.LastIndex(shown.String(), "\x1b[J")+1:]
		return strings.Contains(frame, "· parts  running") && strings.Count(frame, "waiting for scripted") == 3 && strings.Contains(frame, "· join  waiting")
	})
	pause.open()
	expect.Contains(t, finish(0), "✓ survey finished", "✓ join finished")
}

var goFiles = []string{"go.mod", "module shop\n\ngo 1.21\n", "sum/sum.go", "package sum\n\nfunc Of(a, b int) int { return a - b }\n", "one/one.go", "package one\n\nconst One = 1\n"}

func writingTest(name, condition string) string {
	return fmt.Sprintf("printf 'package %s\nimport \"testing\"\nfunc TestIt(t *testing.T) { if %s { t.Fail() } }\n' > %[1]s/it_test.go", name, condition)
}

func TestTheExamples(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "go", "gofmt")
	// With a test in the repository, the preparation compiles package testing once, and spares each sandbox that.
	w := newWorld(t, append(goFiles, "old/old_test.go", "package old\n\nimport \"testing\"\n\nfunc TestOld(*testing.T) {}\n")...)
	model := w.serveCast(cast{
		"Fix":    scripted.Steps(terminal(writingTest("sum", "Of(1, 2) != 3")), scripted.Say("Too early."), terminal("sed -i s/-/+/ sum/sum.go"), scripted.Say("Changed sum/sum.go.")),
		"Review": scripted.Steps(scripted.Use("write_file", args{"path": "x", "content": ""}), scripted.Say("Of has no comment.")),
		"Mend":   doing("sed -i 's,^func,// Of adds.\\nfunc,' sum/sum.go"),
		"Write": func(r scripted.Request) scripted.Reply {
			if strings.Contains(r.Messages[0].Text, "shop/one") {
				return doing(writingTest("one", "One != 1"))(r)
			}
			return doing(writingTest("sum", "Of(1, 0) != 1"))(r)
		},
	})
	s := w.berth("pipeline", "--json", w.copyExample("fix-and-review.yaml"), "--input", "problem=Of subtracts", "--input", "package=./sum").want(0).info()
	expect.Equal(t, "changes", s.changes(), "added sum/it_test.go, modified sum/sum.go")
	expect.Contains(t, w.onBranch(s, "sum/sum.go"), "// Of adds.", "a + b")
	expect.Contains(t, lastOf(model, "Mend").Messages[0].Text, "Of has no comment.")

	s = w.berth("pipeline", "--json", w.copyExample("test-each-package.yaml")).want(0).info()
	expect.Equal(t, "changes", s.changes(), "added one/it_test.go, added sum/it_test.go")
	expect.Contains(t, w.onBranch(s, "one/it_test.go"), "\tif One != 1 {\n")
}
