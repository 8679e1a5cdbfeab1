package secret_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/secret"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line may choose another

func TestKnownValuesInAnySpelling(t *testing.T) {
	t.Parallel()
	for _, value := range []string{"hunter2!", `a "pass" <é>/\ & 100% 😀`, newFaker(3).text(base64s, 100)} {
		m := newMasker(value)
		quoted, _ := json.Marshal(value)
		twice, _ := json.Marshal(string(quoted))
		for _, spelling := range []string{
			value, string(quoted[1 : len(quoted)-1]), string(twice[3 : len(twice)-3]), url.QueryEscape(value), url.PathEscape(value),
			value[:3] + "\x1b[01;31m\x1b[K" + value[3:5] + "\x1b[m" + value[5:], fmt.Sprintf("%x", value), strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), "😀", `\ud83d\ude00`),
		} {
			masked := m.Mask("x" + spelling + "y")
			expect.Equal(t, spelling, masked, "x"+secret.Placeholder(masked)+"y")
			expect.Contains(t, masked, "[redacted:MY_TOKEN:")
		}
		for _, user := range []string{"", "a:", "ab:", "abc:"} {
			for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
				var wrapped []string
				for line := range slices.Chunk([]byte(encoding.EncodeToString([]byte(user+value+"\n"))), 64) {
					wrapped = append(wrapped, string(line))
				}
				text := strings.Join(wrapped, "\n")
				left := len(text)
				for _, match := range m.Scan(text).Matches {
					left -= match.End - match.Start
				}
				expect.Equal(t, "only the neighbours are left of "+text, left <= 13, true)
			}
		}
	}
}

func TestPiecesOfAKnownValue(t *testing.T) {
	t.Parallel()
	value := newFaker(4).text(letters, 60)
	m := newMasker(value)
	for from := range len(value) - 20 {
		masked := m.Mask(strings.Repeat(" ", from) + value[from:from+20])
		expect.Equal(t, "a piece", strings.TrimSpace(masked), secret.Placeholder(masked))
	}
}

func TestPlaceholdersDependOnTheSecretAndTheSalt(t *testing.T) {
	t.Parallel()
	m := newMasker("first-secret", "other-secret")
	salted := secret.New([]secret.Value{{Name: "MY_TOKEN", Text: "first-secret"}}, func() []byte { return []byte("other") })
	expect.Equal(t, "in another process", newMasker("first-secret").Mask("first-secret"), m.Mask("first-secret"))
	expect.Lacks(t, m.Mask("other-secret")+salted.Mask("first-secret"), m.Mask("first-secret"))
}

func TestMaskingCanBeRepeatedAndUndone(t *testing.T) {
	t.Parallel()
	f := newFaker(5)
	known := []string{"hunter2!", "redacted", f.text(letters, 32), "two lines\nof secret"}
	pieces := slices.Concat(known, f.pem(private), []string{"\n", "\r\n", " ", "x", "%", `\`, "\x1b[0m", "://a:", "@", "[", "]", ":", "[redacted:jwt:00000000]"})
	for _, key := range f.keys() {
		pieces = append(pieces, key.before+key.key)
	}
	m := newMasker(known...)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), "")
		masked := m.Mask(text)
		if again := m.Mask(masked); again != masked {
			t.Fatalf("%q became %q", masked, again)
		}
		if restored, err := m.Scan(text).Restore(masked); restored != text || err != nil {
			t.Fatalf("%q came back as %q, %v", text, restored, err)
		}
		if strings.Contains(masked, known[0]) || strings.Contains(masked, known[2]) || strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Fatalf("%q is masked as %q", text, masked)
		}
	})
}

func FuzzMask(f *testing.F) {
	fakes := newFaker(6)
	for _, key := range fakes.keys() {
		f.Add(key.before + key.key)
	}
	f.Add(strings.Join(fakes.pem(private), `\n`) + " a://b:hunter%32!@c")
	m := newMasker("hunter2!", fakes.text(letters, 20))
	f.Fuzz(func(t *testing.T, text string) {
		masked := m.Mask(text)
		expect.Equal(t, "masked again", m.Mask(masked), masked)
		expect.Equal(t, "settled within the text", m.Settled(text) <= len(text), true)
	})
}

func TestRestoreRefuses(t *testing.T) {
	t.Parallel()
	m := newMasker("first-secret", "other-secret")
	first := m.Mask("first-secret")
	for _, c := range []struct{ file, edit, cause string }{
		{"other-secret", first, "this file does not hold"},
		{"first-secret " + first, first, "two different things"},
		{"first-secret", "[redacted:MY_TOKEN]", "not complete"},
		{"first-secret", first[:len(first)-3] + "]", "not complete"},
	} {
		_, err := m.Scan(c.file).Restore(c.edit)
		expect.Contains(t, fmt.Sprint(err), c.cause)
	}
}

func TestSettledHoldsBackOnlyWhatMayBeginASecret(t *testing.T) {
	t.Parallel()
	m := newMasker("correct horse battery")
	for text, want := range map[string]string{
		"Password: ": "Password: ", "working...": "working...", "ghp_a\n": "ghp_a\n", "token=ghp_a1": "token=", "it is correct ho": "it is ",
		"on http://localhost:3000": "on http://localhost:3000", "redis://app:hun": "redis",
	} {
		expect.Equal(t, text, text[:m.Settled(text)], want)
	}
}

// BenchmarkMask masks one tool result of the largest size, with 20 known values.
func BenchmarkMask(b *testing.B) {
	f := newFaker(7)
	var known []string
	for range 20 {
		known = append(known, f.text(letters, 48))
	}
	source, err := os.ReadFile("known.go")
	expect.NoError(b, err)
	for _, c := range []struct{ name, piece string }{
		{"log", "ok  \texample.com/some/package\t0.447s\n--- PASS: TestSomething (0.00s)\n"},
		{"source", string(source)},
		{"lockfile", `"integrity": "sha512-` + f.text(base64s, 50_000)},
		{"secrets", strings.Repeat("some text ", 50) + known[0] + " ghp_" + f.text(letters, 36) + "\n"},
	} {
		text, m := strings.Repeat(c.piece, 50_000/len(c.piece)+1)[:50_000], newMasker(known...)
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				m.Mask(text)
			}
		})
	}
	b.Run("new", func(b *testing.B) {
		for b.Loop() {
			newMasker(known...)
		}
	})
}

func TestValuesCanBeAddedLater(t *testing.T) {
	m := secret.New([]secret.Value{{Name: "FIRST", Text: "f1rst-s3cret"}}, func() []byte { return nil })
	var more []secret.Value
	for i := range 1000 {
		more = append(more, secret.Value{Name: "LATER", Text: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))})
	}
	m.Add(append(more, secret.Value{Name: "AGAIN", Text: "f1rst-s3cret"}))
	for _, value := range append(more, secret.Value{Name: "FIRST", Text: "f1rst-s3cret"}) {
		if masked := m.Mask("is " + value.Text); !strings.HasPrefix(masked, "is [redacted:"+value.Name+":") || m.Mask(masked) != masked {
			t.Fatalf("%s is masked as %s", value.Text, masked)
		}
	}
}
