package modallab

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types/container"
	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Sandbox is one that the server has made.
type Sandbox struct {
	ID string
	// Container is its id at the engine.
	Container string
	// Request is what it was made from.
	Request *pb.SandboxCreateV2Request

	server      *Server
	task, token string
	created     time.Time
	execs       sync.Map

	// result is set when it begins to end. gone is closed once it has.
	result atomic.Pointer[pb.GenericResult]
	gone   chan struct{}
}

// Running returns the sandboxes that have not ended, the newest first.
func (s *Server) Running() []*Sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.DeleteFunc(slices.Clone(s.sandboxes), (*Sandbox).isGone)
	slices.SortFunc(all, func(a, b *Sandbox) int { return b.created.Compare(a.created) })
	return all
}

// Lose ends the sandbox, as the loss of its machine would.
func (b *Sandbox) Lose() { b.end(pb.GenericResult_GENERIC_STATUS_TERMINATED, 0) }

// Age ends the sandbox if, with this much more time, it has reached its limit.
func (b *Sandbox) Age(more time.Duration) {
	if time.Since(b.created)+more >= b.limit() {
		b.end(pb.GenericResult_GENERIC_STATUS_TIMEOUT, 0)
	}
}

func (b *Sandbox) limit() time.Duration {
	return time.Duration(b.Request.GetDefinition().GetTimeoutSecs()) * time.Second
}

func (b *Sandbox) end(how pb.GenericResult_GenericStatus, code int64) {
	if b.result.CompareAndSwap(nil, pb.GenericResult_builder{Status: how, Exitcode: int32(code)}.Build()) {
		// Its first process ends by itself, should this fail.
		_ = b.server.engine.Client.ContainerRemove(context.Background(), b.Container, container.RemoveOptions{Force: true, RemoveVolumes: true})
		close(b.gone)
	}
	<-b.gone
}

func (b *Sandbox) isGone() bool {
	select {
	case <-b.gone:
		return true
	default:
		return false
	}
}

// watch ends the sandbox with its command, or at its limit.
func (b *Sandbox) watch() {
	exited, failed := b.server.engine.Client.ContainerWait(context.Background(), b.Container, container.WaitConditionNotRunning)
	limit := time.AfterFunc(b.limit(), func() { b.Age(0) })
	defer limit.Stop()
	select {
	case <-failed: // the engine may have gone, or the container
		b.end(pb.GenericResult_GENERIC_STATUS_INTERNAL_FAILURE, 1)
	case exit := <-exited:
		if exit.StatusCode == 0 {
			b.end(pb.GenericResult_GENERIC_STATUS_SUCCESS, 0)
		}
		b.end(pb.GenericResult_GENERIC_STATUS_FAILURE, exit.StatusCode)
	}
}

// sandbox finds one by its own id or by its task's.
func (s *Server) sandbox(id string) (*Sandbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.sandboxes {
		if b.ID == id || b.task == id {
			return b, nil
		}
	}
	return nil, status.Errorf(codes.NotFound, "Sandbox %s not found", id)
}

func checkDefinition(d *pb.Sandbox) error {
	r := d.GetResources()
	var fault string
	switch {
	case d.GetTimeoutSecs() < 10 || d.GetTimeoutSecs() > 86400:
		fault = "Timeout must be between 10s and 86400s (inclusive)"
	case r.GetMilliCpu() != 0 && r.GetMilliCpu() < 125, r.GetMemoryMb() != 0 && r.GetMemoryMb() < 128:
		fault = "Resource request is below the minimum"
	case r.GetMilliCpuMax() != 0 && r.GetMilliCpuMax() < r.GetMilliCpu(), r.GetMemoryMbMax() != 0 && r.GetMemoryMbMax() < r.GetMemoryMb():
		fault = "Resource limit is below the request"
	default:
		return nil
	}
	return status.Error(codes.InvalidArgument, fault)
}

