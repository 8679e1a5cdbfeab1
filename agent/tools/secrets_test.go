package tools_test

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/secret"
)

// jumble makes up letters and digits, so that no key stands in this source.
func jumble(seed, length int) string {
	sum := sha512.Sum512([]byte{byte(seed)})
	return strings.NewReplacer("+", "a", "/", "1").Replace(base64.StdEncoding.EncodeToString(sum[:]))[:length]
}

var (
	phrase = "correct horse battery é"
	token  = "ghp_" + jumble(0, 36)
	pem    = []string{"-----BEGIN " + "PRIVATE KEY-----", jumble(1, 64), jumble(2, 64), jumble(3, 64), jumble(4, 10) + "==", "-----END " + "PRIVATE KEY-----"}
	masker = secret.New([]secret.Value{{Name: "PHRASE", Text: phrase}}, func() []byte { return nil })
)

// vault is a sandbox whose tools know the phrase.
type vault struct {
	memory
	set     tools.Set
	matches []string
}

func newVault(file string) *vault {
	v := &vault{memory: memory{file: file}}
	v.set = tools.New(tools.Options{Sandbox: v, Toolsets: tools.Toolsets(), Secrets: masker})
	return v
}

func (v *vault) Job(context.Context, string, int, string, time.Duration) ([]tools.Process, error) {
	return []tools.Process{v.process}, nil
}

func (v *vault) Search(context.Context, tools.Search) ([]string, bool, error) {
	return v.matches, false, nil
}

// wantNoPiece fails if text has six bytes in a row of any of the secrets.
func wantNoPiece(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, value := range secrets {
		for i := range len(value) - 5 {
			if strings.Contains(text, value[i:i+6]) {
				t.Fatalf("%q of a secret is in %.300q", value[i:i+6], text[max(0, strings.Index(text, value[i:i+6])-100):])
			}
		}
	}
}

func TestNoCutLeavesAPieceOfASecret(t *testing.T) {
	t.Parallel()
	both := phrase + " " + token + " "
	for shift := 0; shift < len(both); shift += 5 {
		line := strings.Repeat("-", shift) + " " + strings.Repeat(both, 1000)
		v := newVault(line + "\n" + line + "\n")
		v.process = tools.Process{Head: []byte(strings.ReplaceAll(line, "horse", "\x1b[1mhorse\x1b[0m"))}
		for name, arguments := range map[string]args{
			"terminal":  {"command": "env"},
			"read_file": {"path": "f"},
			"patch":     {"path": "f", "old_string": "\n", "new_string": "x"},
		} {
			text := call(t, v.set, name, arguments).Text
			expect.Contains(t, text, "[redacted:PHRASE:")
			wantNoPiece(t, text, phrase, token)
		}
		v.matches = []string{"f:2:[...] " + line[shift*2+1:][:300] + " [...]"}
		text := call(t, v.set, "search_files", args{"pattern": "x"}).Text
		expect.Contains(t, text, "f:2:[...] ", "[redacted:github-token:")
		wantNoPiece(t, text, phrase, token)
	}
	cutByGuest := tools.Process{Head: []byte("a " + token[:25]), Tail: []byte(token[10:] + " z"), Omitted: 1 << 20}
	wantNoPiece(t, cutByGuest.Result().Text, token)
}

func TestNearestTextIsMaskedBeforeItIsCut(t *testing.T) {
	t.Parallel()
	words := strings.Repeat("some words ", 25)
	text := call(t, newVault(words+token+"\n").set, "patch", args{"path": "f", "old_string": words + "other", "new_string": "x"}).Text
	expect.Contains(t, text, "The nearest text", "[redacted:")
	wantNoPiece(t, text, token)
}

func TestTheMiddleOfAPrivateKey(t *testing.T) {
	t.Parallel()
	certificate := jumble(9, 64)
	v := newVault(strings.Join(pem, "\r\n") + "\n-----BEGIN CERTIFICATE-----\n" + certificate + "\n")
	for i := 1; i <= 4; i++ {
		want := strings.Split(masker.Mask(strings.Join(pem, "\n")), "\n")[i]
		expect.Contains(t, want, "[redacted:private-key:")
		expect.Contains(t, call(t, v.set, "read_file", args{"path": "f", "offset": i + 1, "limit": 1}).Text, fmt.Sprintf("%d|%s\n", i+1, want))
		v.matches = []string{fmt.Sprintf("f:%d:%s", i+1, pem[i]), "f:8:" + certificate}
		expect.Equal(t, "the search", call(t, v.set, "search_files", args{"pattern": "."}).Text, fmt.Sprintf("f:%d:%s\nf:8:%s", i+1, want, certificate))
	}
	v.file, v.matches = "", []string{"f:2:" + pem[1]}
	wantNoPiece(t, call(t, v.set, "search_files", args{"pattern": "."}).Text, pem[1])
}

