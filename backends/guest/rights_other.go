//go:build !linux

package guest

import "errors"

func dropRights(int) (starter, error) { return nil, errors.New("confinement needs Linux") }

func adoptOrphans() bool { return false }

func hideFromCommands() error { return nil }
