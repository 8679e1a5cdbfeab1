package effect

import (
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

// apply judges a command by what the table says of its arguments.
func (c *call) apply(m table.Call) {
	c.traits, c.uses = m.Traits, slices.Concat(m.Options, m.Operands)
	if m.Verb >= 0 {
		m.Subs = append(m.Subs, m.Verb)
		if verb := c.args[m.Verb]; strings.HasPrefix(verb.text, anything) || verb.glob && !strings.ContainsAny(verb.text, "/.") {
			c.find(Opaque, "runs "+shown(c.name)+" with a subcommand that is computed")
		}
	}
	c.spellSubcommand(m.Subs)
	for _, effect := range m.Effects {
		c.find(Kind(effect.Kind), effect.Reason)
	}
	before := c.state
	c.moveTo(table.Dir)
	c.useAll(m.Options)
	c.moveTo(table.Base)
	c.useAll(m.Operands)
	c.conclude(slices.ContainsFunc(m.Operands, isRead))
	if !c.traits.Has(table.Inline) {
		c.state = before
	}
}

func isRead(u table.Use) bool {
	return u.Role == table.Read || u.Role == table.Tree || u.Role == table.Name
}

func (c *call) arg(u table.Use) word { return c.args[u.Arg].with(u.Value) }

// rest returns an argument and all after it.
func (c *call) rest(u table.Use) []word { return append([]word{c.arg(u)}, c.args[u.Arg+1:]...) }

// withRole returns the arguments that have one of the roles.
func (c *call) withRole(roles ...table.Role) (words []word) {
	c.spend(len(c.uses))
	for _, u := range c.uses {
		if slices.Contains(roles, u.Role) {
			words = append(words, c.arg(u))
		}
	}
	return words
}

func (c *call) moveTo(role table.Role) {
	for _, dir := range c.withRole(role) {
		if c.touch(naming, dir); !c.spend(maxDirs * len(dir.text)) {
			return
		}
		c.change(func(s *state) { s.dirs = c.destinations(dir) })
	}
}

func (c *call) useAll(uses []table.Use) {
	for _, u := range uses {
		if u.Role != table.Text && c.spend(len(u.Value)) { // only one of the three knows each role
			c.usePath(u.Role, c.arg(u))
			c.useCode(u)
			c.useNetwork(u.Role, c.arg(u))
		}
	}
}

func (c *call) usePath(role table.Role, w word) {
	switch role {
	case table.Name:
		c.touch(naming, w)
	case table.Read, table.Tree:
		c.touch(pick(role == table.Tree || c.traits.Has(table.Deep), searching, reading), w)
		if c.traits.Has(table.Edits) {
			c.touch(changing, w)
		}
	case table.Mode:
		c.mode(w)
	case table.Config:
		c.touch(pick(c.setsGit(), writing, reading), w)
	case table.Change:
		c.touch(pick(isHarmlessDevice(w.text) && c.name == "touch", writing, changing), w)
	case table.Write:
		c.touch(writing, w)
	case table.Delete:
		c.touch(pick(c.traits.Has(table.Deep), wiping, deleting), w)
	case table.Download:
		c.touch(writing, w)
		c.files[c.absolute(w)] = downloaded
	case table.Archive:
		c.transfer(pick(c.traits.Has(table.Packs), writing, reading), w)
	case table.Source:
		c.transfer(searching, w)
		if c.traits.Has(table.Edits) {
			c.touch(deleting, w)
		}
	case table.Dest:
		c.transfer(writing, w)
	case table.Link:
		c.link(w)
	case table.Search:
		c.searchPath(w)
	case table.Maybe:
		c.guess(w)
	}
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// conclude judges what follows from the traits, once every argument is seen.
func (c *call) conclude(hasPaths bool) {
	here := word{text: "."}
	switch {
	case c.traits.Has(table.User) && c.setsGit():
		c.find(System, "changes the user's git settings")
	case c.traits.Has(table.Manages) && c.traits.Has(table.Global), c.traits.Has(table.Installs) && !c.staged():
		c.find(System, "changes what is installed outside the workspace")
	}
	if c.traits.Has(table.Here | table.Saves) {
		c.touch(pick(c.traits.Has(table.Unsure), guessing, changing), here)
	}
	if !hasPaths && c.traits.Has(table.Deep) && c.traits.Has(table.Filter) && (c.in.from == fromNowhere || c.name != "rg") {
		c.touch(searching, here)
	}
	if c.traits.Has(table.Listed) {
		for _, item := range c.items(c.content(c.in), true) {
			c.touch(searching, item)
		}
	}
	if c.traits.Has(table.Dots) && c.in.from != fromNowhere {
		c.sqlite(c.content(c.in))
	}
	if c.traits.Has(table.Stdin) && !c.ran {
		c.runInput()
	}
	c.concludeTraffic()
	c.print(hasPaths)
}

// mode judges an operand of chmod.
func (c *call) mode(w word) {
	isOctal := isNumber(w.text) && len(w.text) <= 5
	isSymbolic := strings.Trim(w.text, "ugoa+-=rwxXst,") == "" && strings.ContainsAny(w.text, "+-=")
	_, added, _ := strings.Cut(strings.ReplaceAll(w.text, "=", "+"), "+")
	switch digits := strings.TrimLeft(w.text, "0"); {
	case isOctal && len(digits) == 4 && digits[0] > '1', isSymbolic && strings.Contains(added, "s"):
		c.find(Privileges, "lets a file run as its owner or group")
	case !isOctal && !isSymbolic:
		c.touch(changing, w)
	}
}

// link judges what a link leads to. A symbolic link's target starts from the link's folder.
func (c *call) link(target word) {
	if names := c.withRole(table.Change); len(names) > 0 && c.traits.Has(table.Symbolic) && !path.IsAbs(target.text) {
		name := names[len(names)-1].text
		if !c.made[c.absolute(word{text: name})] && len(c.withRole(table.Link)) == 1 {
			name = path.Dir(name)
		}
		target = target.with(name + "/" + target.text)
	}
	c.touch(naming, target)
	c.touch(linking, target)
}
