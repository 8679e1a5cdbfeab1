package secret_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/secret"
)

func TestFormatsAreMaskedWhereverTheyStand(t *testing.T) {
	t.Parallel()
	m := newMasker()
	for seed := range uint64(50) {
		for _, f := range newFaker(seed).keys() {
			placeholder := secret.Placeholder(m.Mask(f.before + f.key))
			expect.Contains(t, placeholder, "[redacted:"+f.kind+":")
			for _, place := range []string{"%s", "KEY=%s\n", `{"k":"%s"}`, "see (%s).", `"a\n%s\n"`, "?k%%3D%s&b", "\x1b[1;31m%s\x1b[0m", "\x00%s\xff"} {
				expect.Equal(t, f.kind, m.Mask(fmt.Sprintf(place, f.before+f.key)), fmt.Sprintf(place, f.before+placeholder))
			}
		}
	}
}

func TestKeysThatTouchOtherText(t *testing.T) {
	t.Parallel()
	f, m := newFaker(8), newMasker()
	for _, key := range []string{"AKIA7" + f.text(capital, 15), "ghp_" + f.text(letters, 36), "sk-" + f.text(letters, 48), "sk-ant-" + f.text(urlSafe, 90)} {
		expect.Equal(t, "masked", m.Mask("padding"+key), "padding"+m.Mask(key))
		expect.Lacks(t, m.Mask(key), key)
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFaker(1)
	ordinary := []string{
		"pip install sk-learn; class='sk-spinner-double-bounce-animation'", "task-" + f.text(hex, 32), "disk-" + f.text(hex, 40),
		"sk-ecdsa-sha2-nistp256-cert-v01@openssh.com", "sk-ant-your-api-key-goes-right-here", "ghp_" + strings.Repeat("x", 36), "xoxb-your-bot-token-goes-here",
		"npm_config_registry npm_package_devDependencies_typescript hf_hub_download", "ASIAPACIFICREGIONOFTHEWORLD",
		"Authorization: Bearer ${ACCESS_TOKEN_FOR_THE_SERVICE}", `"Bearer "+x509ExchangeSyntheticToken`, "Bearer authenticationTokenFromHeader",
		"secret_access_key = os.environ['AWS_SECRET_ACCESS_KEY']",
		"postgres://user:password@db/x postgres://app:${DB_PASSWORD}@db redis://%s:%s@%s amqp://guest:guest@mq https://me:YOUR_TOKEN@host/",
		"http://localhost:8080/@scope/name ssh://git@host:22/x http://[::1]:80/?to=a@b.c",
		"golang.org/x/sys v0.1.0 h1:" + f.text(base64s, 43) + "=", "commit " + f.text(hex, 40), "eyJ" + f.text(letters, 200),
		"if strings.HasPrefix(s, \"-----BEGIN " + private + "-----\") {\n\treturn x509.ParsePKCS8PrivateKey\n}\nend := \"-----END " + private + "-----\"",
		strings.Join(f.pem("CERTIFICATE"), "\n"), strings.Join(f.pem("PUBLIC KEY"), "\n"),
	}
	for range 5000 {
		ordinary = append(ordinary, `"integrity": "sha512-`+f.text(base64s, 86)+`==",`)
	}
	m := newMasker("correct horse battery staple", "sk-test-0123456789abcdef-"+f.text(letters, 20))
	for _, text := range append(ordinary, "the correct horse battery", `const digits = "0123456789abcdef"`, f.text(base64s, 1<<20)) {
		expect.Equal(t, "masked", m.Mask(text), text)
	}
}

func TestPasswordsInAddresses(t *testing.T) {
	t.Parallel()
	m := newMasker()
	for _, password := range []string{"hunter2", "p@ss:w0rd!", "a%2Fb%40c1"} {
		for _, place := range []string{"postgres://app:%s@db:5432/x", "'redis://:%s@cache'", `"https:\/\/me:%s@host\/x"`} {
			masked := m.Mask(fmt.Sprintf(place, password))
			expect.Equal(t, "masked", masked, fmt.Sprintf(place, secret.Placeholder(masked)))
		}
	}
}

func TestPrivateKeysKeepTheirLines(t *testing.T) {
	t.Parallel()
	m := newMasker()
	for _, label := range []string{private, "RSA " + private, "OPENSSH " + private, "PGP " + private + " BLOCK"} {
		whole := newFaker(2).pem(label)
		withHeaders := slices.Insert(slices.Clone(whole), 1, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00", "")
		for _, lines := range [][]string{whole, withHeaders, whole[:4], whole[4:]} {
			for _, layout := range []string{"%s\n", "%s\r\n", "    %s\n", "+%s\n", "12|%s\n", "a/key.pem:3:%s\n", `%s\n`, `%s\\n`, "\t\"%s\\n\" +\n"} {
				var text strings.Builder
				for _, line := range lines {
					fmt.Fprintf(&text, layout, line)
				}
				masked := m.Mask(text.String() + "the end.\n")
				for _, line := range whole[1 : len(whole)-1] {
					expect.Lacks(t, masked, line[2:12])
				}
				expect.Equal(t, "lines", strings.Count(masked, "\n"), strings.Count(text.String(), "\n")+1)
				expect.Contains(t, masked, "[redacted:private-key:", label+"-----", "the end.\n")
			}
		}
		for _, separator := range []string{" ", ""} {
			expect.Lacks(t, m.Mask(strings.Join(whole, separator)), whole[1:len(whole)-1]...)
		}
	}
}

func TestLongRunsOfAnAnchorAreReadOnce(t *testing.T) {
	t.Parallel()
	for _, piece := range []string{"sk-", "eyJ", "://", "AKIA", "Bearer ", "[redacted:", `\`, "%", "\x1b[", "-----BEGIN " + private + "-----"} {
		text := strings.Repeat(piece, 1<<20/len(piece))
		expect.Equal(t, "matches in a run of "+piece, len(newMasker().Scan(text).Matches), 0)
	}
}
