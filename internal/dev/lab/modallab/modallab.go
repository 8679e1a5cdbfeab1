// Package modallab stands in for Modal in tests. It is a gRPC server with the
// calls that Modal's SDK makes for Berth, written from that SDK's source. Each
// sandbox is a real container, on an engine of the lab's, whose images are
// the registry. Only tests may import it.
package modallab

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

// Environment is the one that a workspace has beside "main", its default.
const Environment = "staging"

// Server is one workspace.
type Server struct {
	// URL is the value for MODAL_SERVER_URL.
	URL                  string
	TokenID, TokenSecret string

	engine    *lab.Docker
	authToken string
	failing   atomic.Bool

	mu        sync.Mutex
	throttled int
	images    map[string]*image
	sandboxes []*Sandbox
}

// Start starts a server, which ends with the test, and its sandboxes too.
func Start(t testing.TB, engine *lab.Docker) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	s := &Server{
		URL: "http://" + listener.Addr().String(), TokenID: newID("ak"), TokenSecret: newID("as"),
		engine: engine, authToken: newJWT(), images: map[string]*image{},
	}
	server := grpc.NewServer(
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if err := s.admit(ctx, info.FullMethod); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			if err := s.admit(stream.Context(), info.FullMethod); err != nil {
				return err
			}
			return handle(service, stream)
		}),
	)
	pb.RegisterModalClientServer(server, control{Server: s})
	pb.RegisterTaskCommandRouterServer(server, router{Server: s})
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	t.Cleanup(func() {
		server.Stop()
		for _, box := range s.Running() {
			box.Lose()
		}
	})
	return s
}

// Throttle has the next requests for a sandbox meet the rate limit.
func (s *Server) Throttle(requests int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.throttled = requests
}

// FailStarts has each later sandbox end before its command runs, as with an image for another CPU.
func (s *Server) FailStarts() { s.failing.Store(true) }

func (s *Server) rateLimit() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.throttled == 0 {
		return nil
	}
	s.throttled--
	answer, err := status.New(codes.ResourceExhausted, "Sandbox creation rate limit (5/s) exceeded").
		WithDetails(pb.RPCRetryPolicy_builder{RetryAfterSecs: 0.01}.Build())
	if err != nil {
		return err
	}
	return answer.Err()
}

// admit checks who calls the control plane. The router has a token for each sandbox.
func (s *Server) admit(ctx context.Context, method string) error {
	name, controls := strings.CutPrefix(method, "/modal.client.ModalClient/")
	switch {
	case !controls:
	case header(ctx, "x-modal-token-id") != s.TokenID:
		return status.Error(codes.Unauthenticated, "Token not found")
	case header(ctx, "x-modal-token-secret") != s.TokenSecret:
		return status.Error(codes.Unauthenticated, "Token validation failed")
	case name != "AuthTokenGet" && name != "ImageJoinStreaming" && header(ctx, "x-modal-auth-token") != s.authToken:
		return status.Error(codes.Unauthenticated, "Invalid auth token")
	}
	return nil
}

// header returns the first value. The SDK sends its token twice when it asks for an auth token.
func header(ctx context.Context, name string) string {
	return append(metadata.ValueFromIncomingContext(ctx, name), "")[0]
}

// newID has 26 characters after its prefix, which the SDK takes for a sandbox of the present kind.
func newID(prefix string) string { return prefix + "-" + rand.Text() }

func newJWT() string {
	claims := fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(time.Hour).Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString(claims) + "." + rand.Text()
}

// control is Modal's control plane.
type control struct {
	pb.UnimplementedModalClientServer
	*Server
}

func (c control) AuthTokenGet(context.Context, *pb.AuthTokenGetRequest) (*pb.AuthTokenGetResponse, error) {
	return pb.AuthTokenGetResponse_builder{Token: c.authToken}.Build(), nil
}

func findEnvironment(name string) (string, error) {
	switch name {
	case "", "main":
		return "main", nil
	case Environment:
		return name, nil
	}
	return "", status.Errorf(codes.NotFound, "Environment '%s' not found", name)
}

func (control) EnvironmentGetOrCreate(_ context.Context, r *pb.EnvironmentGetOrCreateRequest) (*pb.EnvironmentGetOrCreateResponse, error) {
	name, err := findEnvironment(r.GetDeploymentName())
	settings := pb.EnvironmentSettings_builder{ImageBuilderVersion: "2025.06"}.Build()
	return pb.EnvironmentGetOrCreateResponse_builder{
		EnvironmentId: "en-" + name, Metadata: pb.EnvironmentMetadata_builder{Name: name, Settings: settings}.Build(),
	}.Build(), err
}

func (control) AppGetOrCreate(_ context.Context, r *pb.AppGetOrCreateRequest) (*pb.AppGetOrCreateResponse, error) {
	environment, err := findEnvironment(r.GetEnvironmentName())
	if r.GetObjectCreationType() != pb.ObjectCreationType_OBJECT_CREATION_TYPE_CREATE_IF_MISSING {
		err = status.Errorf(codes.NotFound, "App '%s' not found", r.GetAppName())
	}
	return pb.AppGetOrCreateResponse_builder{AppId: "ap-" + environment + "-" + r.GetAppName()}.Build(), err
}
