package tunnel

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/berth/berth/internal/expect"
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
