//go:build !linux

package proctree

func sameMemory(int, int) bool { return false }
