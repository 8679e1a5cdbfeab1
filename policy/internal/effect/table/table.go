// Package table knows what programs do with their arguments. The knowledge is
// in the text files beside it, whose format docs/effects.md gives.
package table

// Role is what a program does with one argument.
type Role string

// The roles of paths.
const (
	Name     Role = "name"     // is looked at, but not opened
	Read     Role = "read"     // is read, with all below it under Deep
	Tree     Role = "tree"     // is read with all below it
	Change   Role = "change"   // is made, or changed in place
	Write    Role = "write"    // is overwritten, even if it is a disk
	Delete   Role = "delete"   // is deleted, with all below it under Deep
	Download Role = "download" // is written with what the network gave
	Archive  Role = "archive"  // is written under Packs, and else read
	Link     Role = "link"     // is what a new link leads to
	Dir      Role = "dir"      // is where the program runs
	Base     Role = "base"     // is where the operands start from, but not the options
	Source   Role = "source"   // is a Tree, or host:path
	Dest     Role = "dest"     // is a Write, or host:path
	Mode     Role = "mode"     // is chmod's mode, or a Change
	Config   Role = "config"   // is a file of git's settings, which is changed if one is set
	Package  Role = "package"  // is the name, the path or the address of a package
	Search   Role = "search"   // is a list of folders that programs are found in
)

// The roles of code.
const (
	Command Role = "command" // with the words after it, is a command
	Line    Role = "line"    // with the words after it, is a shell line
	Shell   Role = "shell"   // is a shell line
	Params  Role = "params"  // with the words after it, is $0, $1... of that line
	Script  Role = "script"  // is a file of code; the words after it are its arguments
	Load    Role = "load"    // is a file of code
	Startup Role = "startup" // is a Load, if it is a path
	Flags   Role = "flags"   // is options for a runtime, some of which load code
	Code    Role = "code"    // is code in another language
	Sed     Role = "sed"
	Awk     Role = "awk"
	SQLite  Role = "sqlite"
	Query   Role = "query"   // is a statement for a database server
	Setting Role = "setting" // is a git setting: key=value, or a key and then a value
	Alias   Role = "alias"   // is a git command, or ! and a shell line
)

// The other roles.
const (
	Text     Role = "text"     // has no effect
	Mark     Role = "mark"     // stands for each item in a command
	Maybe    Role = "maybe"    // may be anything: a path that is written, or a task such as deploy
	URL      Role = "url"      // is an address or a host that is contacted
	Relay    Role = "relay"    // is a host that other programs will send through
	Endpoint Role = "endpoint" // is a path of a remote service
	Sysctl   Role = "sysctl"   // is a setting of the kernel, which is changed if it has a value
	DSN      Role = "dsn"      // is the name or the address of a database
	Method   Role = "method"   // is an HTTP method
	Header   Role = "header"   // is sent, which matters if it is computed
	Body     Role = "body"     // is sent, and may name a file after @
	Request  Role = "request"  // is a method, a URL or a field, as HTTPie takes them
)

var roles = []Role{
	Name, Read, Tree, Change, Write, Delete, Download, Archive, Link, Dir, Base, Source, Dest, Mode, Config, Package, Search,
	Command, Line, Shell, Params, Script, Load, Startup, Flags, Code, Sed, Awk, SQLite, Query, Setting, Alias,
	Text, Mark, Maybe, URL, Relay, Endpoint, Sysctl, DSN, Method, Header, Body, Request,
}

func (r Role) takesRest() bool { return r == Command || r == Line || r == Params || r == Script }

// Traits is a set of facts about a program, which its options may add to.
type Traits uint64

// The traits, in the order of traitNames.
const (
	gnu      Traits = 1 << iota // long options may be cut short
	long                        // -abc is one option
	old                         // the first word is options, even without a dash
	own                         // subcommands do not take these options
	seek                        // the subcommand may be any operand
	again                       // it only qualifies the subcommand that follows
	bare                        // without operands it only reports
	report                      // it only reports, whatever its entry says
	harmless                    // it does nothing at all

	Deep      // it goes into folders
	Edits     // it changes what it reads
	Packs     // it writes its archive
	Here      // it writes in its directory
	Saves     // it saves each URL in its directory
	Sends     // it sends data to its URLs
	Changes   // it changes a database
	Database  // it changes a database, unless its queries only read
	Stdin     // without code or a script, it runs its standard input
	Posix     // its language is the shell's
	Inline    // its command runs in this shell
	Elsewhere // its command runs on another system
	Lists     // it prints paths below those it reads
	Filter    // it prints some of the lines of its input
	Word      // it prints a number or a name
	Root      // it prints the workspace
	Installed // it prints the place of an installed tool
	Vendored  // a repository may carry its own copy
	Unsure    // what it writes is a guess
	Symbolic  // its links start from their own folder
	Rewrites  // what it prints is not whole lines of its input
	Fills     // it puts each item in place of a Mark, not at the end
	Tests     // its operands name tests or files, not tasks
	User      // its settings are the user's, not the repository's
	Manages   // it changes packages, which under Global are the machine's
	Global
	Installs // it installs for the machine, unless Staged
	Staged
)

var traitNames = []string{
	"gnu", "long", "old", "own", "seek", "again", "bare", "report", "harmless",
	"deep", "edits", "packs", "here", "saves", "sends", "changes", "database", "stdin", "posix", "inline",
	"elsewhere", "lists", "filter", "word", "root", "installed", "vendored", "unsure", "symbolic", "rewrites", "fills",
	"tests", "user", "manages", "global", "installs", "staged",
}

// Has says whether t holds any of some.
func (t Traits) Has(some Traits) bool { return t&some != 0 }

// Kinds are the names of effects, in the order of their numbers.
var Kinds = []string{"Opaque", "Outside", "Credentials", "Privileges", "System", "Remote", "Ruin"}

// Effect is something that a program does whatever its operands are.
type Effect struct {
	Kind   int
	Reason string
}

// Entry describes a program, a subcommand or an option.
type Entry struct {
	slots    []slot // the operands of a program, or the values of an option
	operands []slot // what an option turns its program's operands into
	traits   Traits
	effects  []Effect
	options  map[string]*Entry
	subs     map[string]*Entry
	patterns []string // the keys of subs that hold a star, in the table's order
	parent   *Entry
}

type slot struct {
	role     Role
	many     bool // role*
	attached bool // role?: only as -oVALUE or --option=VALUE
}

// Find returns a program's entry, or nil. A version after the name, as in python3.12, is ignored.
func Find(name string) *Entry {
	if e := programs().sub(name); e != nil {
		return e
	}
	end := len(name)
	for end > 0 && (name[end-1] >= '0' && name[end-1] <= '9' || name[end-1] == '.' || name[end-1] == '-') {
		end--
	}
	return programs().subs[name[:end]]
}

// Unknown is the entry for a program that the table lacks.
func Unknown() *Entry { return programs().subs["(unknown)"] }

// Variable returns the entry of an environment variable, or nil.
func Variable(name string) *Entry { return programs().subs["(variable)"].sub(name) }

// GitSetting returns the entry of a key of git's configuration, in lower case, or nil.
func GitSetting(key string) *Entry { return programs().subs["(git-setting)"].sub(key) }

// Traits returns those that hold whatever the arguments are.
func (e *Entry) Traits() Traits { return e.traits }