func (c control) SandboxCreateV2(ctx context.Context, r *pb.SandboxCreateV2Request) (*pb.SandboxCreateV2Response, error) {
	d := r.GetDefinition()
	from, err := c.image(d.GetImageId())
	if err = cmp.Or(c.rateLimit(), err, checkDefinition(d)); err != nil {
		return nil, err
	}
	host := container.HostConfig{Resources: container.Resources{
		NanoCPUs: int64(d.GetResources().GetMilliCpuMax()) * 1e6, Memory: int64(d.GetResources().GetMemoryMbMax()) << 20,
	}}
	if d.GetNetworkAccess().GetNetworkAccessType() == pb.NetworkAccess_BLOCKED {
		host.NetworkMode = "none"
	}
	// As at Modal, the image's entrypoint counts, its user does not, and a caller who leaves stops nothing.
	config := container.Config{Image: from.name, User: "0", WorkingDir: d.GetWorkdir(), Entrypoint: slices.Concat(from.entrypoint, d.GetEntrypointArgs())}
	ctx = context.WithoutCancel(ctx)
	made, err := c.engine.Client.ContainerCreate(ctx, &config, &host, nil, nil, "")
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	b := &Sandbox{
		ID: newID("sb"), Container: made.ID, Request: r,
		server: c.Server, task: newID("ta"), token: newJWT(), created: time.Now(), gone: make(chan struct{}),
	}
	if c.failing.Load() || c.engine.Client.ContainerStart(ctx, made.ID, container.StartOptions{}) != nil {
		b.end(pb.GenericResult_GENERIC_STATUS_INIT_FAILURE, 127)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sandboxes = append(c.sandboxes, b)
	go b.watch()
	return pb.SandboxCreateV2Response_builder{SandboxId: b.ID, TaskId: b.task}.Build(), nil
}

func (c control) SandboxListV2(_ context.Context, r *pb.SandboxListRequest) (*pb.SandboxListResponse, error) {
	var page []*pb.SandboxInfo
	for _, b := range c.Running() {
		created := float64(b.created.UnixMicro()) / 1e6
		if b.Request.GetAppId() == r.GetAppId() && b.hasTags(r.GetTags()) && (r.GetBeforeTimestamp() == 0 || created < r.GetBeforeTimestamp()) {
			page = append(page, pb.SandboxInfo_builder{Id: b.ID, CreatedAt: created}.Build())
		}
	}
	return pb.SandboxListResponse_builder{Sandboxes: page}.Build(), nil
}

func (b *Sandbox) hasTags(wanted []*pb.SandboxTag) bool {
	tags := map[string]string{}
	for _, tag := range b.Request.GetTags() {
		tags[tag.GetTagName()] = tag.GetTagValue()
	}
	return !slices.ContainsFunc(wanted, func(tag *pb.SandboxTag) bool { return tags[tag.GetTagName()] != tag.GetTagValue() })
}

func (c control) SandboxTagsGetV2(_ context.Context, r *pb.SandboxTagsGetRequest) (*pb.SandboxTagsGetResponse, error) {
	b, err := c.sandbox(r.GetSandboxId())
	if err != nil {
		return nil, err
	}
	return pb.SandboxTagsGetResponse_builder{Tags: b.Request.GetTags()}.Build(), nil
}

func (c control) SandboxGetTaskIdV2(_ context.Context, r *pb.SandboxGetTaskIdRequest) (*pb.SandboxGetTaskIdResponse, error) { //nolint:revive // the name is Modal's
	b, err := c.sandbox(r.GetSandboxId())
	if err != nil {
		return nil, err
	}
	return pb.SandboxGetTaskIdResponse_builder{TaskId: &b.task, TaskResult: b.result.Load()}.Build(), nil
}

// SandboxGetCommandRouterAccess names the address that the caller has used, which may be a relay's.
// The SDK demands https, and speaks plain text all the same to a server on loopback.
func (c control) SandboxGetCommandRouterAccess(ctx context.Context, r *pb.SandboxGetCommandRouterAccessRequest) (*pb.SandboxGetCommandRouterAccessResponse, error) {
	b, err := c.sandbox(r.GetSandboxId())
	if err != nil {
		return nil, err
	}
	return pb.SandboxGetCommandRouterAccessResponse_builder{Jwt: b.token, Url: "https://" + header(ctx, ":authority")}.Build(), nil
}

// SandboxTerminateV2 does not wait.
func (c control) SandboxTerminateV2(_ context.Context, r *pb.SandboxTerminateRequest) (*pb.SandboxTerminateResponse, error) {
	b, err := c.sandbox(r.GetSandboxId())
	if err != nil {
		return nil, err
	}
	go b.Lose()
	return &pb.SandboxTerminateResponse{}, nil
}

func (c control) SandboxWaitV2(ctx context.Context, r *pb.SandboxWaitRequest) (*pb.SandboxWaitResponse, error) {
	b, err := c.sandbox(r.GetSandboxId())
	if err != nil {
		return nil, err
	}
	select {
	case <-b.gone:
	case <-ctx.Done():
	case <-time.After(time.Duration(r.GetTimeout() * float32(time.Second))):
	}
	if !b.isGone() {
		return &pb.SandboxWaitResponse{}, nil
	}
	return pb.SandboxWaitResponse_builder{Result: b.result.Load()}.Build(), nil
}
