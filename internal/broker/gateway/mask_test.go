package gateway_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/internal/broker/gateway"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/secret"
)

// password has all that JSON may escape.
const password = `pä"ss\w/rd<😀>42`

// githubToken is put together, so that no scanner takes this source for a leak.
var githubToken = "ghp" + "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func randomBase64(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

// maskingRig returns a function that gives a body as the provider gets it.
func maskingRig(t *testing.T) (*rig, func(body string) string) {
	provider := new(recorder)
	r := newRig(t, messages, provider)
	r.mask.Add([]secret.Value{{Name: "DB", Text: password}})
	return r, func(body string) string {
		answer := r.post(body)
		expect.Equal(t, answer.body, answer.status, http.StatusOK)
		_, got := provider.take()
		return got
	}
}

func TestOnlyTheBytesOfASecretChange(t *testing.T) {
	t.Parallel()
	r, send := maskingRig(t)
	for _, template := range []string{
		withFields(`"system" : "\u00e9\ud83d\ude00\ud83d\n\/ SECRET\t\"SECRET\" é"`),
		withFields(`"stop":["SECRET"],"metadata":{"user_id":"SECRET"}`),
		withTool(`{"name":"f","description":"SECRET","input_schema":{"SECRET":{"default":"SECRET"}}}`),
		withPart(`{"type":"tool_use","input":{"signature":"SECRET","type":"thinking","data":"SECRET","a":1,"a":"SECRET"}}`),
		withPart(`{"type":"thinking","thinking":"SECRET","signature":""}`),
		withPart(`{"type":"document","source":{"type":"text","data":"SECRET"}}`),
		withItem(`{"type":"reasoning","summary":[{"type":"summary_text","text":"SECRET"}]}`),
		withItem(`{"role":"assistant","reasoning_details":[{"type":"reasoning.text","text":"SECRET"}]}`),
	} {
		for written, meant := range map[string]string{
			githubToken: githubToken, `\u0067` + githubToken[1:]: githubToken,
			`pä\"ss\\w/rd<😀>42`: password, `p\u00E4\u0022ss\\w\/rd\u003c\ud83d\ude00>4\u0032`: password,
		} {
			for range 2 { // the second time from memory
				expect.Equal(t, "the body", send(strings.ReplaceAll(template, "SECRET", written)), strings.ReplaceAll(template, "SECRET", r.mask.Mask(meant)))
			}
		}
	}
}

func TestJSONWithinAStringIsMaskedAsWhatItMeans(t *testing.T) {
	t.Parallel()
	r, send := maskingRig(t)
	file := "a\n" + githubToken + "\n" + password + "\n"
	inner := `{"text":` + quote(file) + `}`
	got := send(withItem(`{"type":"function_call","arguments":` + quote(inner) + `}`))
	expect.Equal(t, "the arguments", gjson.Get(gjson.Get(got, "input.0.arguments").Str, "text").Str, r.mask.Mask(file))

	got = send(withItem(`{"type":"function_call_output","output":` + quote(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(inner)) + `}`))
	shown := gjson.Get(gjson.Get(got, "input.0.output").Str, "text").Str
	expect.Lacks(t, shown, githubToken, "rd<")
	expect.Equal(t, "the file that the model would write", r.mask.Scan(file).RestoreOwn(shown), file)
}

func TestAFileWithLineNumbersGetsTheFilesOwnPlaceholders(t *testing.T) {
	t.Parallel()
	r, send := maskingRig(t)
	data := randomBase64(150)
	lines := []string{"-----BEGIN PRIVATE" + " KEY-----", data[:64], data[64:128], data[128:192], data[192:], "-----END PRIVATE" + " KEY-----", password, githubToken}
	masked := strings.Split(r.mask.Mask(strings.Join(lines, "\n")), "\n")
	expect.Equal(t, "placeholders", strings.Count(fmt.Sprint(masked), secret.Opening), 6)
	for _, style := range []string{"%d\t%s\n", "%6d\t%s\n", "%6d→%s\n", "%d: %s\n", "%05d| %s\n", "key.pem:%d:%s\n"} {
		var shown, want string
		for i := range lines {
			shown += fmt.Sprintf(style, i+1, lines[i])
			want += fmt.Sprintf(style, i+1, masked[i])
		}
		got := send(withPart(`{"type":"tool_result","content":` + quote(shown) + `}`))
		expect.Equal(t, style, gjson.Get(got, "messages.0.content.0.content").Str, want)
	}
}

