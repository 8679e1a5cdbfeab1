// Package e2e tests the berth program as its users meet it: with real git, a
// real sandbox and a throwaway home. Only the model is scripted.
package e2e
