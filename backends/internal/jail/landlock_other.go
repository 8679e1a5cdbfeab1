//go:build !linux

package jail

import (
	"errors"
	"os"
)

func probeLandlock(int) (int, error) { return 0, errors.ErrUnsupported }

func newRuleset(int, []grant) (*os.File, error) { return nil, errors.ErrUnsupported }

// EnterLandlock needs Linux.
func EnterLandlock(int, ...string) error { return errors.ErrUnsupported }