func TestSignedReasoningAndPicturesAreLeftAlone(t *testing.T) {
	t.Parallel()
	r, send := maskingRig(t)
	picture := randomBase64(300_000)
	r.mask.Add([]secret.Value{{Name: "CHANCE", Text: picture[100:130]}})
	for _, body := range []string{
		withPart(`{"type":"thinking","thinking":"SECRET","signature":"SECRET"},{"type":"redacted_thinking","data":"SECRET"}`),
		withItem(`{"type":"reasoning","summary":[{"type":"summary_text","text":"SECRET"}],"encrypted_content":"SECRET"}`),
		withItem(`{"type":"compaction","encrypted_content":"SECRET"}`),
		withItem(`{"role":"assistant","reasoning_details":[{"text":"SECRET","signature":"s"},{"data":"SECRET"}],"extra_content":{"google":"SECRET"}}`),
		withPart(`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + picture + `"}}`),
		withPart(`{"type":"input_image","image_url":"data:image/png;base64,` + picture + `"}`),
	} {
		body = strings.ReplaceAll(body, "SECRET", githubToken)
		expect.Equal(t, body[:80]+" is unchanged", send(body) == body, true)
		expect.Equal(t, "its tokens are few", (<-r.endings).request.Tokens < 2000, true)
	}
}

func TestAValueThatIsLearntLaterIsMaskedInTheHistory(t *testing.T) {
	t.Parallel()
	r, send := maskingRig(t)
	body := withFields(`"system":"the word is open-sesame-77"`)
	expect.Equal(t, "the first request", send(body), body)
	r.mask.Add([]secret.Value{{Name: "WORD", Text: "open-sesame-77"}})
	expect.Contains(t, send(body), "the word is [redacted:WORD:")
}

// BenchmarkStep sends a history of 2 MB with one new result, past the gateway and through it. The difference is the gateway's share.
func BenchmarkStep(b *testing.B) {
	var history strings.Builder
	for step := 0; history.Len() < 2<<20; step++ {
		var file strings.Builder
		for line := range 70 {
			fmt.Fprintf(&file, "%d\t\tif err := step%d(ctx, \"name\", values[%d]); err != nil {\n", line, step, line)
		}
		if step%20 == 0 {
			file.WriteString(githubToken)
		}
		fmt.Fprintf(&history, `{"role":"assistant","content":[{"type":"tool_use","id":"call_%d","name":"Read","input":{"file_path":"%[1]d.go"}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_%[1]d","content":%s}]},`, step, quote(file.String()))
	}
	provider := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"content":[]}`)
	})
	for _, name := range []string{"direct", "gateway", "first"} {
		b.Run(name, func(b *testing.B) {
			var direct string
			r := newRig(b, messages, provider, func(o *gateway.Options) {
				o.Done = nil
				direct = strings.TrimSuffix(o.Endpoint.BaseURL, "/v1")
			})
			if name == "direct" {
				r.origin = direct
			}
			for step := 0; b.Loop(); step++ {
				b.StopTimer()
				body := fmt.Sprintf(`{"model":"m","messages":[%s{"role":"user","content":"step %d"}]}`, history.String(), step)
				if name == "first" { // a new value makes the gateway forget
					r.mask.Add([]secret.Value{{Name: "KEY", Text: fmt.Sprint("a-value-that-is-long-enough-", step)}})
				}
				b.StartTimer()
				expect.Equal(b, "the status", r.post(body).status, http.StatusOK)
			}
		})
	}
}
