package web

import (
	"net/url"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestOnlyTheExactAddressIsGiven(t *testing.T) {
	given := Given(filepath.Join(t.TempDir(), "given"))
	expect.NoError(t, given.AddFrom("Read https://a.invalid/x?q=1#top, (https://b.invalid/Go_(game)). See [the docs](https://c.invalid/é),\n"+
		"<http://d.invalid:8080>, `e.invalid/guide` and 'https://f.invalid/1,https://f.invalid/2'."))
	for address, want := range map[string]bool{
		"https://a.invalid/x?q=1": true, "https://A.invalid:443/x?q=1#other": true, "https://b.invalid/Go_(game)": true, "https://c.invalid/%C3%A9": true,
		"http://d.invalid:8080/": true, "https://e.invalid/guide": true, "http://e.invalid/guide": true, "https://f.invalid/1": true, "https://f.invalid/2": true,

		"https://a.invalid/": false, "https://a.invalid/x": false, "https://a.invalid/x?q=1&text": false, "https://a.invalid/X?q=1": false,
		"https://a.invalid/text/../x?q=1": false, "https://a.invalid/%78?q=1": false, "https://text.a.invalid/x?q=1": false,
		"https://a.invalid:444/x?q=1": false, "http://d.invalid/": false, "https://e.invalid/guide/text": false,
	} {
		u, err := url.Parse(address)
		expect.NoError(t, err)
		expect.Equal(t, address, given.Has(u), want)
	}
}
