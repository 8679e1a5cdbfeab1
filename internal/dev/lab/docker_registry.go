package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"golang.org/x/crypto/bcrypt"
)

// The registry of an engine that has one. Only that engine can reach it.
const (
	RegistryHost     = "127.0.0.1:5000"
	RegistryUser     = "reader"
	RegistryPassword = "open:sesame"
)

const registrySettings = `version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: registry}}
http: {addr: "` + RegistryHost + `", secret: lab}
auth: {htpasswd: {realm: lab, path: htpasswd}}
`

func (d *Docker) writeRegistry() error {
	hash, err := bcrypt.GenerateFromPassword([]byte(RegistryPassword), bcrypt.MinCost)
	return errors.Join(err, d.write("htpasswd", fmt.Appendf(nil, "%s:%s\n", RegistryUser, hash)), d.write("registry.yml", []byte(registrySettings)))
}

func (d *Docker) pingRegistry(context.Context) error {
	conn, err := d.Dial(RegistryHost)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Publish puts an image like Busybox into the registry, with a layer that the
// engine does not have, and returns its full name. name may have a tag.
func (d *Docker) Publish(name string) (string, error) {
	name = RegistryHost + "/" + name
	if err := d.WithScript(name, "published", "echo "+rand.Text()); err != nil {
		return "", err
	}
	auth, err := registry.EncodeAuthConfig(registry.AuthConfig{Username: RegistryUser, Password: RegistryPassword})
	if err != nil {
		return "", err
	}
	ctx := context.Background()
	if err := dockerOutcome(d.Client.ImagePush(ctx, name, image.PushOptions{RegistryAuth: auth})); err != nil {
		return "", fmt.Errorf("cannot push %s: %w", name, err)
	}
	_, err = d.Client.ImageRemove(ctx, name, image.RemoveOptions{})
	return name, err
}
