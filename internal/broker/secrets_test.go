package broker

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/dev/expect"
)

func TestSecretsAreFoundInTheirUsualSpellings(t *testing.T) {
	s := NewScrubber([]string{"Bearer to/ken+0123456789==", "Basic bWU6czNjcmV0IQ==", "Basic bWU6cGFzc3dvcmQ=", "Token abc", "2", "id=c00kie; theme=dark",
		"Bearer TOKEN-12345", "production", "2022-11-28", "Basic Q29udG9zbzo=", "Basic Q29udG9zby1MaW1pdGVkOg=="}, "https://a.test/Contoso-Limited/simple")
	for _, text := range []string{
		"to/ken+0123456789==", `to\/ken+0123456789==`, `to/ken+0123456789\u003d\u003d`, "to%2Fken%2B0123456789%3D%3D",
		"bWU6czNjcmV0IQ==", "me:s3cret!", "s3cret!", "me:password", "Token abc", "c00kie", "TOKEN-12345",
	} {
		expect.Equal(t, text, s.ScrubText("<"+text+">"), "<"+strings.Repeat("*", len(text))+">")
	}
	const ordinary = "passport-password 2.0, by me, abc, is-production 2022-11-28 Contoso /Contoso-Limited/"
	expect.Equal(t, "words that a package may have", s.ScrubText(ordinary), ordinary)
}

func TestHowAStreamIsSplitMakesNoDifference(t *testing.T) {
	s := NewScrubber([]string{"abab1abab", "bab1abab2"}, "")
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "ab", "abab1", "abab", "1", "2", "abab1abab", " "})).Draw(t, "pieces")
		var readers []io.Reader
		for _, piece := range pieces {
			readers = append(readers, strings.NewReader(piece))
		}
		got, err := io.ReadAll(&scrubbedReader{secrets: s, source: io.MultiReader(readers...)})
		want := s.ScrubText(strings.Join(pieces, ""))
		if err != nil || string(got) != want || strings.Contains(want, "abab1abab") || strings.Contains(want, "bab1abab2") {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

func TestACutStreamKeepsTheStartOfASecretBack(t *testing.T) {
	cut := errors.New("cut")
	source := io.MultiReader(strings.NewReader("seen: token-012345678"), iotest.ErrReader(cut))
	got, err := io.ReadAll(&scrubbedReader{secrets: NewScrubber([]string{"token-0123456789"}, ""), source: source})
	expect.Equal(t, "what arrives", string(got), "seen: ")
	expect.Equal(t, "the error", errors.Is(err, cut), true)
}

func BenchmarkScrubber(b *testing.B) {
	s := NewScrubber([]string{"Bearer npm_0123456789abcdefghijABCDEFGHIJ012345", "Basic bWU6czNjcmV0IQ=="}, "")
	text := strings.Repeat(`{"name":"some-package","version":"1.2.3","dist":{"shasum":"6e706d5f3031a1b2c3d4e5f60718293a4b5c6d7e"}},`, 10000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = io.Copy(io.Discard, &scrubbedReader{secrets: s, source: strings.NewReader(text)})
	}
}
