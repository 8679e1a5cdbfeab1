package lab

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

// Run runs a script in a new container, which it then removes, and returns
// both kinds of output. A bind is written as for `docker run --volume`.
func (d *Docker) Run(ctx context.Context, image, script string, binds ...string) (output string, err error) {
	made, err := d.Client.ContainerCreate(ctx, &container.Config{Image: image, Entrypoint: []string{"/bin/sh", "-c", script}},
		&container.HostConfig{Binds: binds}, nil, nil, "")
	if err != nil {
		return "", err
	}
	defer func() {
		err = errors.Join(err, d.Client.ContainerRemove(context.WithoutCancel(ctx), made.ID, container.RemoveOptions{Force: true, RemoveVolumes: true}))
	}()
	if err := d.Client.ContainerStart(ctx, made.ID, container.StartOptions{}); err != nil {
		return "", err
	}
	exited, failed := d.Client.ContainerWait(ctx, made.ID, container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		return "", err
	case exit := <-exited:
		if output, err = d.logs(ctx, made.ID); err == nil && exit.StatusCode != 0 {
			err = fmt.Errorf("exit code %d:\n%s", exit.StatusCode, output)
		}
		return output, err
	}
}

func (d *Docker) logs(ctx context.Context, id string) (string, error) {
	logs, err := d.Client.ContainerLogs(ctx, id, container.LogsOptions{ShowStdout: true, ShowStderr: true})
	if err != nil {
		return "", err
	}
	defer logs.Close()
	var output strings.Builder
	_, err = stdcopy.StdCopy(&output, &output, logs)
	return output.String(), err
}
