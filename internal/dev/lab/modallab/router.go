package modallab

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// router runs commands in sandboxes. A command outlives its caller's
// connection, whose end it does not see, and its streams resume at an offset.
type router struct {
	pb.UnimplementedTaskCommandRouterServer
	*Server
}

type command struct {
	box *Sandbox
	// starting is held until id and link are set, or failure.
	starting sync.Once
	failure  error
	id       string
	link     types.HijackedResponse

	writing sync.Mutex
	written uint64

	stdout, stderr output
	// ended is closed once the output is whole.
	ended chan struct{}
}

// output keeps all of a stream.
type output struct {
	mu   sync.Mutex
	data []byte
	// grown is closed by the next write.
	grown chan struct{}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.data = append(o.data, p...)
	if o.grown != nil {
		close(o.grown)
		o.grown = nil
	}
	return len(p), nil
}

func (o *output) from(offset uint64) (data []byte, grown <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.grown == nil {
		o.grown = make(chan struct{})
	}
	data = o.data[min(offset, uint64(len(o.data))):]
	return data[:min(len(data), 1<<20)], o.grown
}

// shutDown returns Modal's error for a sandbox that has ended, or nil.
func (b *Sandbox) shutDown() error {
	if b.result.Load() == nil {
		return nil
	}
	<-b.gone
	return status.Errorf(codes.NotFound, "Modal Sandbox with container ID %s not found. This means this Sandbox has already shut down.", b.task)
}

func (r router) enter(ctx context.Context, task string) (*Sandbox, error) {
	b, err := r.sandbox(task)
	if err != nil {
		return nil, err
	}
	if header(ctx, "authorization") != "Bearer "+b.token {
		return nil, status.Error(codes.Unauthenticated, "Invalid token")
	}
	return b, b.shutDown()
}

func (r router) command(ctx context.Context, task, id string) (*command, error) {
	b, err := r.enter(ctx, task)
	if err != nil {
		return nil, err
	}
	if c, ok := b.execs.Load(id); ok {
		return c.(*command), nil
	}
	return nil, status.Errorf(codes.FailedPrecondition, "Exec %s not found", id)
}

// TaskExecStart starts a command once, however often it is asked for.
func (r router) TaskExecStart(ctx context.Context, request *pb.TaskExecStartRequest) (*pb.TaskExecStartResponse, error) {
	b, err := r.enter(ctx, request.GetTaskId())
	if err != nil {
		return nil, err
	}
	if request.HasPtyInfo() || request.GetExecId() == "" {
		return nil, status.Error(codes.InvalidArgument, "the stand-in needs an exec id, and has no terminals")
	}
	known, _ := b.execs.LoadOrStore(request.GetExecId(), &command{box: b, ended: make(chan struct{})})
	c := known.(*command)
	c.starting.Do(func() { c.failure = c.start(request.GetCommandArgs()) })
	if c.failure != nil { // the container has stopped
		return nil, cmp.Or(b.shutDown(), status.Error(codes.InvalidArgument, "Modal Sandbox is shutting down."))
	}
	return &pb.TaskExecStartResponse{}, nil
}

func (c *command) start(args []string) error {
	ctx, engine := context.Background(), c.box.server.engine.Client
	made, err := engine.ContainerExecCreate(ctx, c.box.Container, container.ExecOptions{Cmd: args, AttachStdin: true, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return err
	}
	c.id = made.ID
	if c.link, err = engine.ContainerExecAttach(ctx, c.id, container.ExecAttachOptions{}); err != nil {
		return err
	}
	go func() {
		defer close(c.ended)
		defer c.link.Close()
		_, _ = stdcopy.StdCopy(&c.stdout, &c.stderr, c.link.Reader) // the exit code says more
	}()
	return nil
}

func (r router) TaskExecStdinWrite(ctx context.Context, request *pb.TaskExecStdinWriteRequest) (*pb.TaskExecStdinWriteResponse, error) {
	c, err := r.command(ctx, request.GetTaskId(), request.GetExecId())
	if err != nil {
		return nil, err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if request.GetOffset() > c.written {
		return nil, status.Errorf(codes.InvalidArgument, "Offset %d is past the %d bytes written", request.GetOffset(), c.written)
	}
	data := request.GetData()
	n, err := c.link.Conn.Write(data[min(c.written-request.GetOffset(), uint64(len(data))):])
	c.written += uint64(n)
	if err == nil && request.GetEof() {
		err = c.link.CloseWrite()
	}
	if err != nil {
		return nil, cmp.Or(c.box.shutDown(), status.Error(codes.FailedPrecondition, "Stdin is closed"))
	}
	return &pb.TaskExecStdinWriteResponse{}, nil
}

func (r router) TaskExecStdioRead(request *pb.TaskExecStdioReadRequest, stream grpc.ServerStreamingServer[pb.TaskExecStdioReadResponse]) error {
	ctx := stream.Context()
	c, err := r.command(ctx, request.GetTaskId(), request.GetExecId())
	if err != nil {
		return err
	}
	source := &c.stdout
	if request.GetFileDescriptor() == pb.TaskExecStdioFileDescriptor_TASK_EXEC_STDIO_FILE_DESCRIPTOR_STDERR {
		source = &c.stderr
	}
	for offset, whole := request.GetOffset(), false; ; {
		data, grown := source.from(offset)
		if len(data) > 0 {
			if err := stream.Send(pb.TaskExecStdioReadResponse_builder{Data: data}.Build()); err != nil {
				return err
			}
			offset += uint64(len(data))
			continue
		}
		if whole {
			return c.box.shutDown()
		}
		select {
		case <-grown:
		case <-c.ended:
			whole = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r router) TaskExecWait(ctx context.Context, request *pb.TaskExecWaitRequest) (*pb.TaskExecWaitResponse, error) {
	c, err := r.command(ctx, request.GetTaskId(), request.GetExecId())
	if err != nil {
		return nil, err
	}
	// The engine cannot be asked to wait for one.
	for ; ; time.Sleep(20 * time.Millisecond) {
		state, err := r.engine.Client.ContainerExecInspect(ctx, c.id)
		if err = cmp.Or(c.box.shutDown(), err); err != nil {
			return nil, err
		}
		if !state.Running {
			return pb.TaskExecWaitResponse_builder{Code: new(int32(state.ExitCode))}.Build(), nil
		}
	}
}
