package model_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/pictures"
	"github.com/berth/berth/internal/dev/scripted"
)

// pictured is a request whose task has a picture 10 pixels wide, and the notices about that request.
type pictured struct {
	model.Request
	notices []string
}

func newPictured() *pictured {
	p := &pictured{Request: newRequest()}
	p.Messages[0].Images = []model.Image{pictures.Image("mine.png", 10, 10, 0)}
	p.OnNotice = func(text string) { p.notices = append(p.notices, text) }
	return p
}

// read adds a reply with a call for each width, whose result is a picture that wide.
func (p *pictured) read(widths ...int) {
	reply := model.Message{Role: model.Assistant}
	var results []model.Message
	for i, width := range widths {
		id := fmt.Sprintf("c%d_%d", len(p.Messages), i)
		reply.Calls = append(reply.Calls, model.Call{ID: id, Name: "read_file", Arguments: "{}"})
		results = append(results, model.Message{Role: model.ToolResult, CallID: id, Text: "a picture", Images: []model.Image{pictures.Image("read.png", width, 10, 0)}})
	}
	p.Messages = slices.Concat(p.Messages, []model.Message{reply}, results)
}

// widths sends the request, and returns the widths of the pictures that the server has got in the end.
func (p *pictured) widths(t *testing.T, m model.Model, server *scripted.Server) (widths []int) {
	t.Helper()
	_, err := m.Complete(t.Context(), p.Request)
	expect.NoError(t, err)
	for _, image := range last(server).Images() {
		widths = append(widths, image.Width)
	}
	return widths
}

func refusingImages(t *testing.T, f format, refusal scripted.Reply, objects func([]scripted.Image) bool) (model.Model, *scripted.Server) {
	server := scripted.New(func(req scripted.Request) scripted.Reply {
		if objects(req.Images()) {
			return refusal
		}
		return scripted.Say("Seen.")
	})
	return f.new(serve(t, server)), server
}

func moreThan(most int) func([]scripted.Image) bool {
	return func(images []scripted.Image) bool { return len(images) > most }
}

func TestPicturesReachTheModel(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, server := f.startWith(t, model.Endpoint{Model: "claude-4-6"}, scripted.Say("Seen."))
		p := newPictured()
		equal(t, "with the task", p.widths(t, m, server), []int{10})
		equal(t, "the data", last(server).Images()[0].Data, p.Messages[0].Images[0].Data)
		equal(t, "the text", last(server).Messages[0].Text, "Fix it.\n\n[Attached picture 1: mine.png (10x10)]")
		equal(t, "cache markers", bytes.Count(last(server).Body, []byte(`"cache_control"`)) == 2, f.name != scripted.Responses)

		p.read(11, 12)
		p.Messages[3].Failed = true
		equal(t, "with results", p.widths(t, m, server), []int{10, 11, 12})
		carrier := last(server).Messages[len(last(server).Messages)-1]
		equal(t, "the results' pictures follow in the user's role", carrier.Role == "user", f.name == scripted.Chat)
		equal(t, "notices", p.notices, nil)
	})
}

func TestARequestWithPicturesBeginsWithTheRequestBefore(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, server := f.start(t, scripted.Say("Seen."))
		p := newPictured()
		p.read(11)
		p.widths(t, m, server)
		before := bytes.TrimRight(last(server).Body, "]}")
		p.read(12)
		p.widths(t, m, server)
		equal(t, "a prefix", bytes.HasPrefix(last(server).Body, before), true)

		p.Messages[2].Images = []model.Image{p.Messages[2].Images[0].Dropped()}
		equal(t, "after a drop", p.widths(t, m, server), []int{10, 12})
		expect.Contains(t, last(server).Messages[2].Text, "[The picture read.png (11x10) is not shown: it has been taken out of the conversation.]")
	})
}

func TestAModelThatCannotSeeGetsASentence(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, server := f.startWith(t, model.Endpoint{NoImages: true}, scripted.Say("Read."))
		p := newPictured()
		p.widths(t, m, server)
		p.read(11)
		equal(t, "pictures", p.widths(t, m, server), nil)
		for _, i := range []int{0, 2} {
			expect.Contains(t, last(server).Messages[i].Text, "is not shown: the model cannot see pictures.]")
		}
		equal(t, "notices", p.notices, []string{"m does not get your picture mine.png: the model cannot see pictures"})
	})
}

func TestAnUnknownModelIsSentPicturesUntilItRefuses(t *testing.T) {
	for service, refusal := range map[string]scripted.Reply{
		"OpenAI":          badRequest("Invalid content type. image_url is only supported by certain models."),
		"OpenRouter":      {Status: 404, Text: "No endpoints found that support image input"},
		"DeepSeek":        badRequest("unknown variant `image_url`, expected `text`"),
		"llama.cpp":       {Status: 500, Text: "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"},
		"older llama.cpp": {Status: 500, Text: `Failed to parse messages: Unsupported content part type: "image_url"`},
		"Ollama":          {Status: 500, Raw: `{"error":"this model is missing data required for image input"}`},
		"vLLM":            badRequest("m is not a multimodal model"),
		"vLLM's limit":    badRequest("At most 0 image(s) may be provided in one prompt."),
		"LM Studio":       badRequest("Model does not support images. Please use a model that does."),
		"in a stream":     {Error: "image input is not supported by this server"},
	} {
		t.Run(service, func(t *testing.T) {
			m, server := refusingImages(t, chatFormat, refusal, moreThan(0))
			p := newPictured()
			p.widths(t, m, server)
			p.read(11)
			equal(t, "pictures", p.widths(t, m, server), nil)
			equal(t, "requests", len(server.Requests()), 3)
			equal(t, "notices", len(p.notices), 2)
			expect.Contains(t, strings.Join(p.notices, "\n"), "again without pictures", "does not get your picture mine.png")
		})
	}
}

