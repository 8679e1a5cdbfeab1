// Package all lists the backends. A new backend is its folder and one line here:
// its settings, their manual, its secrets and the values of --backend all follow from its [backends.Factory].
package all

import (
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/daytona"
	"github.com/berth/berth/backends/docker"
	"github.com/berth/berth/backends/kubernetes"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/backends/modal"
	"github.com/berth/berth/backends/singularity"
	"github.com/berth/berth/backends/ssh"
)

// Backends has every backend, in the order in which they are shown to the user.
var Backends = []backends.Factory{
	local.Factory,
	docker.Factory,
	ssh.Factory,
	singularity.Factory,
	modal.Factory,
	daytona.Factory,
	kubernetes.Factory,
}

// Find returns the backend of that name, or else the zero Factory.
func Find(name backends.Name) (_ backends.Factory, found bool) {
	for _, backend := range Backends {
		if backend.Name == name {
			return backend, true
		}
	}
	return backends.Factory{}, false
}
