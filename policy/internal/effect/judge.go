package effect

import (
	"cmp"
	"slices"
)

// The bounds on the work for one line. Past any of them, the line is Unread.
const (
	maxLine      = 1 << 20 // bytes that are parsed
	maxWork      = 1 << 25 // bytes handled, and stepCost for each statement and word
	stepCost     = 64
	pathCost     = 8    // for each byte of a path that is judged
	maxDepth     = 100  // statements, expansions and wrappers in one another
	maxFrames    = 2000 // of the parser's stack
	maxWords     = 256  // from the braces of one word
	maxBindings  = 1024 // variables, functions and aliases
	maxDirs      = 8    // directories that the shell may be in
	maxPath      = 4096
	maxFindings  = 16 // of one kind, for one command
	maxReasonLen = 200
)

// judge follows one line.
type judge struct {
	place    place
	state    *state
	source   string // the text that is being walked
	commands []Command

	files     map[string]word // what the line has written, by path
	made      map[string]bool // the folders that it has made
	functions []*function
	frames    []*frame // the functions being called
	aliases   []string // those being expanded
	branching branching

	work, depth int
	exceeded    bool
}

// input is a command's standard input.
type input struct {
	from    origin
	content word // for fromFile, the path
}

type origin int

const (
	fromNowhere origin = iota
	fromPipe
	fromDocument
	fromFile
)

// piped is the input of a command that another program starts.
var piped = input{fromPipe, unknown}

// outcome is how a statement ends. After it, judge.state is the state if it succeeded.
type outcome struct {
	printed word
	failed  *state
}

func newJudge(at Place) *judge {
	p := newPlace(at)
	start := &state{dirs: []string{cmp.Or(p.Dir, p.Workspace, anything)}}
	return &judge{place: p, state: start, files: map[string]word{}, made: map[string]bool{}}
}

// either is the outcome of a statement that leaves the same state whether or not it fails.
func (j *judge) either(printed word) outcome { return outcome{printed, j.state} }

// surely is the outcome of a statement that cannot fail.
func (j *judge) surely(printed word) outcome {
	never := *j.state
	never.ended = true
	return outcome{printed, &never}
}

// unreadable notes a part of a word that the shell would run and the parser has left as text.
func (j *judge) unreadable(text string) {
	j.begin(Command{Text: fillHoles(text, placeholder)}).find(Opaque, "may run code that is hidden in "+shown(text))
}

// spend counts work, and says whether it may be done.
func (j *judge) spend(bytes int) bool {
	j.work += stepCost + bytes
	return j.within(j.work <= maxWork)
}

// within notes when a bound does not hold.
func (j *judge) within(holds bool) bool {
	j.exceeded = j.exceeded || !holds
	return holds
}

// descend says whether one more level may be entered. If so, ascend must follow.
func (j *judge) descend() bool {
	if !j.within(j.depth < maxDepth) || !j.spend(0) {
		return false
	}
	j.depth++
	return true
}

func (j *judge) ascend() { j.depth-- }

// distinct joins the commands that have one text, as a loop gives them.
func distinct(commands []Command) []Command {
	places := make(map[string]int, len(commands))
	kept := commands[:0]
	for _, c := range commands {
		i, seen := places[c.Text]
		if !seen {
			places[c.Text] = len(kept)
			kept = append(kept, c)
			continue
		}
		first := &kept[i]
		first.Fixed, first.Away = first.Fixed && c.Fixed, first.Away || c.Away
		for _, f := range c.Findings {
			first.add(f)
		}
		for _, s := range c.Spellings {
			if len(first.Spellings) < maxWords {
				first.spell(s)
			}
		}
	}
	return kept
}

func (c *Command) add(f Finding) {
	alike := 0
	for _, other := range c.Findings {
		if other.Kind == f.Kind {
			alike++
		}
	}
	if alike < maxFindings && !slices.Contains(c.Findings, f) {
		c.Findings = append(c.Findings, f)
	}
}

func (c *Command) spell(s string) {
	if s != c.Text && s != "" && !slices.Contains(c.Spellings, s) {
		c.Spellings = append(c.Spellings, s)
	}
}
