//go:build !linux

package guest

import "errors"

func dropRights(int) error { return errors.New("confinement needs Linux") }

func adoptOrphans() bool { return false }

func hideFromCommands() error { return nil }
