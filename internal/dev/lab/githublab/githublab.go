// Package githublab stands in for a GitHub Enterprise Server: real git over HTTPS, and the API's calls for pull requests.
// It keeps each exchange, so that a test can hold both sides against GitHub's published description of the API.
package githublab

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Server serves the bare repositories in a folder, each at OWNER/NAME.git. Git needs no log-in there, and the API needs Token.
type Server struct {
	*httptest.Server
	Token string

	dir string

	mu        sync.Mutex
	parents   map[string]string
	pulls     []Pull
	exchanges []Exchange
}

// A Pull is a pull request from the branch Head of the repository From, into the branch Base of the repository Into.
type Pull struct {
	From, Head, Into, Base string
	Title, Body            string
	Draft                  bool
}

// An Exchange is one request to the API, with its answer.
type Exchange struct {
	// Method and Route name the operation as the description does.
	Method, Route string
	Query         url.Values
	Authorization string
	Status        int
	// Request and Response are the bodies, as JSON.
	Request, Response []byte
}

type object = map[string]any

// Start serves a folder. The caller closes the server.
func Start(dir string) (*Server, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	s := &Server{Token: rand.Text(), dir: dir, parents: map[string]string{}}
	mux := http.NewServeMux()
	mux.Handle("/", &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=anybody"},
	})
	mux.Handle("/api/", http.NotFoundHandler())
	s.route(mux, http.MethodGet, "/meta", func(*http.Request) (int, any) { return http.StatusOK, object{"installed_version": version} })
	s.route(mux, http.MethodGet, "/repos/{owner}/{repo}", s.getRepository)
	s.route(mux, http.MethodGet, "/repos/{owner}/{repo}/pulls", s.listPulls)
	s.route(mux, http.MethodPost, "/repos/{owner}/{repo}/pulls", s.createPull)
	s.route(mux, http.MethodPatch, "/repos/{owner}/{repo}/pulls/{pull_number}", s.updatePull)
	s.Server = httptest.NewTLSServer(mux)
	return s, nil
}

// CertificatePEM returns the certificate that a client must trust.
func (s *Server) CertificatePEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

// MarkFork makes one repository a fork of another. Each is named as OWNER/NAME.
func (s *Server) MarkFork(fork, parent string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parents[fork] = parent
}

// Pulls returns the pull requests, from number 1 on.
func (s *Server) Pulls() []Pull {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pulls)
}

// Exchanges returns the calls to the API so far.
func (s *Server) Exchanges() []Exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.exchanges)
}

// route serves one operation. Its handler runs with mu held.
func (s *Server) route(mux *http.ServeMux, method, route string, handle func(*http.Request) (int, any)) {
	mux.HandleFunc(method+" /api/v3"+route, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		exchange := Exchange{Method: method, Route: route, Query: r.URL.Query(), Authorization: r.Header.Get("Authorization")}
		exchange.Request, _ = io.ReadAll(r.Body) // a body that is cut short is no JSON
		r.Body = io.NopCloser(bytes.NewReader(exchange.Request))
		var answer any
		if route == "/meta" || exchange.Authorization == "Bearer "+s.Token {
			exchange.Status, answer = handle(r)
		} else {
			exchange.Status, answer = http.StatusUnauthorized, object{"message": "Bad credentials: " + exchange.Authorization}
		}
		exchange.Response, _ = json.Marshal(answer) // it has only strings, numbers and lists
		s.exchanges = append(s.exchanges, exchange)
		w.Header().Set("X-GitHub-Enterprise-Version", version)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(exchange.Status)
		_, _ = w.Write(exchange.Response) // the client may have gone
	})
}

func nameIn(r *http.Request) string { return r.PathValue("owner") + "/" + r.PathValue("repo") }

func (s *Server) folderOf(name string) string { return filepath.Join(s.dir, name+".git") }

func (s *Server) hasBranch(name, branch string) bool {
	return exec.Command("git", "--git-dir", s.folderOf(name), "show-ref", "--verify", "refs/heads/"+branch).Run() == nil
}

func repositoryJSON(name string) object { return object{"full_name": name, "default_branch": "main"} }

func (s *Server) getRepository(r *http.Request) (int, any) {
	name := nameIn(r)
	if _, err := os.Stat(s.folderOf(name)); err != nil {
		return http.StatusNotFound, object{"message": "Not Found"}
	}
	answer := repositoryJSON(name)
	if parent := s.parents[name]; parent != "" {
		answer["parent"] = repositoryJSON(parent)
	}
	return http.StatusOK, answer
}

func (s *Server) pullJSON(index int) object {
	p := s.pulls[index]
	return object{
		"number": index + 1, "html_url": fmt.Sprintf("%s/%s/pull/%d", s.URL, p.Into, index+1), "title": p.Title, "body": p.Body, "draft": p.Draft,
		"head": object{"ref": p.Head, "repo": repositoryJSON(p.From)}, "base": object{"ref": p.Base, "repo": repositoryJSON(p.Into)},
	}
}

func (s *Server) listPulls(r *http.Request) (int, any) {
	query, list := r.URL.Query(), []object{}
	if page, _ := strconv.Atoi(query.Get("page")); page > 1 {
		return http.StatusOK, list
	}
	for i, p := range s.pulls {
		owner, _, _ := strings.Cut(p.From, "/")
		if head := query.Get("head"); p.Into == nameIn(r) && (head == "" || head == owner+":"+p.Head) {
			list = append(list, s.pullJSON(i))
		}
	}
	return http.StatusOK, list
}

func invalid(message string) (int, any) {
	return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": message}}}
}

func (s *Server) createPull(r *http.Request) (int, any) {
	var fields struct {
		Pull
		HeadRepo string `json:"head_repo"`
	}
	if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
		return invalid(err.Error())
	}
	p := fields.Pull
	p.Into = nameIn(r)
	p.From = p.Into
	if owner, branch, crosses := strings.Cut(p.Head, ":"); crosses {
		p.From = cmp.Or(fields.HeadRepo, owner+"/"+r.PathValue("repo"))
		p.Head = branch
	}
	switch {
	case p.Title == "" || !s.hasBranch(p.From, p.Head) || !s.hasBranch(p.Into, p.Base):
		return invalid("the title, the head or the base is missing")
	case p.From != p.Into && s.parents[p.From] != p.Into:
		return invalid("the head is in no fork of this repository")
	case slices.ContainsFunc(s.pulls, func(open Pull) bool { return open.From == p.From && open.Head == p.Head && open.Into == p.Into }):
		return invalid("this branch has a pull request already")
	}
	s.pulls = append(s.pulls, p)
	return http.StatusCreated, s.pullJSON(len(s.pulls) - 1)
}

func (s *Server) updatePull(r *http.Request) (int, any) {
	number, _ := strconv.Atoi(r.PathValue("pull_number"))
	if number < 1 || number > len(s.pulls) {
		return invalid("there is no such pull request")
	}
	p := &s.pulls[number-1]
	fields := struct{ Title, Body *string }{&p.Title, &p.Body}
	if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
		return invalid(err.Error())
	}
	return http.StatusOK, s.pullJSON(number - 1)
}
