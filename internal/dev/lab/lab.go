// Package lab starts real servers for tests and benchmarks. Each is private to
// the process that started it, and ends with that process however it ends.
package lab