func TestARefusedPictureGoesAndOthersStay(t *testing.T) {
	isBad := func(images []scripted.Image) bool {
		return slices.ContainsFunc(images, func(image scripted.Image) bool { return image.Width == 13 })
	}
	for _, refusal := range []scripted.Reply{
		badRequest("Could not process image"), badRequest("This image format is not supported"), badRequest("Provider returned error"),
		{Status: 500, Text: "Failed to load image or audio file"},
	} {
		eachFormat(t, func(t *testing.T, f format) {
			m, server := refusingImages(t, f, refusal, isBad)
			p := newPictured()
			p.read(13)
			equal(t, refusal.Text, p.widths(t, m, server), []int{10})
			p.read(14)
			equal(t, "with a later picture", p.widths(t, m, server), []int{10, 14})
			equal(t, "requests", len(server.Requests()), 3)

			resumed, server := refusingImages(t, f, refusal, isBad)
			equal(t, "after a resume", p.widths(t, resumed, server), nil)
			p.read(14)
			equal(t, "with a picture that is read again", p.widths(t, resumed, server), []int{14})
		})
	}
}

func TestAnEndpointGetsAsManyPicturesAsItTakes(t *testing.T) {
	for _, c := range []struct {
		refusal scripted.Reply
		want    []int
	}{
		{badRequest("At most 3 image(s) may be provided in one prompt. (parameter=image)"), []int{12, 13, 14}},
		{badRequest("This model supports up to 3 images"), []int{12, 13, 14}},
		{badRequest("Too many images in request: 5 > 3"), []int{12, 13, 14}},
		{badRequest("Invalid data for image - too many images in request (max 3)"), []int{12, 13, 14}},
		{badRequest("A request cannot have more than 3 images"), []int{12, 13, 14}},
		{badRequest("Too many images in request."), []int{13, 14}},
	} {
		m, server := refusingImages(t, chatFormat, c.refusal, moreThan(3))
		p := newPictured()
		p.read(11, 12, 13, 14)
		equal(t, c.refusal.Text, p.widths(t, m, server), c.want)
		expect.Contains(t, p.notices[1], "mine.png: the provider takes fewer pictures")
	}
}

// padded returns the picture with bytes behind its end, which make it large and leave it whole.
func padded(image model.Image) model.Image {
	image.Data = append(image.Data, make([]byte, 100_000)...)
	return image
}

func TestABodyThatIsTooLargeLosesPicturesAndIsNoOverflow(t *testing.T) {
	m, server := refusingImages(t, chatFormat, scripted.Reply{Status: 413, Raw: "<title>413 Request Entity Too Large</title>"}, moreThan(0))
	p := newPictured()
	p.Messages[0].Images[0] = padded(p.Messages[0].Images[0])
	equal(t, "pictures", p.widths(t, m, server), nil)
}

func TestOtherFailuresCostNoPicture(t *testing.T) {
	for kind, refusal := range map[model.ErrorKind]scripted.Reply{
		model.Unavailable: {Status: 429, Text: "Too many images per minute"},
		model.Overflow:    badRequest("The prompt with its image tokens exceeds the maximum model length"),
		model.NotFound:    {Status: 404, Text: "no model some-vision"},
		model.Refused:     badRequest("Unknown parameter: provider"),
	} {
		failing := true
		m, server := refusingImages(t, chatFormat, refusal, func([]scripted.Image) bool { return failing })
		p := newPictured()
		_, err := m.Complete(t.Context(), p.Request)
		failure(t, err, kind)
		failing = false
		equal(t, "pictures after "+refusal.Text, p.widths(t, m, server), []int{10})
	}
}

func TestMistralGetsAReplyBeforeThePicturesOfResults(t *testing.T) {
	m, server := chatFormat.startWith(t, model.Endpoint{Model: "mistral-small"}, scripted.Say("Seen."))
	p := newPictured()
	p.read(11)
	equal(t, "pictures", p.widths(t, m, server), []int{10, 11})
	equal(t, "refusals", len(server.Refusals()), 1)
}

func TestAnEstimateCountsPixelsAndNotBytes(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, _ := f.start(t, scripted.Reply{Text: "Seen.", NoUsage: true})
		req := newRequest()
		req.Messages[0].Images = []model.Image{padded(pictures.Image("a", 560, 560, 0))}
		if input := step(t, m, &req).Usage.Input; input < 400 || input > 700 {
			t.Errorf("400 squares and a few words count as %d tokens", input)
		}
	})
}

func TestAMessagesJSONHasNoPicture(t *testing.T) {
	message := newPictured().Messages[0]
	text, err := json.Marshal(message)
	expect.NoError(t, err)
	expect.Contains(t, string(text), message.Images[0].ID)
	expect.Lacks(t, string(text), base64.StdEncoding.EncodeToString(message.Images[0].Data)[:12])
}
