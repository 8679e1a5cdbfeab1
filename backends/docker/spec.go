package docker

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"

	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/images"
)

// maxProcesses counts threads too.
const maxProcesses = 4096

// The labels of containers and images.
const (
	labelSession    = "berth.session"
	labelRepository = "berth.repository"
	labelCheckout   = "berth.checkout"
	// labelUser is who commands run as. The container itself is root's: in that of
	// another user, the engine gives not even root the capabilities to prepare it.
	labelUser = "berth.user"
	// labelSpec sums up how a container was made, so that none is used again under other settings.
	labelSpec = "berth.spec"
	// labelStore and labelEnvironment say whose environment an image is, and which.
	labelStore       = "berth.store"
	labelEnvironment = "berth.environment"
)

// capabilities are what root needs to install packages, and the guest to end what those start.
var capabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"}

// spec is a container to be made.
type spec struct {
	config container.Config
	host   container.HostConfig
	// dirs are to belong to the container's user.
	dirs        []string
	placeholder string
	points      []mountPoint
}

func (b *Backend) spec() (*spec, error) {
	o := b.options
	s := &spec{
		config: container.Config{
			Image: cmp.Or(o.Image, images.Name()), User: "0:0", Entrypoint: []string{jail.GuestPath}, Cmd: []string{"-hold", o.Lifetime.String()},
			WorkingDir: "/", StopSignal: "SIGKILL", Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
			Labels: map[string]string{labelSession: o.Session, labelRepository: o.Repository, labelUser: b.forcedUser()},
		},
		host: container.HostConfig{
			AutoRemove: true, Init: new(false), LogConfig: container.LogConfig{Type: "none"}, ShmSize: b.sharedMemory(),
			CapDrop: []string{"ALL"}, CapAdd: capabilities, SecurityOpt: []string{"no-new-privileges"},
			Resources: b.limits(),
		},
		dirs: []string{jail.StatePath},
	}
	if o.Network != "open" {
		s.host.NetworkMode = "none"
	}
	if err := b.addMounts(s); err != nil {
		return nil, err
	}
	identity, err := json.Marshal([]any{s.config, s.host, o.Network, o.HomeMode, b.guests.Version()})
	// The folder may have changed under an older container, and with it what must be covered.
	if o.Mount != "" {
		identity = []byte(rand.Text())
	}
	s.config.Labels[labelSpec] = fmt.Sprintf("%.16x", sha256.Sum256(identity))
	s.config.Labels[labelCheckout] = o.Checkout // no part of the identity, since the checkout may be renamed
	// Nor are the bundles, since a turn with other bundles must find the container's files.
	for _, bundle := range b.bundles.All {
		s.host.Mounts = append(s.host.Mounts, bundleMount(bundle.Key, jail.BundlePath(bundle.Key), true))
	}
	return s, err
}

// sharedMemory stays well below the limit, since files there outlive the command that the kernel kills.
func (b *Backend) sharedMemory() int64 {
	const most = 1024 << 20
	return min(most, cmp.Or(int64(b.options.Memory)<<20/2, most))
}

func (b *Backend) limits() (r container.Resources) {
	if b.info.CgroupDriver == "none" {
		return r
	}
	r.NanoCPUs = int64(min(b.options.CPUs, float64(b.info.NCPU)) * 1e9)
	if b.info.MemoryLimit {
		r.Memory = int64(b.options.Memory) << 20
		r.MemorySwap = r.Memory // memory and swap together
	}
	if b.info.PidsLimit {
		r.PidsLimit = new(int64(maxProcesses))
	}
	return r
}

// forcedUser is empty for the image's own. Commands that can write to this machine's
// files run as their owner, so that nothing there ends up belonging to root.
func (b *Backend) forcedUser() string {
	writes := b.options.Mount != "" || b.engine.Near() && slices.ContainsFunc(b.volumes, volume.writesHost)
	switch {
	case !writes && !b.options.HostUser:
		return ""
	case slices.ContainsFunc(b.info.SecurityOptions, func(option string) bool { return strings.Contains(option, "name=rootless") }):
		return "0:0" // which is the daemon's user outside
	}
	return fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
}

// own gives the container's user the folders that the engine makes on the way to a mount in the workspace.
func (s *spec) own(inWorkspace string) {
	for dir := path.Dir(inWorkspace); dir != "."; dir = path.Dir(dir) {
		s.dirs = append(s.dirs, jail.WorkspacePath+"/"+dir)
	}
}
