package backendtest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

const (
	// patience ends a test that would otherwise hang. No test depends on its length.
	patience = 2 * time.Minute
	// longLife outlasts any test.
	longLife = 10 * time.Minute
)

// Box is a sandbox that fails its test at an unexpected error. A backend's own tests may use it too.
type Box struct {
	testing.TB
	*backends.Sandbox
	subject    Subject
	site       Site
	backend    backends.Backend
	layout     backends.Layout
	ports      backends.Ports
	resumption backends.Resumption
	ctx        context.Context
}

// Open returns a new sandbox. When the test ends it is destroyed, and nothing may be left of it.
func Open(t testing.TB, s Subject) *Box {
	t.Helper()
	return newBox(t, s, longLife).Again()
}

// newBox returns a box that has no backend yet.
func newBox(t testing.TB, s Subject, lifetime time.Duration) *Box {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	b := &Box{TB: t, subject: s, site: s.Site(t, lifetime), ctx: ctx}
	t.Cleanup(func() {
		cancel()
		b.destroy()
	})
	return b
}

// Context ends with the test, or when that has hung.
func (b *Box) Context() context.Context { return b.ctx }

// Again connects to the same sandbox through a new backend, as a later run of Berth does.
func (b *Box) Again() *Box {
	b.Helper()
	return b.plan().connect()
}

func (b *Box) plan() *Box {
	b.Helper()
	next := *b
	next.backend = newBackend(b.site.Options)
	b.Cleanup(func() { _ = next.backend.Close() }) // the test may have cut its connections
	var err error
	next.layout, err = next.backend.Plan(b.Context())
	expect.NoError(b, err)
	return &next
}

// connect starts a new guest through the same backend.
func (b *Box) connect() *Box {
	b.Helper()
	next := *b
	var err error
	next.Sandbox, err = backends.Open(b.Context(), b.backend, b.layout, backends.Options{Portable: b.subject.Portable, Ports: b.ports, Resumption: b.resumption})
	expect.NoError(b, err)
	b.Cleanup(func() { _ = next.Close() }) // the test may have lost it
	return &next
}

// destroy goes through a backend that has neither planned nor connected.
func (b *Box) destroy() {
	b.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	backend := newBackend(b.site.Options)
	defer backend.Close()
	expect.NoError(b, backend.Destroy(ctx))
	expect.Equal(b, "what Destroy has left", b.left(), "")
}

func (b *Box) left() string { return strings.Join(b.site.Left(), ", ") }

// Do runs a command, whatever its exit code.
func (b *Box) Do(cmd backends.Command) backends.Result {
	b.Helper()
	result, err := b.Run(b.Context(), cmd, nil, nil)
	expect.NoError(b, err)
	expect.NoError(b, b.Context().Err())
	return result
}

// Try runs a line, whatever its exit code.
func (b *Box) Try(line string) backends.Result {
	b.Helper()
	return b.Do(backends.Command{Line: []byte(line)})
}

// Sh runs a line that must succeed, and returns its output without the final newline.
func (b *Box) Sh(line string) string {
	b.Helper()
	result := b.Try(line)
	if result.Code != 0 {
		b.Fatalf("%.200s\nexit code %d: %s", line, result.Code, output(result))
	}
	return output(result)
}

// Act acts on one background command.
func (b *Box) Act(call backends.JobCall) backends.Result {
	b.Helper()
	results, err := b.Job(b.Context(), call)
	expect.NoError(b, err)
	return results[0]
}

// pending is a command that has not been waited for.
type pending struct {
	box  *Box
	done chan error
	got  backends.Result
}

func (b *Box) begin(ctx context.Context, line string) *pending {
	p := &pending{box: b, done: make(chan error, 1)}
	go func() {
		var err error
		p.got, err = b.Run(ctx, backends.Command{Line: []byte(line)}, nil, nil)
		p.done <- err
	}()
	return p
}

func (p *pending) result() backends.Result {
	p.box.Helper()
	expect.NoError(p.box, <-p.done)
	return p.got
}

func (b *Box) until(what string, happened func() bool) {
	b.Helper()
	for pause := 2 * time.Millisecond; !happened(); pause = min(2*pause, 50*time.Millisecond) {
		if b.Context().Err() != nil {
			b.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

func output(r backends.Result) string {
	return strings.TrimSuffix(string(r.Head)+string(r.Tail), "\n")
}

func fails(t testing.TB, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got the error %v, want one that says %q", err, cause)
	}
}
