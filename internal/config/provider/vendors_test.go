package provider

import (
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestIsLocal(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost:1": true, "[::1]:1": true, "192.168.1.2": true, "100.100.1.1": true, "gpu": true, "host.docker.internal": true,
		"8.8.8.8": false, "[2001:db8::1]": false, "localhost.example.com": false,
	} {
		expect.Equal(t, host, isLocal("http://"+host+"/v1"), want)
	}
}

func TestManualListsTheVendors(t *testing.T) {
	page, err := os.ReadFile("../../../docs/settings.md")
	expect.NoError(t, err)
	text := string(page)
	for _, v := range vendors {
		_, row, found := strings.Cut(text, "\n| `"+v.name+"`")
		row, _, _ = strings.Cut(row, "\n")
		for _, fact := range append([]string{v.baseURL, v.apiMode}, v.keyVariables...) {
			if !found || !strings.Contains(row, fact) {
				t.Errorf("the row for %s lacks %s", v.name, fact)
			}
		}
	}
}
