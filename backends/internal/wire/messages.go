package wire

import (
	"time"

	"github.com/berth/berth/backends/change"
)

// Request begins a call. Exactly one field is set, apart from Report.
type Request struct {
	Start  *Start   `json:",omitempty"`
	Run    *Command `json:",omitempty"`
	Shell  *Shell   `json:",omitempty"`
	Job    *JobCall `json:",omitempty"`
	Read   *Read    `json:",omitempty"`
	Search *Search  `json:",omitempty"`
	Sync   *Sync    `json:",omitempty"`
	// Write is the path of a file, whose content is replaced with that of the one file that follows the request.
	Write *string `json:",omitempty"`
	// Unpack names a tree in the packs to write into the workspace.
	Unpack string `json:",omitempty"`
	// Export has NAME=value for variables that all later commands get, unless they are Plain.
	// In a value, $NAME and ${NAME} stand for a variable that commands have, and $PWD for the workspace.
	Export []string `json:",omitempty"`
	// Strip readies the sandbox to be kept as an environment. Its result says whether ignored files lay outside its Only.
	Strip *Strip `json:",omitempty"`
	// Roots answers [Started.LacksRoots].
	Roots []byte `json:",omitempty"`
	// Silence asks how long no command has printed anything.
	Silence bool `json:",omitempty"`
	// Latest asks for the end of the output of the command that is being waited for. Its result is a [Latest].
	Latest bool `json:",omitempty"`
	// Look asks what the workspace has at some paths, which are relative to it. Its result is a [Found] for each.
	Look []string `json:",omitempty"`
	// Quiet ends every process that commands have left running.
	Quiet bool `json:",omitempty"`
	// Ceilings asks for a text that says which ceilings hold.
	Ceilings bool `json:",omitempty"`
	// Gateway has the guest listen on [GatewayPort], unless it does already. Its result is the address.
	Gateway bool `json:",omitempty"`
	// Accept waits for a connection to [ProxyPort], to [GatewayPort] or to an address in [Ports].
	// Dial connects to an address of the sandbox's loopback. After the empty
	// result of either, the call is a [Socket].
	Accept string `json:",omitempty"`
	Dial   string `json:",omitempty"`

	// Report has a list of the workspace's changes, and an empty result, follow the result.
	Report bool `json:",omitempty"`
}

// Start is the first request.
type Start struct {
	Layout
	Options
}

// Options are what a guest needs to know of the repository.
type Options struct {
	// Dir is where commands start, relative to the workspace.
	Dir  string
	Hash change.Hash
	// Ignore holds the ignore rules that do not come from the workspace's own files.
	Ignore []byte
	// IgnoreCase has the ignore rules match in any letter case.
	IgnoreCase bool
	// Portable does without what only Linux has, so that Linux can test it.
	Portable bool
	Ports    Ports
	// Stores are the host's folders in which the workspace's changes are kept. The guest is not told of them.
	Stores []string `json:"-"`
	// Resumption is for the link below the calls, if the stream has one.
	Resumption Resumption `json:"-"`
}

// ProxyPort stands for the address of the proxy, which a guest offers where the network is allowlist.
const ProxyPort = "proxy"

// GatewayPort stands for the address at which a hosted agent reaches its model.
const GatewayPort = "gateway"

// Ports says what a guest offers on the sandbox's loopback. An address is
// host:port, where localhost stands for both 127.0.0.1 and ::1.
type Ports struct {
	// Required are addresses without which the guest does not start. Optional
	// ones that it cannot have are left to the proxy.
	Required, Optional []string
	// ProxyLoopback has commands use the proxy for the loopback too.
	ProxyLoopback bool
	// Env beats the variables of commands. A name alone removes one.
	Env   []string
	Trust Trust
	// CargoConfig is for cargo's config.toml, unless the sandbox has its own.
	CargoConfig string `json:",omitempty"`
}

// Strip removes all from the workspace but its ignored files.
type Strip struct {
	// Key is the value of the mark that the environment's sandboxes start with.
	Key string
	// Drop has ignored files that go too.
	Drop []string
	// Ignored files stay only at and below the paths in Only, unless AllIgnored is set.
	Only       []string
	AllIgnored bool
}

// Command is a shell line to run.
type Command struct {
	Line []byte
	// Dir, relative to the workspace, is for this command alone.
	Dir string
	// Timeout is zero for none.
	Timeout time.Duration
	// Background makes the command a job, which has an input.
	Background bool
	// Isolated neither takes nor leaves the shell's directory and variables.
	Isolated bool
	// Plain, with Isolated, does without the variables of [Request.Export] too.
	Plain bool `json:",omitempty"`
	// Stream sends all output as it comes, in place of the result's excerpt.
	Stream bool
	// KeepAbove, unless it is zero, has an output of more bytes than that kept in a temporary file, which lasts as long as the guest.
	KeepAbove int `json:",omitempty"`
}

// MaxKeptOutputs is the number of outputs that are kept, and MaxKeptBytes how much of each.
const (
	MaxKeptOutputs = 8
	MaxKeptBytes   = 16 << 20
)

