//go:build !linux

package jail

func leaveKeyring() {}
