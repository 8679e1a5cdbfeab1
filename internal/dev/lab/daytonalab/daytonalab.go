// Package daytonalab stands in for Daytona in tests. It has the calls of the
// REST API that Berth makes and the SSH gateway, with the habits that Daytona's
// source shows. Its sandboxes are containers on an engine of the lab's.
package daytonalab

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/dev/lab"
)

// Faults are ways in which the server departs from a sound Daytona with room to spare.
type Faults struct {
	// RateLimited is how many of the next calls meet a rate limit, which lasts RetryAfter seconds.
	RateLimited, RetryAfter int
	// Full says that the organization's quota is used up.
	Full bool
	// IgnoresBlock and IgnoresTTL pass over networkBlockAll and ttlMinutes.
	IgnoresBlock, IgnoresTTL bool
	// Vanishes loses each sandbox as it starts.
	Vanishes bool
	// HangUps is how many of the next logins the gateway drops.
	HangUps int
	// LosesExitCodes closes each channel before its exit code, as the real gateway may.
	LosesExitCodes bool
}

// Server is one organization's Daytona.
type Server struct {
	// URL and Key are the values for DAYTONA_API_URL and DAYTONA_API_KEY.
	URL, Key string
	// Relay is the network before the gateway.
	Relay *lab.Relay
	// Idle gets a value when the last channel to a sandbox has closed.
	Idle chan struct{}

	engine  *lab.Docker
	api     *httptest.Server
	gateway net.Listener

	mu        sync.Mutex
	faults    Faults
	hostKey   ssh.Signer
	sandboxes map[string]*Sandbox
	tokens    []string
	// busy counts the sandboxes that are starting or going, and settled tells of each that is done.
	busy    int
	settled sync.Cond
	// now moves only by Advance.
	now time.Time
}

// Start returns a server that has no sandbox yet.
func Start(engine *lab.Docker) (_ *Server, err error) {
	s := &Server{Key: "dtn_" + rand.Text(), Idle: make(chan struct{}, 1), engine: engine, sandboxes: map[string]*Sandbox{}, now: time.Now()}
	s.settled.L = &s.mu
	s.ReplaceHostKey()
	if s.gateway, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	if s.Relay, err = lab.StartRelay(s.gateway.Addr().String(), 0); err != nil {
		return nil, errors.Join(err, s.gateway.Close())
	}
	go s.serveGateway()
	s.api = httptest.NewServer(s.handler())
	s.URL = s.api.URL + "/api"
	return s, nil
}

// Close removes all sandboxes.
func (s *Server) Close() error {
	s.api.Close()
	err := errors.Join(s.Relay.Close(), s.gateway.Close())
	s.Lose()
	return err
}

// Fail sets the faults from now on.
func (s *Server) Fail(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

// Sandboxes returns copies of those that exist, in any state.
func (s *Server) Sandboxes() (all []Sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(s.sandboxes)) {
		all = append(all, *s.sandboxes[id])
	}
	return all
}

// Tokens returns every SSH token that has been given out.
func (s *Server) Tokens() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.tokens)
}

// Has reports whether some sandbox has a file.
func (s *Server) Has(path string) bool {
	return slices.ContainsFunc(s.Sandboxes(), func(b Sandbox) bool {
		_, err := s.engine.Client.ContainerStatPath(context.Background(), b.ID, path)
		return err == nil
	})
}

// Unblock reports each sandbox's network as open, as after a change in the dashboard.
func (s *Server) Unblock() { s.each(func(b *Sandbox) { b.NetworkBlockAll = false }) }

// Lose destroys every sandbox, and returns once they are gone.
func (s *Server) Lose() { s.each(s.destroy) }

// Advance lets time pass, and returns once the limits on each sandbox's life have been applied.
func (s *Server) Advance(by time.Duration) {
	s.mu.Lock()
	s.now = s.now.Add(by)
	s.mu.Unlock()
	s.each(s.expire)
}

func (s *Server) each(change func(*Sandbox)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	for _, b := range s.sandboxes {
		change(b)
	}
	s.settle()
}

func (s *Server) settle() {
	for s.busy > 0 {
		s.settled.Wait()
	}
}

// later does slow work without the lock, which its caller holds.
func (s *Server) later(work func()) {
	s.busy++
	go func() {
		work()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy--
		s.settled.Broadcast()
	}()
}
