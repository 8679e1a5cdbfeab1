// Package forge opens and updates pull requests on GitHub and Gitea, whose APIs agree on nearly all that this takes.
// It finds the forge from a git remote, and the token where the user keeps it. A token goes only to the forge that it is kept for.
package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
)

// Kind names a forge's software.
type Kind string

// The kinds of forge. Forgejo counts as Gitea.
const (
	GitHub Kind = "GitHub"
	Gitea  Kind = "Gitea"
)

const (
	gitHubCom = "https://github.com"

	probeLimit   = 10 * time.Second
	requestLimit = time.Minute
	largestReply = 32 << 20
)

// ErrOther is wrapped by the error of [Find] for a remote that is on neither GitHub nor Gitea.
var ErrOther = errors.New("is not on GitHub or Gitea")

// Options say where the user's tokens are.
type Options struct {
	Getenv func(string) string
	// Git asks the user's credential helpers. It must not prompt.
	Git git.Runner

	// transport is for tests.
	transport http.RoundTripper
}

// A Forge is one server, with the user's log-in there.
type Forge struct {
	Kind Kind

	// root is the address of the forge's front page, without a final slash.
	root   string
	login  login
	logins []login
	client *http.Client
}

// Find returns the forge that a remote's URL is on.
func Find(ctx context.Context, remote string, options Options) (*Forge, error) {
	a, ok := parseAddress(remote)
	if !ok {
		return nil, ErrOther
	}
	f := &Forge{logins: knownLogins(options.Getenv), client: &http.Client{Transport: options.transport, Timeout: requestLimit, CheckRedirect: stayOnHost}}
	f.root = a.root(ctx, f.logins)
	f.useKnownLogin(ctx)
	if f.Kind == "" {
		switch err := f.probe(ctx); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil && a.sshHost != "": // a plain SSH server has no web server beside it
			return nil, fmt.Errorf("%w, as far as Berth can tell (%w)", ErrOther, err)
		case err != nil:
			return nil, hint.Errorf("cannot reach %s: %w", f.root, err).Hint("for a private certificate authority, set SSL_CERT_FILE; `berth push` needs only git")
		case f.Kind == "":
			return nil, ErrOther
		}
	}
	if f.login.secret == "" {
		f.login = gitLogin(ctx, options.Git, f.root, a)
	}
	if f.login.secret == "" {
		return nil, hint.Errorf("there is no token for %s, so nothing was pushed", f.root).Hint("%s", f.howToLogIn())
	}
	return f, nil
}

// useKnownLogin takes the first token that is kept for the forge, and notes the forge's kind if that is known without asking.
func (f *Forge) useKnownLogin(ctx context.Context) {
	if f.root == gitHubCom || isEnterpriseCloud(f.root) {
		f.Kind = GitHub
	}
	for _, l := range f.logins {
		if l.root != f.root {
			continue
		}
		f.Kind = cmp.Or(f.Kind, l.kind)
		if f.login.secret == "" {
			f.login = l
		}
	}
	if f.login.secret != "" || f.Kind == Gitea {
		return
	}
	if f.login = ghLogin(ctx, f.root); f.login.secret != "" {
		f.Kind = GitHub
	}
}

func isEnterpriseCloud(root string) bool {
	return strings.HasPrefix(root, "https://") && strings.HasSuffix(hostOf(root), ".ghe.com")
}

func (f *Forge) howToLogIn() string {
	switch {
	case f.Kind == Gitea:
		return "run `tea login add`, or set GITEA_TOKEN with GITEA_INSTANCE_URL=" + f.root
	case f.root == gitHubCom:
		return "run `gh auth login`, or set GH_TOKEN"
	}
	_, host, _ := strings.Cut(f.root, "://")
	return fmt.Sprintf("run `gh auth login --hostname %s`, or set GH_ENTERPRISE_TOKEN with GH_HOST=%[1]s", host)
}

// Secret returns the token that the forge is called with, so that it can be masked.
func (f *Forge) Secret() string { return f.login.secret }

