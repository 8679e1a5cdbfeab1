package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// podmanSettings need no systemd, and keep the networks in the engine's folder.
// By default Podman's monitor of an ended exec stays for 5 minutes, and the tests look for leftover processes.
const podmanSettings = `[containers]
default_ulimits = ["nofile=4096:4096", "nproc=8192:8192"] # a build would ask for more than the machine may grant
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
exit_command_delay = 5
image_copy_tmp_dir = %[1]q
[network]
network_config_dir = "%[1]s/networks"
firewall_driver = "none"
`

func (d *Docker) writePodmanSettings() error {
	return errors.Join(
		d.write("containers.conf", fmt.Appendf(nil, podmanSettings, d.Folder)),
		d.write(".config/containers/policy.json", []byte(`{"default": [{"type": "insecureAcceptAnything"}]}`)),
		os.Chown(filepath.Join(d.Folder, ".config"), d.UID, d.UID),
	)
}

func (d *Docker) podmanCommand() []string {
	return []string{"podman", "--root=" + filepath.Join(d.Folder, "data"), "--storage-driver=overlay", "system", "service", "--time=0", d.Host}
}
