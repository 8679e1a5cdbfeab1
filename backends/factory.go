package backends

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
)

// Name is a backend's name, as terminal.backend gives it and as a session stores it.
type Name string

// A Factory declares a backend: all that the rest of Berth knows about it. Each backend
// has its Factory in its own folder, and one line in the list of package backends/all.
type Factory struct {
	Name Name
	// Aliases are other values of terminal.backend that choose this backend.
	Aliases []string

	// Settings are the backend's own keys, which lie under terminal. A key terminal.NAME_image,
	// given on the command line, beats the image that a repository asks for.
	Settings []setting.Setting
	// Unsupported are the restrictions of Hermes Agent's that concern this backend, and that it does not enforce.
	Unsupported []hermes.Restriction
	// Secrets, if set, calls found with each of the backend's credentials, in use or not, so that they can be masked.
	Secrets func(getenv func(name string) string, found func(name, value string))

	// New returns the backend for one sandbox, and what to store to find that sandbox again. It starts nothing.
	New func(Request) (Backend, Stored, error)
	// Sweep, if set, removes the ended sandboxes of all sessions from the place that a request describes.
	// It tells the request's Notice what it has done, or why it could not.
	Sweep func(context.Context, Request)

	// OnThisSystem says that commands run on this machine's own system, and neither in a container nor on another host.
	OnThisSystem bool
	// HostKey, if set, is the setting that names the host on which commands run. With worktree: false,
	// such a backend works in a folder on that host. A session that moves to another host keeps none of the backend's settings.
	HostKey string
	// DevContainers says that the backend follows a repository's devcontainer.json.
	DevContainers bool
	// Untried says that the backend has run only against a stand-in for its service, which `berth doctor` tells the user.
	Untried bool
}

// Declares reports whether a key is among the backend's own settings.
func (f Factory) Declares(key string) bool {
	return slices.ContainsFunc(f.Settings, func(s setting.Setting) bool { return s.Key == key })
}

// Stored is what a session stores of a sandbox, so that the sandbox can be found again whatever the settings then say.
// Its JSON is in forms of the backend's own, which later versions must still read. It holds no secret.
type Stored struct {
	// Address says where the sandbox is. Shape says how it was made; a sandbox of another shape replaces it.
	Address, Shape json.RawMessage
	// Expires says that the sandbox removes itself.
	Expires bool
}

// Settings are the settings and variables in force, as a backend reads them.
type Settings interface {
	// DecodeTerminal fills a struct from the keys under terminal, as [setting.Entries.Decode] does.
	DecodeTerminal(into any)
	// Getenv returns a variable from a home's .env or else from the shell. Variables returns NAME=value for those that are set.
	Getenv(name string) string
	Variables(names ...string) []string
}

// A Request describes the sandbox that a session wants. A backend takes from it what it needs.
type Request struct {
	Settings Settings
	Session  Session
	// Earlier, if set, is a sandbox to go back to. It beats the settings, and the backend makes no new sandbox in its place.
	Earlier *Stored

	// Dir is the session's folder, and Home is Berth's. A backend may keep files of its own below both.
	Dir, Home string
	// Hidden are the paths of this machine that no sandbox may see. Secret are those among them that hold settings and keys.
	Hidden, Secret []string

	// Confine is auto, require or off, and HomeMode is auto, real or profile.
	Confine, HomeMode string
	// Network is open, allowlist or none. If it is empty, it is allowlist where the backend can enforce that.
	Network string
	// Extra are the variables, as NAME=value, that commands get as they are.
	Extra []string
	// RepoImage, if set, is the image that the repository asks for. It beats the backend's setting, and is not to be trusted.
	RepoImage string
	// Ceilings bound a sandbox that is no container.
	Ceilings Ceilings
	// Lifetime, CPUs and Memory, which is in MiB, bound a container. Each is zero for no limit.
	Lifetime time.Duration
	CPUs     float64
	Memory   int
	// MemoryOptional says that Memory is only the default, so that a machine that cannot enforce it will do.
	MemoryOptional bool

	Guests   Guests
	Progress Progress
	// Notice tells the user something, and Ask, which may be nil, puts a question to the user.
	Notice func(text string)
	Ask    func(ctx context.Context, question string, secret bool) (string, error)
	// Announce is Notice for what cannot wait until a turn has begun, such as a link that a login waits for.
	Announce func(text string)
	// Shared holds what a backend shares among all sandboxes of one client, under the backend's name.
	Shared *sync.Map
}

// Container returns the container that the request asks for. The image is the backend's own choice, which the repository's beats.
func (r Request) Container(image string) Container {
	return Container{
		Session: r.Session.Key, Git: r.Session.Git, Existing: r.Earlier != nil,
		Image: cmp.Or(r.RepoImage, image), Network: r.Network, HomeMode: r.HomeMode, Environ: os.Environ(), Extra: r.Extra,
		Lifetime: r.Lifetime, CPUs: r.CPUs, Memory: r.Memory, MemoryOptional: r.MemoryOptional, Progress: r.Progress, Notice: r.Notice,
	}
}

// Session describes the session that a sandbox is for.
type Session struct {
	// ID is the name by which the user knows the session. Key also tells it from the sessions of
	// other users of the same host or service. Key has at most 63 lower-case letters, digits and hyphens.
	ID, Key string
	// Repository is a name for what the repository's sessions share, or empty if there is no repository.
	// FirstRepository is what that name was when the session began, before any move of the repository.
	Repository, FirstRepository string

	// Checkout is the user's folder, and StartDir is where in it the session began.
	Checkout, StartDir string
	// Files is the folder on this machine that has the session's files: its worktree, or else Checkout.
	Files string
	// HostFolder, if set, is the folder to work in on the backend's host.
	// FirstAddress is the address of the session's first sandbox, if it has had one.
	HostFolder   string
	FirstAddress json.RawMessage
	// Git asks for a private git directory in the sandbox.
	Git bool
}

// InCheckout reports whether the session changes the user's own folder, and not a copy.
func (s Session) InCheckout() bool { return s.Files == s.Checkout }
