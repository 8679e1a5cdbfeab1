package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/docker/internal/engine"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
)

// Factory declares the docker backend.
var Factory = backends.Factory{
	Name:          "docker",
	New:           fromRequest,
	DevContainers: true,
	Unsupported:   []hermes.Restriction{{Key: "terminal.docker_extra_args", Effect: "the container starts without these arguments"}, hermes.ContainerDisk},
	Settings: []setting.Setting{
		{Key: "terminal.docker_image", Kind: setting.Text, Traits: setting.OnDemand | setting.Kept, Help: "The container's image. Unset: Berth's own image. `image` in `.berth.yaml` beats this key, unless the key is on the command line."},
		{Key: "terminal.docker_forward_env", Kind: setting.Names, Traits: setting.OnDemand | setting.PassesVariables, Help: "Variables of the host that reach the container."},
		{Key: "terminal.docker_env.<VARIABLE>", Kind: setting.Text, Traits: setting.OnDemand | setting.Secret | setting.PassesVariables, Help: "A variable to set in the container."},
		{Key: "terminal.docker_mount_cwd_to_workspace", Kind: setting.Boolean, Default: "false", Help: "Mount the session's worktree in place of a copy."},
		{Key: "terminal.docker_volumes", Kind: setting.Paths, Traits: setting.OnDemand, Help: "Mounts, each `/host:/container` or `volume:/container`, with an optional `:ro`."},
		{Key: "terminal.docker_network", Kind: setting.Boolean, Default: "true", Traits: setting.Guard | setting.AllowsNetwork, Help: "`false` means `network: none` on `docker`."},
		{Key: "terminal.docker_run_as_host_user", Kind: setting.Boolean, Default: "false", Traits: setting.Kept, Help: "Run commands with the user's own ids."},
	},
}

type settings struct {
	Image    string   `key:"docker_image"`
	Volumes  []string `key:"docker_volumes"`
	Mount    bool     `key:"docker_mount_cwd_to_workspace"`
	HostUser bool     `key:"docker_run_as_host_user"`
}

// engineVariables choose the engine. They may come from a home's .env.
var engineVariables = []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_API_VERSION", "CONTAINER_HOST"}

// shape points to the options with which an earlier container must be asked for, to be used again. Sessions store its JSON.
type shape struct {
	Image    *string        `json:"image"`
	Network  *string        `json:"network"`
	HomeMode *string        `json:"home_mode"`
	Lifetime *time.Duration `json:"lifetime"`
	CPUs     *float64       `json:"cpus"`
	Memory   *int           `json:"memory"`
	Mount    *string        `json:"mount"`
	Volumes  *[]string      `json:"volumes"`
	HostUser *bool          `json:"host_user"`
}

func (o *Options) shape() *shape {
	return &shape{&o.Image, &o.Network, &o.HomeMode, &o.Lifetime, &o.CPUs, &o.Memory, &o.Mount, &o.Volumes, &o.HostUser}
}

func fromRequest(r backends.Request) (backends.Backend, backends.Stored, error) {
	options, err := OptionsFor(r)
	stored := backends.Stored{Expires: options.Lifetime > 0}
	stored.Address, _ = json.Marshal(options.Address) // plain values always encode
	stored.Shape, _ = json.Marshal(options.shape())
	return New(options, r.Guests), stored, err
}

// OptionsFor returns the options that a request asks for.
func OptionsFor(r backends.Request) (options Options, err error) {
	var own settings
	r.Settings.DecodeTerminal(&own)
	options = Options{
		Container: r.Container(own.Image), Dir: filepath.Join(r.Dir, "docker"), Checkout: r.Session.Checkout,
		// A container cannot change its labels, so the session keeps this one when the repository moves.
		Repository: r.Session.FirstRepository,
		Hidden:     r.Hidden, Secret: r.Secret, Volumes: append([]string{}, own.Volumes...), HostUser: own.HostUser,
	}
	options.Environ = append(options.Environ, r.Settings.Variables(engineVariables...)...)
	if r.Session.Repository != "" { // an engine may serve several of Berth's homes
		options.Store = fmt.Sprintf("%s-%.4x", r.Session.Repository, sha256.Sum256([]byte(r.Home)))
	}
	options.Network = cmp.Or(r.Network, "allowlist")
	if own.Mount {
		options.Mount = r.Session.Files
	}
	if r.Earlier == nil {
		options.Address, err = engine.Find(options.Environ)
		return options, err
	}
	options.MemoryOptional = true
	err = errors.Join(json.Unmarshal(r.Earlier.Address, &options.Address), json.Unmarshal(r.Earlier.Shape, options.shape()))
	return options, err
}
