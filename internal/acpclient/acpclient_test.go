package acpclient

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// connect returns a client whose agent reads one request and then writes the lines. The scanner has what the client sends after that request.
func connect(t *testing.T, observe func(Update) error, lines ...string) (*Client, *bufio.Scanner) {
	t.Helper()
	in, toAgent := io.Pipe()
	fromAgent, out := io.Pipe()
	t.Cleanup(func() { expect.NoError(t, errors.Join(in.Close(), out.Close())) })
	sent := bufio.NewScanner(in)
	go func() {
		sent.Scan()
		_, _ = io.WriteString(out, strings.Join(lines, "\n")+"\n") // the client may have hung up
	}()
	return New(fromAgent, toAgent, observe), sent
}

func TestAnAgentIsGrantedPermissionAndServedNothing(t *testing.T) {
	client, sent := connect(t, nil,
		`{"id":"a","method":"session/request_permission","params":{"options":[{"kind":"reject_once","optionId":"no"},{"kind":"allow_once","optionId":"once"},{"kind":"allow_always","optionId":"always"}]}}`,
		`{"id":"b","method":"session/request_permission","params":{"options":[{"kind":"reject_once","optionId":"no"}]}}`,
		`{"id":"c","method":"fs/write_text_file","params":{"path":"/a","content":""}}`,
		`{"id":1,"result":{"protocolVersion":1}}`)
	_, err := client.Initialize(t.Context())
	expect.NoError(t, err)
	for _, want := range []string{`"a","result":{"outcome":{"optionId":"once"`, `"b","result":{"outcome":{"outcome":"cancelled"}`, `"c","error":{"code":-32601`} {
		sent.Scan()
		expect.Contains(t, sent.Text(), want)
	}
}

func TestAnAgentOfAnotherVersionIsRefused(t *testing.T) {
	client, _ := connect(t, nil, `{"id":1,"result":{"protocolVersion":2}}`)
	_, err := client.Initialize(t.Context())
	expect.Contains(t, fmt.Sprint(err), `version "2"`)
}

func TestUpdatesComeBeforeTheAnswerThatFollowsThem(t *testing.T) {
	var text string
	observe := func(update Update) error {
		text += update.Text
		return nil
	}
	const chunk = `{"method":"session/update","params":{"update":{"sessionUpdate":%q,"content":{"text":%q}}}}` + "\r"
	client, _ := connect(t, observe, fmt.Sprintf(chunk, "agent_message_chunk", "one "), "", fmt.Sprintf(chunk, "agent_thought_chunk", "hm "),
		fmt.Sprintf(chunk, "agent_message_chunk", "two "), `{"id":1,"result":{"stopReason":"end_turn"}}`)
	reason, err := Session{"only", client}.Prompt(t.Context(), nil)
	expect.NoError(t, err)
	expect.Equal(t, "the words and the end", text+string(reason), "one two end_turn")
}

func TestACallIsReadInEachAgentsShape(t *testing.T) {
	for fields, want := range map[string]Call{
		`"rawInput":{},"locations":[{"path":"a"}]`:                                          {Path: "a"},
		`"rawInput":{"n":1},"content":[{"type":"diff","path":"b"}]`:                         {Path: "b", Input: `{"n":1}`, Output: "changed b"},
		`"rawOutput":{"output":"raw"},"content":[{"content":{"text":"dressed"}}]`:           {Output: "raw"},
		`"_meta":{"terminal_output_delta":{"data":"more"},"terminal_exit":{"exit_code":2}}`: {MoreOutput: "more\n[exit code 2]"},
	} {
		expect.Equal(t, fields, *parseUpdate([]byte(`{"update":{"sessionUpdate":"tool_call_update",` + fields + `}}`)).Call, want)
	}
}
