// Package berth lets a model work on a real repository with nobody watching.
// The way in for Go programs is [github.com/berth/berth/session].
package berth

import "embed"

// Module has go.mod and go.sum. Berth compiles its helper programs with them, where a build carries none.
//
//go:embed go.mod go.sum
var Module embed.FS
