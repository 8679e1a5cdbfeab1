// Package berth lets a model work on a real repository with nobody watching.
// The way in for Go programs is [github.com/berth/berth/session].
package berth

import "embed"

// Module has go.mod and go.sum. Berth compiles its helper programs with them, where a build carries none.
//
//go:embed go.mod go.sum
var Module embed.FS

// Shared has the source of the packages that the helper programs share with Berth itself.
//
//go:embed internal/filelock/*.go internal/hint/*.go internal/idle/*.go
var Shared embed.FS
