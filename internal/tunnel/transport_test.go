package tunnel

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy/network"
)

func TestATransportDialsWhatWasChecked(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for list, want := range map[string]string{
		"here.test 127.0.0.1": "404",
		"here.test":           "here.test leads to 127.0.0.1",
		"127.0.0.1":           "is not in terminal.network_allow",
	} {
		rules, err := network.Parse(strings.Fields(list))
		expect.NoError(t, err)
		tunnel, err := Open(Options{Rules: rules})
		expect.NoError(t, err)
		defer tunnel.Close()
		tunnel.lookup = new(bench).resolve // which no later lookup could repeat
		request, err := http.NewRequest(http.MethodGet, strings.Replace(server.URL, "127.0.0.1", "here.test", 1), nil)
		expect.NoError(t, err)
		transport, err := tunnel.Transport(t.Context(), request.URL)
		got := fmt.Sprint(err)
		if err == nil {
			response, err := transport.RoundTrip(request)
			expect.NoError(t, err)
			got = response.Status
			expect.NoError(t, response.Body.Close())
		}
		expect.Contains(t, got, want)
	}
}

// No request is made here: each address is only judged.
func TestNoTransportLeadsToAnUnlistedPrivateAddress(t *testing.T) {
	rules, err := network.Parse([]string{"site.test", "10.0.0.2"})
	expect.NoError(t, err)
	tunnel, err := Open(Options{Rules: rules})
	expect.NoError(t, err)
	defer tunnel.Close()
	for address, refused := range map[string]bool{
		"10.0.0.1": true, "192.168.0.1": true, "169.254.0.1": true, "100.64.0.1": true, "fd00::1": true, "::ffff:10.0.0.1": true, "10.0.0.2": false,
	} {
		tunnel.lookup = func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(address)}, nil
		}
		_, err := tunnel.Transport(t.Context(), &url.URL{Scheme: "https", Host: "site.test"})
		expect.Equal(t, address+" is refused", err != nil, refused)
	}
}
