//go:build !linux

package local

func leaveKeyring() {}
