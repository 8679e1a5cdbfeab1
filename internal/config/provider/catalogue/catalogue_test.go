package catalogue

import (
	"slices"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func modelsOf(id string) Models {
	return Providers()[slices.IndexFunc(Providers(), func(p Provider) bool { return p.ID == id })].Models
}

func TestAModelIsFoundUnderEachOfItsNames(t *testing.T) {
	for _, name := range []string{
		"claude-sonnet-4-5", "claude-sonnet-4-5-20250929", "anthropic/claude-sonnet-4.5", "Claude-Sonnet-4-5-latest",
		"us.anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic.claude-sonnet-4-5",
	} {
		m, _ := modelsOf("anthropic").Find(name)
		expect.Equal(t, name, m.Name, "claude-sonnet-4-5-20250929")
	}
	for _, name := range []string{"", "claude-sonnet-4-55", "claude-sonnet"} {
		_, found := modelsOf("anthropic").Find(name)
		expect.Equal(t, name+" is found", found, false)
	}
}

func TestAVariantHasItsModelsWindowAndNoPrice(t *testing.T) {
	m, _ := modelsOf("openrouter").Find("anthropic/claude-opus-4.6:free")
	expect.Equal(t, "the window", m.Window, 1_000_000)
	expect.Equal(t, "the price", m.Price, Price{})
}

func TestTheCachedPriceIsThatOfReading(t *testing.T) {
	for id, want := range map[[2]string]Price{
		{"anthropic", "claude-opus-4-6"}: {5, 25, 0.5},
		{"openai", "gpt-5.4"}:            {2.5, 15, 0.25},
		{"gemini", "gemini-2.5-pro"}:     {1.25, 10, 0.125},
		{"minimax", "MiniMax-M3"}:        {0.6, 2.4, 0.12},
	} {
		m, _ := modelsOf(id[0]).Find(id[1])
		expect.Equal(t, id[1], m.Price, want)
	}
}
