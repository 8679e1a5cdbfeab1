//go:build !linux

package proctree

import "errors"

// Adopt fails: only Linux can keep orphans in a tree.
func Adopt() (release func(), err error) { return nil, errors.ErrUnsupported }
