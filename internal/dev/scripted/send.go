package scripted

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

const keepAliveEvery = 20 * time.Millisecond

// An event is one server-sent event with its framing.
type event string

func dataEvent(v object) event { return event(fmt.Sprintf("data: %s\n\n", marshal(v))) }

// namedEvent has its type both as the event's name and in the data.
func namedEvent(name string, v object) event {
	v["type"] = name
	return event("event: "+name+"\n") + dataEvent(v)
}

// pieces cuts text to about the size of a few tokens.
func pieces(text string) []string {
	var list []string
	for piece := range slices.Chunk([]rune(text), 12) {
		list = append(list, string(piece))
	}
	return list
}

func send(ctx context.Context, w http.ResponseWriter, f format, a answer) {
	if a.RetryAfter != "" {
		w.Header().Set("Retry-After", a.RetryAfter)
	}
	switch {
	case a.Raw != "":
		w.WriteHeader(cmp.Or(a.Status, http.StatusOK))
		_, _ = io.WriteString(w, a.Raw)
		if a.Stall {
			flush(w)
			<-ctx.Done()
		}
	case a.Status != 0 && a.Status != http.StatusOK:
		refuse(w, f, &refusal{status: a.Status, message: cmp.Or(a.Text, http.StatusText(a.Status))})
	case !a.Plain && a.body.Get("stream").Bool():
		stream(ctx, w, f, a)
	case a.Stall:
		<-ctx.Done()
	default:
		writeJSON(w, http.StatusOK, f.whole(a))
	}
}

func stream(ctx context.Context, w http.ResponseWriter, f format, a answer) {
	w.Header().Set("Content-Type", "text/event-stream")
	events, end := f.events(a)
	if a.Error != "" {
		events = append(events, f.errorEvent(a.Error))
	} else if !a.Stall && !a.Cut {
		events = append(events, end...)
	}
	for _, e := range events {
		if a.Drip > 0 && !pause(ctx, w, a.Drip) {
			return
		}
		_, _ = io.WriteString(w, string(e))
	}
	for a.Stall && pause(ctx, w, keepAliveEvery) {
		_, _ = io.WriteString(w, string(f.keepAlive()))
	}
}

// pause sends what was written, waits, and reports whether the client is still there.
func pause(ctx context.Context, w http.ResponseWriter, d time.Duration) bool {
	flush(w)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

func refuse(w http.ResponseWriter, f format, r *refusal) { writeJSON(w, r.status, f.errorBody(r)) }

func writeJSON(w http.ResponseWriter, status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(v))
}
