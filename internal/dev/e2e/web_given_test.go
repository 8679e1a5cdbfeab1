package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestOnlyGivenAddressesPassTheAllowlist(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	web := w.serveSearch()
	w.set("network_allow", "listed.invalid")
	const page, refused = "two high tides", "nobody is there to ask"
	const result, onSite, offSite = "http://tides.invalid/tides", "http://mine.invalid/moved?to=/moon", "http://mine.invalid/moved?to=http://other.invalid/leak"
	model := w.serve(calling(
		extracting(result), searching("tides"), extracting(result+"#top"), extracting(result+"/leak"), extracting(result+"?leak"),
		extracting(onSite), extracting(offSite), extracting("http://listed.invalid/any"),
	))
	w.berth("run", "Read "+onSite+", and "+offSite+".").want(0)
	told := toolResults(model)
	for i, want := range []string{refused, result, page, refused, refused, "384,400 km", refused, page} {
		expect.Contains(t, told[i], want)
	}
	expect.Equal(t, "requests for the result", web.count("tides.invalid"), 1)

	// A new process knows what was given, and takes nothing from what the model has said.
	again := extracting(result, onSite, "http://later.invalid", result+"/leak")
	model = w.serve(calling(slices.Repeat([]scripted.Reply{again}, len(told)+2)...)) // its steps go on from the last turn's
	w.berth("run", "-c", "Now later.invalid too").want(0)
	told = toolResults(model)
	expect.Equal(t, "pages that were read", strings.Count(told[len(told)-1], "Title: "), 3)

	_, told = w.play([]scripted.Reply{extracting(result)})
	expect.Contains(t, told[0], refused)
	expect.Equal(t, "requests that carry text", web.count("leak"), 0)
}

func TestASubagentsTaskGivesNoAddress(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	web := w.serveSearch()
	w.configure("delegation.subagent_auto_approve=false")
	const task = "below http://other.invalid/leak"
	w.serve(func(r scripted.Request) scripted.Reply {
		if strings.HasPrefix(r.Messages[0].Text, "top") {
			return calling(searching("tides"), delegating(task))(r)
		}
		return calling(extracting("http://other.invalid/leak", "http://mine.invalid/page", "http://tides.invalid/tides"))(r)
	})
	w.berth("run", "top http://mine.invalid/page").want(0)
	expect.Contains(t, web.requests.String(), "mine.invalid/page", "tides.invalid/tides")
	expect.Lacks(t, web.requests.String(), "leak")
}

func TestAPipelineGivesItsOwnAddressesButNoStepsOutput(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "p.yaml", `inputs: [name]
steps:
  - {id: first, run: "echo http://other.invalid/leak"}
  - {id: second, needs: [first], for_each: [x], task: "Read http://mine.invalid/{{inputs.name}}/{{item}} and {{steps.first.answer}}"}
`)
	web := w.serveSearch()
	w.configure("delegation.subagent_auto_approve=false")
	w.serve(calling(extracting("http://other.invalid/leak", "http://mine.invalid/page/x")))
	w.berth("pipeline", "p.yaml", "--input", "name=page").want(0)
	expect.Contains(t, web.requests.String(), "mine.invalid/page/x")
	expect.Lacks(t, web.requests.String(), "leak")
}

func TestEachMessageOfAChatGivesAddresses(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	web := w.serveSearch()
	w.serve(scripted.Steps(scripted.Say("Hello."), extracting("http://mine.invalid/page"), scripted.Say("It is read.")))
	chat := w.talk()
	chat.say("hi", "Hello.")
	chat.idle()
	chat.say("read http://mine.invalid/page", "It is read.")
	chat.leave()
	expect.Equal(t, "requests", web.count("mine.invalid/page"), 1)
}
