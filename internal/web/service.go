package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// Service is a search service that is set up.
type Service struct {
	vendor
	endpoint *url.URL
	// keyName is the variable that key came from.
	key, keyName string
}

// vendor describes one kind of service.
type vendor struct {
	// name is its value of web.backend.
	name, title string
	// keys and bases name variables, of which the first that is set counts.
	keys, bases []string
	// base is empty if the user must give one.
	base, path string

	// onePage says that it takes no limit, and always sends a page of results.
	onePage bool

	request func(s *Service, query string, limit int) (*http.Request, error)
	parse   func(body []byte) ([]Hit, error)
	// cures has the hints for statuses that mean something of their own here.
	cures map[int]string
}

// vendors are in the order in which Hermes Agent prefers them.
var vendors = []vendor{tavily, searxng, brave, duckduckgo}

// Choose returns the service with that name, or without a name the first whose
// variable is set. With neither, it returns nil.
func Choose(name string, getenv func(string) string) (*Service, error) {
	for _, v := range vendors {
		needs := v.keys
		if v.base == "" {
			needs = v.bases
		}
		switch _, value := firstSet(getenv, needs); {
		case v.name == name && value == "" && needs != nil:
			return nil, hint.Errorf("%s needs %s, which is not set", v.title, needs[0]).Hint("berth config set %s VALUE", needs[0])
		case v.name == name || name == "" && value != "":
			return v.open(getenv)
		}
	}
	if name == "" {
		return nil, nil
	}
	return nil, hint.Errorf("there is no search service %.40q in Berth", name).
		Hint("set web.backend to searxng, tavily, brave or ddgs")
}

func (v vendor) open(getenv func(string) string) (*Service, error) {
	s := &Service{vendor: v}
	s.keyName, s.key = firstSet(getenv, v.keys)
	name, base := firstSet(getenv, v.bases)
	u, err := url.Parse(cmp.Or(base, v.base))
	if err != nil || !isWeb(u) {
		return nil, hint.Errorf("%s is no URL", name).Hint("write it as https://search.example.com or http://localhost:8080")
	}
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), v.path)+v.path, ""
	s.endpoint = u
	return s, nil
}

func firstSet(getenv func(string) string, names []string) (name, value string) {
	for _, name := range names {
		if value := strings.TrimSpace(getenv(name)); value != "" {
			return name, value
		}
	}
	return "", ""
}

func isWeb(u *url.URL) bool {
	return slices.Contains([]string{"http", "https"}, u.Scheme) && u.Hostname() != ""
}

// String names the service and its host.
func (s *Service) String() string { return s.title + " at " + s.endpoint.Host }

// Own reports whether the service is one that the user runs, where a search costs nothing.
func (s *Service) Own() bool { return s.base == "" }

// Variables returns the variables from which the service has its key and its address.
func (s *Service) Variables() []string { return slices.Concat(s.keys, s.bases) }

// get returns a request with these parameters beside those of the user's URL.
func (s *Service) get(parameters url.Values, header http.Header) (*http.Request, error) {
	u, query := *s.endpoint, s.endpoint.Query()
	maps.Copy(query, parameters)
	u.RawQuery = query.Encode()
	return newRequest(http.MethodGet, &u, header, "")
}

func newRequest(method string, u *url.URL, header http.Header, body string) (*http.Request, error) {
	request, err := http.NewRequest(method, u.String(), strings.NewReader(body))
	if err == nil {
		maps.Copy(request.Header, header)
	}
	return request, err
}
