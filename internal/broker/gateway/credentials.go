package gateway

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/broker"
	"github.com/berth/berth/policy/secret"
)

// leastKey is the length from which a key is a credential even if the masker does not know it.
const leastKey = 12

// credentialWords are words in the name of a header or a parameter that holds a credential.
var credentialWords = strings.Fields("authorization auth key apikey token secret password cookie sig signature")

// scrubbers keep what the gateway adds to a request out of the provider's answer.
type scrubbers struct {
	// all blanks every value of the user's headers and address. A reply gets only credentials, since
	// a model may well write the title or the version that another header has.
	all, credentials *broker.Scrubber
}

func newScrubbers(e model.Endpoint, mask *secret.Masker) scrubbers {
	var all, credentials []string
	add := func(name, value string) {
		all = append(all, value)
		if hasWord(name, credentialWords) || mask.Mask(value) != value {
			credentials = append(credentials, value)
		}
	}
	all = append(all, e.APIKey)
	// A local server's key is often a dummy, such as lm-studio, which a model may well write.
	if len(e.APIKey) >= leastKey || mask.Mask(e.APIKey) != e.APIKey {
		credentials = append(credentials, e.APIKey)
	}
	for name, value := range e.Headers {
		add(name, value)
	}
	if base, err := url.Parse(e.BaseURL); err == nil {
		for name, values := range base.Query() {
			for _, value := range values {
				add(name, value)
			}
		}
		if base.User != nil {
			password, _ := base.User.Password()
			add("authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(base.User.Username()+":"+password)))
		}
	}
	return scrubbers{all: broker.NewScrubber(all, ""), credentials: broker.NewScrubber(credentials, "")}
}

func (s scrubbers) scrub(response *http.Response) error {
	if response.StatusCode < http.StatusOK {
		return errors.New("the server has switched protocols unasked")
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return s.credentials.ScrubReply(response)
	}
	return s.all.ScrubReply(response)
}
