package compress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

// screenshot has 2,500 tokens.
func screenshot(name string, size int) []model.Image {
	return []model.Image{{Name: name, Width: 1400, Height: 1400, ID: name, Data: make([]byte, size)}}
}

// look adds a reply with so many calls, and their results with a picture each.
func (r *rig) look(calls, size int) {
	reply := model.Message{Role: model.Assistant}
	for range calls {
		r.steps++
		reply.Calls = append(reply.Calls, model.Call{ID: fmt.Sprint("p", r.steps), Name: "read_file", Arguments: "{}"})
	}
	r.Add(reply)
	for _, call := range reply.Calls {
		r.Add(model.Message{Role: model.ToolResult, CallID: call.ID, Text: "a picture", Images: screenshot(call.ID, size)})
	}
}

func (r *rig) show(name string) {
	r.Add(model.Message{Role: model.User, Text: "look", Images: screenshot(name, 1)})
}

func (r *rig) pictures() (names []string) {
	for _, m := range r.Messages() {
		for _, image := range m.Images {
			if !image.Gone() {
				names = append(names, image.Name)
			}
		}
	}
	return names
}

func (r *rig) bound() *Report {
	report, err := r.BoundImages(r.t.Context(), r.target)
	expect.NoError(r.t, err)
	return report
}

func TestAPictureCountsByItsPixels(t *testing.T) {
	small, large := model.Message{Images: screenshot("a", 1)}, model.Message{Images: screenshot("a", 1<<20)}
	expect.Equal(t, "with more bytes", sizeOf(large), sizeOf(small))
	expect.Equal(t, "what a drop saves", sizeOf(large)-sizeOf(dropImage(large)), 2500)
}

func TestTheCountOfAModelThatCannotSeeIsBelieved(t *testing.T) {
	r := newRig(t, 100_000, defaults)
	r.look(8, 1)
	r.Add(model.Message{Role: model.Assistant, Text: "I cannot see.", Tokens: 1500})
	expect.Equal(t, "the pictures are left out of the count", r.Tokens() < 2000, true)
}

func TestOldPicturesGoManyAtATime(t *testing.T) {
	r := newRig(t, 1_000_000, Options{})
	r.show("mine")
	changes := 0
	for range 63 {
		r.look(1, 1)
		before := r.State()
		if report := r.bound(); report != nil {
			changes++
			expect.Equal(t, "pictures after a drop", len(r.pictures()), maxImages/2)
			expect.Equal(t, "the user's lost pictures", len(report.LostImages), 0)
			expect.Equal(t, "the earlier state is changed", before.Messages[len(before.Messages)-25].Images[0].Gone(), false)
		}
		expect.Equal(t, "within the bound", len(r.pictures()) <= maxImages, true)
	}
	expect.Equal(t, "changes to earlier messages", changes, 4)
	expect.Contains(t, strings.Join(r.pictures(), " "), "mine", "p63")
}

func TestPicturesThatAreNotSeenYetGoLast(t *testing.T) {
	r := newRig(t, 1_000_000, defaults)
	r.look(2, 1<<20)
	r.look(11, 1<<20)
	r.bound()
	expect.Equal(t, "within the bytes", strings.Join(r.pictures(), " "), "p3 p4 p5 p6 p7 p8 p9 p10 p11 p12 p13")
	r.look(25, 1)
	r.bound()
	expect.Equal(t, "of too many in one reply", fmt.Sprint(len(r.pictures()), " from ", r.pictures()[0]), "20 from p19")
}

func TestOldPicturesAreCompressedLikeOtherOutput(t *testing.T) {
	r := newRig(t, 32_000, Options{Enabled: true, Threshold: 0.5, First: 1, Last: 2})
	r.step(0, 10)
	r.show("first")
	r.show("second")
	for r.Tokens() <= r.trigger() {
		r.look(1, 1)
	}
	report := r.compress(Summarised)
	expect.Equal(t, "pictures", strings.Join(r.pictures(), " "), fmt.Sprint("first second p", r.steps))
	expect.Equal(t, "something of the user's is lost", report.CutSaid || len(report.LostImages) > 0, false)
	expect.Contains(t, r.prompts[0], "[picture] p2 (1400x1400)")
}

func TestTheUsersEarlierPicturesGoBeforeTheirWords(t *testing.T) {
	r := newRig(t, 16_000, defaults)
	for i := range 7 {
		r.show(fmt.Sprint("u", i))
		r.Add(model.Message{Role: model.Assistant, Text: "seen"})
	}
	report := r.fit()
	expect.Equal(t, "lost", strings.Join(report.LostImages, " "), "u0 u1 u2 u3")
	expect.Equal(t, "kept", strings.Join(r.pictures(), " "), "u4 u5 u6")
	expect.Equal(t, "words are cut", report.CutSaid, false)
}

func TestAPictureThatIsLargerThanTheWindowEndsNothing(t *testing.T) {
	r := newRig(t, 2500, defaults)
	r.show("mine")
	expect.Equal(t, "lost", strings.Join(r.fit().LostImages, " "), "mine")
	r.look(1, 1)
	r.fit()
	expect.Equal(t, "pictures", len(r.pictures()), 0)
}
