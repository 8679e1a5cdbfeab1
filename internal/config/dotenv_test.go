package config

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/config/file"
)

func TestDotenv(t *testing.T) {
	for text, want := range map[string]string{
		"K=v":                       "v",
		"  export\tK = v w  # note": "v w",
		"K=a#b=c":                   "a#b=c",
		`K="a # \"b\"\n" # note`:    "a # \"b\"\n",
		`K='${HOME}\n'`:             `${HOME}\n`,
		`K="C:\dir"`:                `C:\dir`,
		"K=\"a\nb\"\nL=c":           "a\nb",
		"A=a\nK=${A}-${K}":          "a-shell",
		"K=first\nK=last":           "last",
		"A=\"open\nK=v":             "v",
		"A=a\n\ufeffK=v":            "v",
		"K=":                        "shell",
		"K= # none yet":             "shell",
		"# K=v":                     "shell",
		"K=${UNSET}":                "",
	} {
		equal(t, text, setup{berthEnv: text, env: []string{"K=shell"}}.load(t).Getenv("K"), want)
	}
}

func TestLookupEnv(t *testing.T) {
	c := setup{berthEnv: "A=berth", hermesEnv: "A=hermes\nB=hermes", env: []string{"A=shell", "B=shell", "C="}}.load(t)
	for name, want := range map[string][]any{"A": {"berth", true}, "B": {"hermes", true}, "C": {"", true}, "D": {"", false}} {
		value, ok := c.LookupEnv(name)
		equal(t, name, []any{value, ok}, want)
	}
}

func TestAnyValueIsReadBackExactly(t *testing.T) {
	pieces := []string{"a", "é", " ", "\t", "\n", "\r", `"`, "'", `\`, "n", "$", "${A}", "#", "="}
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "value"), "")
		f := file.Text{Content: "K=old # note\nZ=z\n"}
		f.Content = file.AssignVariable(f, "K", value)
		env := &environment{vars: map[string]variable{}}
		if _, err := env.addDotenv(f); err != nil || env.vars["K"].value != value || env.vars["Z"].value != "z" {
			t.Fatalf("%q reads as %v, %v", f.Content, env.vars, err)
		}
	})
}