// Shell runs a shell for a person, or a program in its place. The host goes on with values of [Input], and
// closes the call to end it early. Output comes as a command's, and then a [Result].
type Shell struct {
	// Terminal is nil for a shell on pipes.
	Terminal *Terminal
	// Line, if set, is a shell line that runs in place of the shell.
	Line []byte `json:",omitempty"`
}

// Terminal describes a pseudo-terminal.
type Terminal struct {
	// Name is the value of TERM.
	Name string
	Size Size
}

// Size is a window's, in characters.
type Size struct{ Rows, Columns uint16 }

// Input is one thing that happens at the person's end of a [Shell].
type Input struct {
	Data []byte `json:",omitempty"`
	Size *Size  `json:",omitempty"`
	// End closes the shell's input, or hangs its terminal up.
	End bool `json:",omitempty"`
}

// Result is what is known of a command.
type Result struct {
	// Job is the number of a background command, counted from 1.
	Job     int
	Line    string
	Running bool
	// Code is the exit code, or 128 plus the signal.
	Code     int
	TimedOut bool
	// Stopped says that the host had the command killed.
	Stopped bool
	// Dir is the shell's directory afterwards, if the command changed it.
	Dir string
	// Note says what else the command's author should know.
	Note string
	// DiskLeft is set once when a disk of the sandbox is nearly full. It says what that still has.
	DiskLeft string `json:",omitempty"`

	// The output since it was last asked for, less Omitted bytes in the middle.
	Head, Tail []byte
	Omitted    int64
	// Kept is the file, if any, that has that output. KeptInPart says that it has only the beginning.
	Kept       string `json:",omitempty"`
	KeptInPart bool   `json:",omitempty"`
}

// MaxLatest is the most bytes in a [Latest]. A whole private key fits, so that it is recognised.
const MaxLatest = 16 << 10

// Latest is the end of a running command's output so far.
type Latest struct {
	Data []byte
	// Cut says that there was output before Data.
	Cut bool
}

// MaxJobs is the most that a list of background commands holds. It has the latest.
const MaxJobs = 200

// JobCall acts on a background command. Its result is a list of [Result].
type JobCall struct {
	// Action is list, poll, wait, write or kill.
	Action  string
	Job     int
	Data    string
	Timeout time.Duration
}

// Read asks for the lines of a file from Line, counted from 1. Its result is an [Excerpt].
type Read struct {
	Path string
	// Lines is zero for as many as fit in Bytes.
	Line, Lines, Bytes int
	// Beneath refuses a path that leads out of the workspace, even by a link.
	Beneath bool `json:",omitempty"`
}

// MaxLooks is the most paths that one request looks at, and MaxNames the most names that are listed of a folder.
const (
	MaxLooks = 256
	MaxNames = 200
)

// Found is what the workspace has at a path. The zero value is nothing.
type Found struct {
	Folder, File bool
	// Problem says why what is there cannot be used, as with a link that leads out of the workspace.
	Problem string
	// Names are the first of a folder's entries, each on a line. A folder's name ends with a slash. More counts the others.
	Names string
	More  int
}

// MaxExcerpt is the most that one Read returns.
const MaxExcerpt = 64 << 20

// Excerpt is a part of a file.
type Excerpt struct {
	Data []byte `json:"-"`
	// Size is that of the whole file.
	Size int64
	// Skipped counts the lines before Data.
	Skipped int
	// More says that the file goes on after Data.
	More bool
}

// Search looks for a regular expression in files, or for a glob in their
// names. Its result is [Matches].
type Search struct {
	Pattern    string
	Names      bool
	Path       string
	Glob       string
	Limit      int
	IgnoreCase bool `json:",omitempty"`
	// Context is the number of lines to return on each side of a match. PathsOnly returns the files' paths in place of any lines.
	Context   int  `json:",omitempty"`
	PathsOnly bool `json:",omitempty"`
}

// MaxMatches is the most that one Search finds.
const MaxMatches = 2000

// Matches is what a search found: paths, or lines as path:number:text.
type Matches struct {
	Lines []string
	// More says that the search stopped at its limit.
	More bool
}

// Sync calls a method of [change.Files]. A list of files follows the request,
// and another comes before the result.
type Sync struct {
	Method SyncMethod
	Folder FolderName `json:",omitempty"`
	// Below is the folder to work on, relative to the home, for [InHome].
	Below string `json:",omitempty"`
	// Like sums up the files that a List is expected to find. Its result says for which groups they do.
	Like []byte `json:",omitempty"`
}

// FolderName names one of a sandbox's folders.
type FolderName string

// The folders.
const (
	InWorkspace FolderName = ""
	InGitDir    FolderName = "git"
	InPacks     FolderName = "packs"
	InState     FolderName = "state"
	InHome      FolderName = "home"
)

// SyncMethod names a method of [change.Files].
type SyncMethod string

// The methods.
const (
	List    SyncMethod = "list"
	Changes SyncMethod = "changes"
	Fetch   SyncMethod = "fetch"
	Apply   SyncMethod = "apply"
)
