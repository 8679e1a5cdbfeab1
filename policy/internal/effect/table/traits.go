package table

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
	Vendored                    // a repository may carry its own copy

	Deep     // it goes into folders
	Edits    // it changes what it reads
	Packs    // it writes its archive
	Listed   // it reads the files that its input names
	Here     // it writes in its directory
	Unsure   // that it writes there is a guess
	Symbolic // its links start from their own folder
	Tests    // its operands name tests or files, not tasks

	User    // it changes the user's git settings, not the repository's
	Manages // it changes packages, which under Global are the machine's
	Global
	Installs // it installs for the machine, unless Staged
	Staged

	Saves    // it saves each URL in its directory
	Sends    // it sends data to its URLs
	Changes  // it changes a database
	Database // it changes a database, unless its queries only read

	Stdin     // without code or a script, it runs its standard input
	Posix     // its language is the shell's
	Dots      // its input may hold sqlite's dot commands
	Inline    // its command runs in this shell
	Elsewhere // its command runs on another system
	Fills     // it puts each item in place of a Mark, not at the end

	Lists     // it prints paths below those it reads
	Filter    // it prints some of the lines of its input
	Word      // it prints a number or a name
	Root      // it prints the workspace
	Installed // it prints the place of an installed tool
	Rewrites  // it prints something else after all
)

var traitNames = []string{
	"gnu", "long", "old", "own", "seek", "again", "bare", "report", "harmless", "vendored",
	"deep", "edits", "packs", "listed", "here", "unsure", "symbolic", "tests",
	"user", "manages", "global", "installs", "staged",
	"saves", "sends", "changes", "database",
	"stdin", "posix", "dots", "inline", "elsewhere", "fills",
	"lists", "filter", "word", "root", "installed", "rewrites",
}

// Has says whether t holds any of some.
func (t Traits) Has(some Traits) bool { return t&some != 0 }
