//go:build !linux

package lab

import (
	"errors"
	"syscall"
)

func (d *Docker) inNetwork(func() error) error { return errors.ErrUnsupported }
func inNetworkOf(int, func() error) error      { return errors.ErrUnsupported }
func ownNamespaces() *syscall.SysProcAttr      { return nil }
