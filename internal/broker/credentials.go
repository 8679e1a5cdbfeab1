package broker

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/policy/network"
)

// A Login is the user's credential for a registry. It goes only with downloads at or below its address.
type Login struct {
	Address
	// Authorization is the value of the header of that name.
	Authorization string
	// CargoIndex says that the address is a sparse index, whose config.json names the folder of the registry's crates.
	CargoIndex bool
}

// A Header goes with every request to some hosts.
type Header struct {
	Hosts       network.Rules
	Name, Value string
}

const (
	sshPort   = 22
	httpsPort = 443
)

// covers leaves SSH alone, so that a code host can have a header and still serve git.
func (h Header) covers(target network.Target) bool {
	return target.Port != sshPort && covers(h.Hosts, target)
}

// credentialsAt returns the values of the headers that the broker may send to a server.
func (b *Broker) credentialsAt(target network.Target) (values []string) {
	for _, l := range b.logins {
		if sameServer(l.Target, target) {
			values = append(values, l.Authorization)
		}
	}
	for _, h := range b.options.Headers {
		if h.covers(target) {
			values = append(values, h.Value)
		}
	}
	return values
}

// scrubberAt returns a scrubber for the secrets that a server may repeat. A server knows only its own,
// and blanking another server's could spoil a download that holds the same text by chance.
func (b *Broker) scrubberAt(target network.Target) *Scrubber {
	values := b.credentialsAt(target)
	key := strings.Join(values, "\n")
	found, ok := b.finders.Load(key)
	if !ok {
		var addresses []string
		for _, l := range b.logins {
			addresses = append(addresses, l.url())
		}
		found, _ = b.finders.LoadOrStore(key, NewScrubber(values, strings.Join(addresses, " ")))
	}
	return found.(*Scrubber)
}

// addCredentials reports whether it has added any.
func (b *Broker) addCredentials(req request, out *http.Request) bool {
	added := http.Header{}
	if l := b.loginFor(out.Context(), req); l != nil {
		added.Set("Authorization", l.Authorization)
	}
	// Plain HTTP on the port of HTTPS reaches no server, and would show the header to the network.
	if req.address.Scheme == "https" || req.route.Target.Port != httpsPort {
		for _, h := range b.options.Headers {
			if h.covers(req.address.Target) && h.Hosts.Names(req.address.Target) { // of the loopback's names, only the one that the user has written
				added.Set(h.Name, h.Value)
			}
		}
	}
	if len(added) == 0 {
		return false
	}
	for name := range out.Header {
		if Reroutes(name) {
			delete(out.Header, name)
		}
	}
	for name, values := range added {
		out.Header[name] = values
	}
	return true
}

// Reroutes reports whether some servers take a header's word for a request's host or path.
func Reroutes(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	return slices.ContainsFunc([]string{"x-original-", "x-rewrite-", "x-forwarded-", "x-host", "x-http-host"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

// A login is a [Login] with what has been learnt of its registry.
type login struct {
	Login

	mu sync.Mutex
	// asked says that a cargo index has answered. Crates is the folder that it has named, if any.
	asked  bool
	crates *Address
}

// loginFor returns the login that goes with a request, or nil. Of several, the one with the longest path counts.
func (b *Broker) loginFor(ctx context.Context, req request) (found *login) {
	if !req.isDownload() || !req.plain {
		return nil
	}
	var folder Address
	for _, l := range b.logins {
		if l.Contains(req.address) && (found == nil || len(l.Path) > len(folder.Path)) {
			found = l
			folder = l.Address
		}
	}
	if found == nil {
		found, folder = b.loginForCrate(ctx, req.address)
	}
	if found == nil || isAccountEndpoint(req.address.Path, len(folder.Path)) {
		return nil
	}
	return found
}

// loginForCrate returns the login of the cargo index that keeps its crates at an address, and the crates' folder.
func (b *Broker) loginForCrate(ctx context.Context, address Address) (*login, Address) {
	for _, l := range b.logins {
		if !l.CargoIndex || !l.SameOrigin(address) {
			continue
		}
		if crates := l.cratesFolder(ctx, b.transport()); crates != nil && crates.Contains(address) {
			return l, *crates
		}
	}
	return nil, Address{}
}

// cratesFolder asks a cargo index where its crates are. The sandbox's cargo may know that
// from its cache, so the broker cannot wait to see the answer pass. The context has a route to the index.
func (l *login) cratesFolder(ctx context.Context, transport http.RoundTripper) *Address {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asked {
		return l.crates
	}
	const askLimit, largestConfig = 30 * time.Second, 64 << 10
	ctx, cancel := awake.WithTimeout(ctx, askLimit)
	defer cancel()
	ask, err := http.NewRequestWithContext(ctx, http.MethodGet, l.Join("config.json").url(), nil)
	if err != nil {
		return nil
	}
	ask.Header.Set("Authorization", l.Authorization)
	response, err := transport.RoundTrip(ask)
	if err != nil {
		return nil // the request itself is about to meet the same failure
	}
	defer response.Body.Close()
	l.asked = response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotFound
	var config struct{ DL string }
	if json.NewDecoder(io.LimitReader(response.Body, largestConfig)).Decode(&config) != nil {
		return nil
	}
	if fixed, _, hasMarkers := strings.Cut(config.DL, "{"); hasMarkers { // as in /dl/{crate}-{version}.crate
		config.DL = fixed[:strings.LastIndexByte(fixed, '/')+1]
	}
	if crates, ok := ParseAddress(config.DL); ok {
		l.crates = &crates
	}
	return l.crates
}
