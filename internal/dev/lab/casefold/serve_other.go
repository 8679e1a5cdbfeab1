//go:build !linux

package casefold

import "errors"

func serve(_, _ string) error { return errors.ErrUnsupported }
