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
	Debug   Role = "debug"   // is a command of a debugger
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
	Command, Line, Shell, Params, Script, Load, Startup, Flags, Code, Debug, Sed, Awk, SQLite, Query, Setting, Alias,
	Text, Mark, Maybe, URL, Relay, Endpoint, Sysctl, DSN, Method, Header, Body, Request,
}

func (r Role) takesRest() bool { return r == Command || r == Line || r == Params || r == Script }
