// Package usage marks the errors that are a mistake in a request or in the
// settings. The session package returns them as its UsageError.
package usage

import (
	"errors"
	"fmt"

	"github.com/berth/berth/internal/hint"
)

type mistake struct{ error }

func (m mistake) Unwrap() error { return m.error }

// Wrap marks err as a mistake. It returns nil for nil.
func Wrap(err error) error {
	if err == nil {
		return nil
	}
	return mistake{err}
}

// Errorf begins a mistake, which its hint completes.
func Errorf(format string, args ...any) hint.Draft {
	return hint.For(Wrap(fmt.Errorf(format, args...)))
}

// Is reports whether err is or wraps a mistake.
func Is(err error) bool { return errors.As(err, new(mistake)) }
