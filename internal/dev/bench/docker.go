package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/stage"
)

// measureDocker compares a command with one `docker exec` into the same container.
func measureDocker(s *stage.Stage, r report) error {
	r.heading("docker", "times docker exec")
	_, err := exec.LookPath("docker")
	if err == nil && os.Getenv(lab.DockerVariable) == "" {
		err = lab.DockerMissing()
	}
	if err != nil {
		return r.skip("a container", err)
	}
	engine, err := lab.SharedDocker()
	if err != nil {
		return err
	}
	defer engine.Close()
	if err := measureImage(s, r, engine, "busybox", lab.Busybox); err != nil {
		return err
	}
	if !engine.Has(images.Name()) {
		return r.skip("the default image", errors.New("`go run ./internal/dev/lab/withdocker make bench` builds it"))
	}
	return measureImage(s, r, engine, "the default image", images.Name())
}

func measureImage(s *stage.Stage, r report, engine *lab.Docker, name, image string) error {
	session := fmt.Sprintf("bench-%d", os.Getpid())
	backend := docker.New(docker.Options{
		Address:   docker.Address{Host: engine.Host},
		Container: backends.Container{Session: session, Image: image, Network: "allowlist", Lifetime: time.Minute},
	}, guests(s))
	var container string
	execs, commands, err := compareTrue(backend, 5, 100, func() error {
		if container == "" { // one sample of the fifty
			id, err := exec.Command("docker", "--host", engine.Host, "ps", "--quiet", "--filter", "label=berth.session="+session).Output()
			if err != nil {
				return err
			}
			container = strings.TrimSpace(string(id))
		}
		return exec.Command("docker", "--host", engine.Host, "exec", container, "sh", "-c", "true").Run()
	})
	if err != nil {
		return err
	}
	median := percentile(execs, 50)
	r.times("docker exec in "+name, execs, median, 0)
	r.times("true in "+name, commands, median, median/15)
	return nil
}
