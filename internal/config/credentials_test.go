package config

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestCredentialsAreKnownAsSecretsAndNeverShown(t *testing.T) {
	o := setup{env: []string{"SECOND=hidden-second"}}.options(t)
	set(t, o, "terminal.credentials", `[{host: a.test, header: X-Id, value: hidden-first}, {host: "*.b.test:80", header: Authorization, value: "Bearer ${SECOND}"}]`)
	c := load(t, o)
	equal(t, "the credentials", c.Terminal.Credentials, []Credential{{"a.test", "X-Id", "hidden-first"}, {"*.b.test:80", "Authorization", "Bearer hidden-second"}})
	expect.Contains(t, fmt.Sprint(c.Secrets()), " hidden-first}", " hidden-second}")
	expect.Lacks(t, read(t, c.Home+"/config.yaml"), "hidden")
	for _, key := range []string{"terminal.credentials", "terminal"} {
		value, err := c.Get(key)
		expect.NoError(t, err)
		expect.Contains(t, value.Text, "a.test", "(hidden)")
		expect.Lacks(t, fmt.Sprint(value), "hidden-")
	}
}

func TestMistakesInCredentialsAreNamedWithoutTheirText(t *testing.T) {
	for written, cause := range map[string]string{
		`hidden`:                      "entry 1: it has no host, header and value",
		`[{host: a.test, header: A}]`: "no text as its value",
		`[{host: a.test, header: A, valeu: hidden}]`:             "another key",
		`[{host: "https://hidden@a.test", header: A, value: b}]`: "its host",
		`[{host: a.test, header: "A: hidden", value: b}]`:        "its header",
		`[{host: a.test, header: A, value: "a\u00a0hidden"}]`:    "no-break space",
		`[{host: a.test, header: Host, value: hidden}]`:          "its header",
		`[{host: a.test, header: A, value: "hidden\nB: c"}]`:     "more than one line",
		`[{host: a.test, header: A, value: "${UNSET}"}]`:         "UNSET is not set",
	} {
		o := setup{}.options(t)
		o.Set = []string{"terminal.credentials=" + written}
		_, err := Load(o)
		expect.Contains(t, fmt.Sprint(err), cause, "hint: ")
		expect.Lacks(t, fmt.Sprint(err), "hidden")
	}
}
