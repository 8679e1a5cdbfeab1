package modallab

import (
	"context"
	"strings"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// image is one of the engine's, as a Dockerfile has changed it.
type image struct {
	name       string
	entrypoint []string
	// failure says why it could not be built.
	failure string
}

// Import returns the id of an image as if its user had built it at Modal.
func (s *Server) Import(ctx context.Context, name string) string { return s.keep(s.pull(ctx, name)) }

func (s *Server) pull(ctx context.Context, name string) image {
	found, err := s.engine.Client.ImageInspect(ctx, name)
	if err != nil {
		return image{failure: err.Error()}
	}
	return image{name: name, entrypoint: found.Config.Entrypoint}
}

func (s *Server) keep(made image) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id = newID("im")
	s.images[id] = &made
	return id
}

func (s *Server) image(id string) (image, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.images[id]; found != nil {
		return *found, nil
	}
	return image{}, status.Errorf(codes.NotFound, "Image '%s' not found", id)
}

func (c control) ImageFromId(_ context.Context, r *pb.ImageFromIdRequest) (*pb.ImageFromIdResponse, error) { //nolint:revive // the name is Modal's
	_, err := c.image(r.GetImageId())
	return pb.ImageFromIdResponse_builder{ImageId: r.GetImageId()}.Build(), err
}

// ImageGetOrCreate leaves the result to ImageJoinStreaming, as for an image that Modal has not seen before.
func (c control) ImageGetOrCreate(ctx context.Context, r *pb.ImageGetOrCreateRequest) (_ *pb.ImageGetOrCreateResponse, err error) {
	if r.GetAppId() == "" || r.GetBuilderVersion() == "" {
		return nil, status.Error(codes.InvalidArgument, "An app and a builder version are required")
	}
	var made image
	for _, line := range r.GetImage().GetDockerfileCommands() {
		switch name, from := strings.CutPrefix(line, "FROM "); {
		case line == "FROM base" && len(r.GetImage().GetBaseImages()) == 1:
			if made, err = c.image(r.GetImage().GetBaseImages()[0].GetImageId()); err != nil {
				return nil, err
			}
		case from:
			made = c.pull(ctx, name)
		case line == "ENTRYPOINT []":
			made.entrypoint = nil
		default:
			return nil, status.Errorf(codes.Unimplemented, "the stand-in cannot build %q", line)
		}
	}
	return pb.ImageGetOrCreateResponse_builder{ImageId: c.keep(made)}.Build(), nil
}

func (c control) ImageJoinStreaming(r *pb.ImageJoinStreamingRequest, stream grpc.ServerStreamingServer[pb.ImageJoinStreamingResponse]) error {
	made, err := c.image(r.GetImageId())
	if err != nil {
		return err
	}
	result := pb.GenericResult_builder{Status: pb.GenericResult_GENERIC_STATUS_SUCCESS, Exception: made.failure}
	if made.failure != "" {
		result.Status = pb.GenericResult_GENERIC_STATUS_FAILURE
	}
	return stream.Send(pb.ImageJoinStreamingResponse_builder{Result: result.Build()}.Build())
}