// Locate returns the repository that a remote's URL names, if that is on this forge.
func (f *Forge) Locate(ctx context.Context, remote string) (Repository, bool) {
	a, ok := parseAddress(remote)
	return a.Repository, ok && a.root(ctx, f.logins) == f.root
}

// probe asks the server what it is, without a token. It leaves the kind empty for any other server.
func (f *Forge) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	answer, err := f.send(ctx, http.MethodGet, f.root+"/api/v1/version", nil, login{})
	if err != nil {
		return err
	}
	var gitea struct{ Version, Message string }
	_ = json.Unmarshal(answer.body, &gitea) // another server may answer anything
	if answer.status == http.StatusOK && gitea.Version != "" || strings.HasPrefix(gitea.Message, "Only signed in user") {
		f.Kind = Gitea
		return nil
	}
	answer, err = f.send(ctx, http.MethodGet, f.root+"/api/v3/meta", nil, login{})
	if answer.header.Get("X-GitHub-Enterprise-Version") != "" {
		f.Kind = GitHub
	}
	return err
}

// api returns the address that the API's paths follow.
func (f *Forge) api() string {
	switch {
	case f.Kind == Gitea:
		return f.root + "/api/v1"
	case f.root == gitHubCom || isEnterpriseCloud(f.root):
		return "https://api." + hostOf(f.root)
	}
	return f.root + "/api/v3"
}

// stayOnHost follows a redirect only within one server, as for a repository that has been renamed.
func stayOnHost(next *http.Request, earlier []*http.Request) error {
	const most = 5
	if first := earlier[0]; next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method || len(earlier) > most {
		return http.ErrUseLastResponse
	}
	return nil
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func (f *Forge) send(ctx context.Context, method, url string, body []byte, as login) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "berth")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if as.user != "" && f.Kind == Gitea { // which takes a password or a token in this way
		request.SetBasicAuth(as.user, as.secret)
	} else if as.secret != "" {
		request.Header.Set("Authorization", "Bearer "+as.secret)
	}
	response, err := f.client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, largestReply))
	return reply{response.StatusCode, response.Header, text}, err
}

// call makes one request to the API, and reads the answer into result. The fields may be nil.
func (f *Forge) call(ctx context.Context, method, path string, fields map[string]any, result any) (err error) {
	var body []byte
	if fields != nil {
		if body, err = json.Marshal(fields); err != nil {
			return err
		}
	}
	answer, err := f.send(ctx, method, f.api()+path, body, f.login)
	switch {
	case err != nil:
		return fmt.Errorf("cannot reach %s: %w", f.root, err)
	case answer.status >= http.StatusMultipleChoices:
		return f.refusal(answer)
	case json.Unmarshal(answer.body, result) != nil:
		return fmt.Errorf("the answer of %s is not one of %s's API", f.root, f.Kind)
	}
	return nil
}

// refusal words an answer that reports a failure.
func (f *Forge) refusal(answer reply) error {
	var said struct {
		Message string
		Errors  []struct{ Message, Field, Code string }
	}
	_ = json.Unmarshal(answer.body, &said) // the status is worth having without the words
	text := cmp.Or(said.Message, http.StatusText(answer.status))
	for _, detail := range said.Errors {
		if words := cmp.Or(detail.Message, strings.TrimSpace(detail.Field+" "+detail.Code)); words != "" {
			text += "; " + words
		}
	}
	cause := fmt.Errorf("%s has answered %d: %.500s", f.root, answer.status, strings.ReplaceAll(text, f.login.secret, "[token]"))
	switch answer.status {
	case http.StatusUnauthorized:
		return hint.For(cause).Hint("it refuses the token from %s; %s", f.login.source, f.howToLogIn())
	case http.StatusForbidden, http.StatusNotFound:
		return hint.For(cause).Hint("the token from %s must be allowed to read the repository and to write pull requests", f.login.source)
	}
	return cause
}
