package wire

// Layout describes a sandbox as it really is. Its paths are those seen from inside.
type Layout struct {
	// System is the operating system and the CPU, as "linux/amd64". It lacks the CPU where a service chooses that.
	System string
	// Container says that the system is an image's. Remote says that it is an
	// account on another machine.
	Container, Remote bool
	// Far says that the stream crosses a network, so that compression pays.
	Far bool

	// Confined says that commands reach no files or processes of the host's,
	// apart from the workspace.
	Confined bool
	// Unconfined says why commands are not confined. It is nil if they are, or if the user chose that.
	Unconfined *Obstacle
	// Wall is what stands between commands and the rest of the machine that they run on.
	Wall Wall
	// Network is open, allowlist or none. With the last two the sandbox has only a
	// loopback of its own, unless Firewall says what closes the network that it has.
	Network, Firewall string
	// HostNetwork says that a container's open network is this machine's own, with its loopback.
	HostNetwork bool
	// Notices tell the user where the sandbox is weaker than they may expect.
	Notices []string

	Workspace string
	// Borrowed says that the workspace is a folder of the user's, and not a copy.
	Borrowed bool
	// Foreign are paths in the workspace, relative to it, that the user has
	// mounted there. They are no part of its files.
	Foreign []string
	// GitDir is the private git directory, or empty if there is none.
	GitDir string
	// Packs is the object folder that the host fills, and that GitDir borrows from.
	Packs string
	// State is a folder for the guest that lasts as long as the workspace.
	// Scratch is one that need not.
	State, Scratch string
	// Env is the environment of commands. In a container, it is added to the image's.
	Env []string
}

// An Obstacle is what keeps commands from being confined.
type Obstacle struct{ Cause, Cure string }

// A Wall is described by what it can do. The zero value is no wall at all.
type Wall struct {
	// Name is for people to read. Code goes by the other fields.
	Name string
	// GuardsFiles says that commands can neither read nor write the user's files, apart from those that are lent to them.
	GuardsFiles bool
	// OwnView says that commands have mounts and processes of their own. Without it they see the machine's paths and processes.
	OwnView bool
	// NoTerminals says that commands cannot be given a pseudo-terminal.
	NoTerminals bool
}

// The walls.
var (
	Bubblewrap = Wall{Name: "bubblewrap", GuardsFiles: true, OwnView: true}
	Container  = Wall{Name: "a container", GuardsFiles: true, OwnView: true}
	Landlock   = Wall{Name: "Landlock", GuardsFiles: true, NoTerminals: true}
)

// GuardsOnlyFiles reports whether the wall keeps commands from the user's files, and leaves the rest of the machine in sight.
func (w Wall) GuardsOnlyFiles() bool { return w.GuardsFiles && !w.OwnView }

// A NetworkError says that a sandbox cannot have as narrow a network as was asked for.
type NetworkError struct{ Err error }

func (e *NetworkError) Error() string { return e.Err.Error() }
func (e *NetworkError) Unwrap() error { return e.Err }
