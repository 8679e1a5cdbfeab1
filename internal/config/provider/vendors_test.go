package provider

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

var update = flag.Bool("update", false, "rewrite the manual's table of providers")

func TestIsLocal(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost:1": true, "[::1]:1": true, "192.168.1.2": true, "100.100.1.1": true, "gpu": true, "host.docker.internal": true,
		"8.8.8.8": false, "[2001:db8::1]": false, "localhost.example.com": false,
	} {
		expect.Equal(t, host, isLocal("http://"+host+"/v1"), want)
	}
}

// An update of the catalogue may take away what an entry relies on, or bring a name or a variable that is not provided for.
func TestEveryVendorIsWhole(t *testing.T) {
	for _, v := range vendors() {
		for _, name := range append([]string{v.name}, v.aliases...) {
			expect.Equal(t, "the vendor called "+name, vendorNamed(name).name, v.name)
			expect.Equal(t, "a log-in called "+name, logins[name], "")
		}
		if !v.selfHosted && (len(v.keyVariables) == 0 || !v.perAccount && !strings.HasPrefix(v.baseURL, "https://")) {
			t.Errorf("%s has the address %q and the variables %q", v.name, v.baseURL, v.keyVariables)
		}
		if v.listings != nil && len(v.models) == 0 {
			t.Errorf("the catalogue has no models under %q", v.listings)
		}
		for _, name := range v.keyVariables {
			expect.Equal(t, name+" is masked", new(Resolver).IsKeyVariable(name), true)
		}
	}
	for login, keyed := range logins {
		expect.Equal(t, "the stand-in for "+login+" is known", slices.Contains(Names(), keyed), true)
	}
}

func TestManualListsTheVendors(t *testing.T) {
	const page, marker = "../../../docs/reference/providers.md", "<!-- The rest is generated: go test ./internal/config/provider -run Manual -update -->\n"
	text, err := os.ReadFile(page)
	expect.NoError(t, err)
	prose, _, _ := strings.Cut(string(text), marker)
	want := prose + marker + "\n| Names | Address | Key variables | Address variables | Models listed |\n|---|---|---|---|---|\n"
	code := func(words ...string) string {
		return strings.ReplaceAll("`"+strings.Join(words, "`, `")+"`", "``", "")
	}
	for _, v := range vendors() {
		names := append([]string{v.name}, v.aliases...)
		want += fmt.Sprintf("| %s | %s | %s | %s | %d |\n", code(names...), code(v.baseURL), code(v.keyVariables...), code(v.urlVariables...), len(v.models))
	}
	if *update {
		expect.NoError(t, os.WriteFile(page, []byte(want), 0o644))
	} else if string(text) != want {
		t.Error("docs/reference/providers.md is stale; run this test with -update")
	}
}
