//go:build !linux

package jail

import "errors"

func lend([]mount) error { return errors.ErrUnsupported }
