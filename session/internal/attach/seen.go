package attach

import (
	"strings"
	"sync"
)

// Seen has the mentions that the user has had in sight. No other mention is read from this machine, since
// the hidden lines of a paste may be anybody's. The zero value has none. Its methods may be called at the same time.
type Seen struct {
	mu    sync.Mutex
	words map[string]bool
}

// Note takes a message as the user has seen it, and the pastes that were folded away in it.
// A paste of nothing but paths counts as seen, since that is how a terminal passes on dragged files.
func (s *Seen) Note(shown string, folded []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, paste := range folded {
		s.set(paste, isOnlyPaths(paste))
	}
	s.set(shown, true)
}

func (s *Seen) set(text string, seen bool) {
	if s.words == nil {
		s.words = map[string]bool{}
	}
	for _, m := range findMentions(text) {
		s.words[m.readings[0].path] = seen
	}
}

func (s *Seen) has(m mention) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.words[m.readings[0].path]
}

func isOnlyPaths(text string) bool {
	for {
		if text = strings.TrimLeft(text, spaces); text == "" {
			return true
		}
		word, rest, quoted := cutQuoted(text)
		if !quoted {
			word, rest = cutWord(text)
		}
		if !isAnchored(word) && !looksLikePicture(word) {
			return false
		}
		text = rest
	}
}
