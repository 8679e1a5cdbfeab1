package daytonalab

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
)

// Settings are what a sandbox is ordered with and then shows. Memory is in GiB, and the intervals are minutes.
type Settings struct {
	Name               string            `json:"name"`
	Labels             map[string]string `json:"labels"`
	Target             string            `json:"target"`
	CPU                int               `json:"cpu"`
	Memory             int               `json:"memory"`
	Public             bool              `json:"public"`
	NetworkBlockAll    bool              `json:"networkBlockAll"`
	AutoStopInterval   int               `json:"autoStopInterval"`
	AutoDeleteInterval int               `json:"autoDeleteInterval"`
}

// Sandbox is one as the API shows it. Its ID is the name of its container.
type Sandbox struct {
	Settings
	ID            string    `json:"id"`
	State         string    `json:"state"`
	ErrorReason   string    `json:"errorReason,omitempty"`
	AutoDestroyAt time.Time `json:"autoDestroyAt,omitzero"`
	// TokenLife is that of the latest SSH token.
	TokenLife time.Duration `json:"-"`

	token                string
	tokenExpires, active time.Time
	channels             int
}

func (s *Server) start(b *Sandbox, dockerfile string) {
	state := "build_failed"
	image, err := s.build(dockerfile)
	if err == nil {
		state, err = "error", s.run(b, image)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		b.State, b.ErrorReason = state, err.Error()
	case s.faults.Vanishes:
		s.destroy(b)
	default:
		b.State = "started"
	}
}

// building lets all the servers of a process share one build of an image.
var building sync.Mutex

func (s *Server) build(dockerfile string) (image string, err error) {
	building.Lock()
	defer building.Unlock()
	if image = fmt.Sprintf("lab-daytona:%.8x", sha256.Sum256([]byte(dockerfile))); s.engine.Has(image) {
		return image, nil
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	_ = archive.WriteHeader(&tar.Header{Name: "Dockerfile", Size: int64(len(dockerfile))}) // into memory
	_, _ = io.WriteString(archive, dockerfile)
	_ = archive.Close()
	response, err := s.engine.Client.ImageBuild(context.Background(), &files, build.ImageBuildOptions{Tags: []string{image}, NetworkMode: "none", ForceRemove: true})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	for events := json.NewDecoder(response.Body); events.More(); {
		var event struct{ Error string }
		if err := events.Decode(&event); err != nil {
			return "", err
		} else if event.Error != "" {
			return "", errors.New(event.Error)
		}
	}
	return image, nil
}

// run starts a container as the image's user. Its first process only collects orphans.
func (s *Server) run(b *Sandbox, image string) error {
	host := &container.HostConfig{}
	if b.NetworkBlockAll {
		host.NetworkMode = "none"
	}
	config := &container.Config{Image: image, Entrypoint: []string{"/bin/sh", "-c", "while :; do sleep 3600; done"}}
	if _, err := s.engine.Client.ContainerCreate(context.Background(), config, host, nil, nil, b.ID); err != nil {
		return err
	}
	return s.engine.Client.ContainerStart(context.Background(), b.ID, container.StartOptions{})
}

// destroy frees the name at once, and the rest later.
func (s *Server) destroy(b *Sandbox) {
	b.State, b.Name = "destroying", "DESTROYED_"+b.Name
	s.later(func() {
		_ = s.engine.Client.ContainerRemove(context.Background(), b.ID, container.RemoveOptions{Force: true, RemoveVolumes: true}) // it may have none
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sandboxes, b.ID)
	})
}

// expire counts an open channel as activity, as the gateway reports it.
func (s *Server) expire(b *Sandbox) {
	idle := b.channels == 0 && b.AutoStopInterval > 0 && s.now.Sub(b.active) >= time.Duration(b.AutoStopInterval)*time.Minute
	switch {
	case b.State != "started" && b.State != "stopped":
	case !b.AutoDestroyAt.IsZero() && !s.now.Before(b.AutoDestroyAt), idle && b.AutoDeleteInterval == 0:
		s.destroy(b)
	case idle:
		b.State = "stopped"
		s.later(func() { _ = s.engine.Client.ContainerKill(context.Background(), b.ID, "KILL") }) // it may have stopped
	}
}
