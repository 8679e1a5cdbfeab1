package table

import (
	"embed"
	"fmt"
	"strings"
	"sync"
)

//go:embed *.txt
var files embed.FS

// programs is made at its first use, not at start-up.
var programs = sync.OnceValue(func() *index { return must(loadIndex()) })

// must is for errors in the table. Its text is part of the program, and a test parses all of it.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An index finds a program's section by any of its names. A session meets few programs, so only their sections are parsed.
type index struct {
	sections map[string]*section
	patterns []string // the names that hold a star, in the table's order
}

// A section has the lines of one program, with those of its options and subcommands.
type section struct {
	text   string
	once   sync.Once
	parsed *Entry
}

func loadIndex() (*index, error) {
	list, err := files.ReadDir(".")
	if err != nil {
		return nil, err
	}
	x := &index{}
	for _, file := range list {
		text, err := files.ReadFile(file.Name())
		if err == nil {
			err = x.add(string(text))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	return x, nil
}

// add cuts one file into sections.
func (x *index) add(text string) error {
	text = joinHeads(text)
	var current *section
	begin, end := 0, 0
	for line := range strings.Lines(text) {
		if names := programNames(line); names != nil {
			current = &section{}
			begin = end
			x.patterns = appendPatterns(x.patterns, names)
			if err := register(&x.sections, names, current); err != nil {
				return err
			}
		}
		end += len(line)
		if current != nil {
			current.text = text[begin:end]
		}
	}
	return nil
}

// programNames returns the names in a line that begins a program's section, and nil for any other line.
func programNames(line string) []string {
	head, _, _ := strings.Cut(line, " ")
	head, isProgram := strings.CutSuffix(strings.TrimSuffix(head, "\n"), ":")
	if !isProgram || line[0] == '\t' || line[0] == '#' {
		return nil
	}
	return strings.Split(head, "|")
}

// entry returns the program's entry. A nil section has none.
func (s *section) entry() *Entry {
	if s == nil {
		return nil
	}
	s.once.Do(func() { s.parsed = must(s.parse()) })
	return s.parsed
}

func (s *section) parse() (*Entry, error) {
	root := &Entry{}
	if err := root.read(s.text); err != nil {
		return nil, err
	}
	first, _, _ := strings.Cut(s.text, "\n")
	program := root.subs[programNames(first)[0]]
	program.parent = nil
	return program, nil
}
