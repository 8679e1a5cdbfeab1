//go:build !linux

package jail

func leaveKeyring() error { return nil }
