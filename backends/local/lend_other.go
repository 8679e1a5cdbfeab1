//go:build !linux

package local

import "errors"

func lend([]mount) error { return errors.ErrUnsupported }
