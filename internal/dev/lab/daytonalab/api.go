package daytonalab

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A call returns a status, and the reply or else a message. It runs under the server's lock.
type call func(*http.Request) (int, any)

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, call := range map[string]call{
		"GET /api/sandbox":                           s.list,
		"POST /api/sandbox":                          s.create,
		"GET /api/sandbox/{id}":                      s.about(func(_ *http.Request, b *Sandbox) (int, any) { return http.StatusOK, b }),
		"DELETE /api/sandbox/{id}":                   s.about(s.remove),
		"POST /api/sandbox/{id}/ssh-access":          s.about(s.grantAccess),
		"POST /api/sandbox/{id}/autostop/{interval}": s.about(setAutoStop),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.answer(w, r, call) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>the dashboard</html>") })
	return mux
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, call call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var status int
	var reply any
	switch {
	case r.Header.Get("Authorization") != "Bearer "+s.Key:
		status, reply = http.StatusUnauthorized, "Invalid credentials"
	case s.faults.RateLimited > 0:
		s.faults.RateLimited--
		w.Header().Set("Retry-After-authenticated", strconv.Itoa(s.faults.RetryAfter))
		status, reply = http.StatusTooManyRequests, "ThrottlerException: Too Many Requests"
	default:
		status, reply = call(r)
	}
	if status != http.StatusOK {
		reply = map[string]any{"path": r.URL.Path, "timestamp": s.now, "statusCode": status, "error": http.StatusText(status), "message": reply}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // the client may have left
}

// list is always empty, since Daytona's lags behind.
func (s *Server) list(*http.Request) (int, any) {
	return http.StatusOK, map[string]any{"items": []Sandbox{}, "nextCursor": nil}
}

func (s *Server) find(idOrName string) *Sandbox {
	for _, b := range s.sandboxes {
		if b.ID == idOrName || b.Name == idOrName {
			return b
		}
	}
	return nil
}

func (s *Server) about(handle func(*http.Request, *Sandbox) (int, any)) call {
	return func(r *http.Request) (int, any) {
		if b := s.find(r.PathValue("id")); b != nil {
			return handle(r, b)
		}
		return http.StatusNotFound, fmt.Sprintf("Sandbox with ID or name %s not found", r.PathValue("id"))
	}
}

func (s *Server) create(r *http.Request) (int, any) {
	order := struct {
		Settings
		TTLMinutes int
		BuildInfo  struct{ DockerfileContent string }
	}{Settings: Settings{CPU: 1, Memory: 1, Target: "us", AutoStopInterval: 15, AutoDeleteInterval: -1}}
	in := json.NewDecoder(r.Body)
	in.DisallowUnknownFields()
	switch err := in.Decode(&order); {
	case err != nil || r.Header.Get("Content-Type") != "application/json":
		return http.StatusBadRequest, fmt.Sprint("the body is not a CreateSandbox: ", err)
	case order.BuildInfo.DockerfileContent == "":
		return http.StatusBadRequest, "Cannot specify Sandbox resources when using a snapshot"
	case order.Target != "us" && order.Target != "eu":
		return http.StatusNotFound, "Region not found"
	case order.CPU > 4:
		return http.StatusBadRequest, fmt.Sprintf("CPU request %d exceeds maximum allowed per sandbox (4).", order.CPU)
	case s.faults.Full:
		return http.StatusBadRequest, "Total CPU limit exceeded. Maximum allowed: 10.\nUpgrade the organization's tier."
	case s.find(order.Name) != nil:
		return http.StatusConflict, fmt.Sprintf("Sandbox with name %s already exists", order.Name)
	}
	b := &Sandbox{ID: strings.ToLower(rand.Text()), State: "building_snapshot", Settings: order.Settings, active: s.now}
	b.Name, b.NetworkBlockAll = cmp.Or(b.Name, b.ID), b.NetworkBlockAll && !s.faults.IgnoresBlock
	if order.TTLMinutes > 0 && !s.faults.IgnoresTTL {
		b.AutoDestroyAt = s.now.Add(time.Duration(order.TTLMinutes) * time.Minute)
	}
	s.sandboxes[b.ID] = b
	s.later(func() { s.start(b, order.BuildInfo.DockerfileContent) })
	return http.StatusOK, b
}

func (s *Server) remove(_ *http.Request, b *Sandbox) (int, any) {
	if b.State == "building_snapshot" || b.State == "destroying" {
		return http.StatusConflict, "Sandbox state change in progress"
	}
	s.destroy(b)
	return http.StatusOK, b
}

func setAutoStop(r *http.Request, b *Sandbox) (int, any) {
	minutes, err := strconv.Atoi(r.PathValue("interval"))
	if err != nil || minutes < 0 {
		return http.StatusBadRequest, "the interval must be a number of minutes"
	}
	b.AutoStopInterval = minutes
	return http.StatusOK, b
}

// grantAccess revokes the sandbox's earlier token.
func (s *Server) grantAccess(r *http.Request, b *Sandbox) (int, any) {
	minutes, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("expiresInMinutes"), "60"))
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	b.token, b.TokenLife = rand.Text(), time.Duration(minutes)*time.Minute
	b.tokenExpires, s.tokens = s.now.Add(b.TokenLife), append(s.tokens, b.token)
	return http.StatusOK, map[string]any{
		"sandboxId": b.ID, "token": b.token, "expiresAt": b.tokenExpires, "sshCommand": fmt.Sprintf("ssh -p %d %s@127.0.0.1", s.Relay.Port(), b.token),
	}
}
