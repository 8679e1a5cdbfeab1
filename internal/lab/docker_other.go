//go:build !linux

package lab

import "errors"

func (d *Docker) inNetwork(func() error) error { return errors.ErrUnsupported }
