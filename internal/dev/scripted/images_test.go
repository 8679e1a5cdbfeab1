package scripted_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/berth/berth/agent/model"
	messagesformat "github.com/berth/berth/agent/model/anthropic"
	chatformat "github.com/berth/berth/agent/model/chat"
	responsesformat "github.com/berth/berth/agent/model/responses"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/pictures"
	"github.com/berth/berth/internal/dev/scripted"
)

var (
	picture = pictures.Image("a.png", 8, 8, 0)
	encoded = base64.StdEncoding.EncodeToString(picture.Data)
	dataURL = "data:image/png;base64," + encoded
)

func TestRefusalsOfPictures(t *testing.T) {
	const call = `{"role":"user","content":"Hi"},{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]},`
	const use = `{"role":"user","content":"Hi"},{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]},`
	chat := func(before, role, url string) string {
		return `chat/completions {"model":"m","messages":[` + before + `{"role":"` + role + `","tool_call_id":"a","content":[{"type":"image_url","image_url":{"url":"` + url + `"}}]}]}`
	}
	messages := func(before, content string) string {
		return `messages {"model":"m","max_tokens":9,"messages":[` + before + `{"role":"user","content":[` + content + `]}]}`
	}
	block := `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + encoded + `"}}`
	wide := "data:image/png;base64," + base64.StdEncoding.EncodeToString(pictures.PNG(8001, 1, 0))
	listener := httptest.NewServer(scripted.New(scripted.Steps(scripted.Say("Seen."))))
	defer listener.Close()
	for request, want := range map[string]string{
		chat("", "user", dataURL):                                    "Seen.",
		chat(call, "tool", dataURL):                                  "only allowed for messages with role 'user'",
		chat("", "user", dataURL[:len(dataURL)-24]):                  "Could not process image",
		chat("", "user", strings.Replace(dataURL, "png", "jpeg", 1)): "Could not process image",
		chat("", "user", wide):                                       "8000 pixels",
		messages("", block):                                          "Seen.",
		messages("", strings.Repeat(block+",", 100)+block):           "101 \\u003e 100",
		messages(use, `{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[`+block+`]}`): "if `is_error` is true",
	} {
		_, body := post(t, listener.URL, request)
		expect.Contains(t, body, want)
	}
}

// sentBy decodes what a format sends for a task and a tool's result that each have the picture.
func sentBy(t *testing.T, open func(model.Endpoint) model.Model, into any) {
	t.Helper()
	server := scripted.New(scripted.Steps(scripted.Say("Seen.")))
	listener := httptest.NewServer(server)
	defer listener.Close()
	_, err := open(model.Endpoint{Model: "m", BaseURL: listener.URL + "/v1"}).Complete(t.Context(), model.Request{Messages: []model.Message{
		{Role: model.User, Text: "Look.", Images: []model.Image{picture}},
		{Role: model.Assistant, Calls: []model.Call{{ID: "a", Name: "f", Arguments: "{}"}}},
		{Role: model.ToolResult, CallID: "a", Text: "Here.", Images: []model.Image{picture}},
	}})
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(server.Requests()[0].Body, into))
}

func TestTheSDKFindsPicturesInChat(t *testing.T) {
	var request openai.ChatCompletionNewParams
	sentBy(t, chatformat.New, &request)
	for _, i := range []int{0, 3} {
		expect.Equal(t, "the address", request.Messages[i].OfUser.Content.OfArrayOfContentParts[0].OfImageURL.ImageURL.URL, dataURL)
	}
	expect.Equal(t, "the result", request.Messages[2].OfTool.Content.OfString.Value, "Here.")
}

func TestTheSDKFindsPicturesInMessages(t *testing.T) {
	var request anthropic.MessageNewParams
	sentBy(t, messagesformat.New, &request)
	for _, block := range []*anthropic.ImageBlockParam{request.Messages[0].OfUser.Content[0].OfImage, request.Messages[2].OfUser.Content[0].OfToolResult.Content[1].OfImage} {
		expect.Equal(t, "the type", block.Source.OfBase64.MediaType, anthropic.Base64ImageSourceMediaTypeImagePNG)
		expect.Equal(t, "the data", block.Source.OfBase64.Data, encoded)
	}
}

func TestTheSDKFindsPicturesInResponses(t *testing.T) {
	var request struct{ Input responses.ResponseInputParam }
	sentBy(t, responsesformat.New, &request)
	expect.Equal(t, "in the task", request.Input[0].OfMessage.Content.OfInputItemContentList[0].OfInputImage.ImageURL.Value, dataURL)
	expect.Equal(t, "in the result", request.Input[2].OfFunctionCallOutput.Output.OfResponseFunctionCallOutputItemArray[0].OfInputImage.ImageURL.Value, dataURL)
}