func TestASecretSplitOverPolls(t *testing.T) {
	t.Parallel()
	output := "key " + token + " and " + phrase + "\n" + strings.Join(pem, "\n") + "\nend sk-"
	for at := range len(output) {
		if !strings.HasPrefix(output[at:], "\xa9") { // a letter in two halves is garbled by either poll
			v, told := newVault(""), ""
			for i, part := range []string{output[:at], "", output[at:]} {
				v.process = tools.Process{Job: 1, Running: i < 2, Head: []byte(part)}
				told += call(t, v.set, "process", args{"action": "poll", "session_id": "proc_1"}).Text
			}
			wantNoPiece(t, told, token, phrase, pem[1], pem[2], pem[3], pem[4])
			expect.Contains(t, told, "-\n[session_id proc_1: exit code 0]")
		}
	}
}

func TestEditsKeepTheRealValues(t *testing.T) {
	t.Parallel()
	text := "a = " + token + "\r\nb = " + phrase + "\r\n" + strings.Join(pem, "\r\n") + "\r\nport = 1\r\n"
	for name, encode := range encodings {
		if name == "Latin-1" { // the next test has a file that is not UTF-8
			continue
		}
		v := newVault(encode(text))
		var seen strings.Builder
		for line := range strings.Lines(call(t, v.set, "read_file", args{"path": "f"}).Text) {
			seen.WriteString(line[len("1|"):])
		}
		wantNoPiece(t, seen.String(), token, phrase, pem[1])

		patched := call(t, v.set, "patch", args{"path": "f", "old_string": seen.String(), "new_string": strings.Replace(seen.String(), "b = ", "c = ", 1)})
		wantNoPiece(t, patched.Text, token, phrase, pem[1])
		expect.Equal(t, "patched in "+name, v.file, encode(strings.Replace(text, "b = ", "c = ", 1)))
		call(t, v.set, "write_file", args{"path": "f", "content": seen.String() + "more\n"})
		expect.Equal(t, "written from "+name, v.file, encode(text+"more\r\n"))
	}
}

func TestAPatchKeepsTheRealValuesBesideBytesThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	text := "a = " + token + "\r\nb = caf\xe9\r\n" + strings.Join(pem, "\r\n") + "\r\n"
	v := newVault(text)
	shown, _, _ := strings.Cut(call(t, v.set, "read_file", args{"path": "f"}).Text, "[line 2 has a byte that is not UTF-8")
	var seen strings.Builder
	for line := range strings.Lines(shown) {
		seen.WriteString(line[len("1|"):])
	}
	wantNoPiece(t, seen.String(), token, pem[1])

	call(t, v.set, "patch", args{"path": "f", "old_string": seen.String(), "new_string": strings.Replace(seen.String(), "b = ", "c = ", 1)})
	expect.Equal(t, "the patched file", v.file, strings.Replace(text, "b = ", "c = ", 1))
}

func TestAPlaceholderGoesNowhereElse(t *testing.T) {
	t.Parallel()
	placeholder := masker.Mask(phrase)
	for _, c := range []struct {
		tool      string
		arguments args
		advice    string
	}{
		{"write_file", args{"path": "f", "content": placeholder}, "environment variable"},
		{"write_file", args{"path": "f", "content": "b = [REDACTED]"}, "not copied exactly"},
		{"patch", args{"path": "f", "old_string": masker.Mask(token), "new_string": "[REDACTED:KEY]"}, "not copied exactly"},
		{"patch", args{"path": "f", "old_string": "a = ", "new_string": placeholder}, "environment variable"},
		{"patch", args{"path": "f", "old_string": placeholder, "new_string": "b"}, "Read the file again"},
		{"terminal", args{"command": "echo " + placeholder + " > f"}, "use patch"},
		{"process", args{"action": "write", "session_id": "proc_1", "data": placeholder}, "use patch"},
	} {
		v := newVault("a = " + token)
		result := call(t, v.set, c.tool, c.arguments)
		expect.Contains(t, result.Text, c.advice)
		expect.Equal(t, c.tool+" failed and changed nothing", result.Failed && v.file == "a = "+token, true)
	}
}

func TestWhatIsReallyMeantIsWritten(t *testing.T) {
	t.Parallel()
	const lookalike = "[redacted:jwt:0123abcd]"
	v := newVault("see " + lookalike)
	call(t, v.set, "patch", args{"path": "f", "old_string": "see " + lookalike, "new_string": lookalike + " here"})
	expect.Equal(t, "patched", v.file, lookalike+" here")
	call(t, v.set, "write_file", args{"path": "f", "content": lookalike + " g " + token})
	expect.Equal(t, "a fixture", v.file, lookalike+" g "+token)
	call(t, v.set, "patch", args{"path": "f", "old_string": "g", "new_string": "G", "replace_all": true})
	expect.Equal(t, "a replacement stays out of secrets", v.file, lookalike+" G "+token)
	call(t, v.set, "patch", args{"path": "f", "old_string": token[:10], "new_string": "x"})
	expect.Equal(t, "a part of the fixture", v.file, lookalike+" G x"+token[10:])
}
