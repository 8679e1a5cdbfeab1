// Package backendtest is the conformance suite that every backend runs
// unchanged. Its commands need no more than busybox has. It looks at files
// only through the sandbox, and at processes too for as long as that answers.
package backendtest

import (
	"context"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/berth/berth/backends"
)

// Subject is one way to set a backend up.
type Subject struct {
	// Site describes a new sandbox. One that can expire does so after lifetime.
	Site func(t testing.TB, lifetime time.Duration) Site

	// NoBash says that commands get a plain sh.
	NoBash bool
	// NoTakeover says that a guest cannot outlive its connection, so none has to be driven out.
	NoTakeover bool
	// NoExpiry says that a sandbox stays until it is destroyed.
	NoExpiry bool
	// NoTerminals says that the sandbox has no pseudo-terminals.
	NoTerminals bool
	// Portable has the guest do without what only Linux has, so it cannot follow setsid.
	Portable bool
	// Elsewhere says that the sandbox has another kernel, so that its processes
	// cannot be seen to have ended once it has stopped answering.
	Elsewhere bool
}

// Site is where one sandbox is. Its processes must run on this machine's kernel, unless it is Elsewhere.
type Site struct {
	// Options are for the constructor that [Main] was given. They must survive
	// encoding/gob, and ask for a git directory.
	Options any
	// Left names what exists of the sandbox, such as its folder or its container.
	Left func() []string
	// Network is nil if the stream crosses none.
	Network Network
	// Kill, if set, ends the sandbox with its files, behind the backend's back.
	Kill func()
}

// Existing is [Site.Left] for a sandbox that is a folder on this machine.
func Existing(dir string) func() []string {
	return func() []string {
		if _, err := os.Lstat(dir); err != nil {
			return nil
		}
		return []string{dir}
	}
}

// Network fails the connections that it carries now. Later ones work.
type Network interface {
	// Cut closes them, frozen or not.
	Cut()
	// Freeze loses all that is sent on them.
	Freeze()
}

// newBackend is set by Main, since a process that is to be killed needs it outside any test.
var newBackend func(options any) backends.Backend

// takesBundles is set by Main, for a backend that is a [backends.Bundler].
var takesBundles bool

// Main runs a package's tests from its TestMain, with the constructor of its backend.
func Main[O any, B backends.Backend](m *testing.M, construct func(O, backends.Guests) B) {
	if os.Getenv(holderVariable) != "" {
		hold(construct)
		return
	}
	var err error
	guests.Dir, err = os.MkdirTemp("", "berth-guests-")
	must(err)
	defer os.RemoveAll(guests.Dir)
	_, err = guests.Program(context.Background(), runtime.GOOS, runtime.GOARCH)
	must(err)
	newBackend = func(options any) backends.Backend { return construct(options.(O), guests) }
	_, takesBundles = any(*new(B)).(backends.Bundler)
	m.Run()
}

// guests holds the guest, which is compiled once for all tests.
var guests backends.Guests

// Guests returns those that [Main] has compiled.
func Guests() backends.Guests { return guests }

// must is for where there is no test to fail.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

type check struct {
	name string
	// applies is false where the subject has declared that it cannot pass.
	applies bool
	run     func(*testing.T, Subject)
}

// Run runs the suite, each test in a sandbox of its own.
func Run(t *testing.T, s Subject) {
	for _, c := range []check{
		{"ShellStateCarriesOver", true, inBox(shellStateCarriesOver)},
		{"NextCommandWorks", true, inBox(nextCommandWorks)},
		{"DeletedDirectoryIsExplained", true, inBox(deletedDirectoryIsExplained)},
		{"NoTerminalAndNoInput", true, inBox(noTerminalAndNoInput)},
		{"OutputArrives", true, inBox(outputArrives)},
		{"CommandsAtTheSameTime", true, inBox(commandsAtTheSameTime)},

		{"InterruptEndsTheWholeTree", true, inBox(interruptEndsTheWholeTree)},
		{"TimeoutEndsOnlyItsOwnTree", true, inBox(timeoutEndsOnlyItsOwnTree)},
		{"ReaderThatLeavesEndsTheCommand", true, inBox(readerThatLeavesEndsTheCommand)},
		{"LeftoverOutputNeitherBlocksNorLeaks", true, inBox(leftoverOutputNeitherBlocksNorLeaks)},
		{"CommandSignalsItsParent", true, inBox(commandSignalsItsParent)},
		{"KilledParentLeavesNoOrphans", !s.Portable, inBox(killedParentLeavesNoOrphans)},
		{"Jobs", true, inBox(jobs)},

		{"ShellOnPipes", true, inBox(shellOnPipes)},
		{"ShellOnATerminal", !s.NoTerminals, inBox(shellOnATerminal)},
		{"ShellWithoutTerminals", s.NoTerminals, inBox(shellWithoutTerminals)},
		{"TerminalLosesNoOutput", !s.NoTerminals, inBox(terminalLosesNoOutput)},
		{"ShellEndsWithAllItStarted", !s.NoTerminals, inBox(shellEndsWithAllItStarted)},

		{"Read", true, inBox(read)},
		{"Write", true, inBox(write)},
		{"Search", true, inBox(search)},

		{"FilesTravelBothWays", true, inBox(filesTravelBothWays)},
		{"ApplyReplacesAndRemoves", true, inBox(applyReplacesAndRemoves)},
		{"ApplyThatFailsLeavesNoHalfFile", true, inBox(applyThatFailsLeavesNoHalfFile)},
		{"ChangesAreReported", true, inBox(changesAreReported)},
		{"Lists", true, inBox(lists)},
		{"GitDirIsApart", true, inBox(gitDirIsApart)},
		{"ExpectedChanges", true, inBox(expectedChanges)},
		{"ExpectedChangesAtTheSameTime", true, inBox(expectedChangesAtTheSameTime)},
		{"UnreadReportBlocksNothing", true, inBox(unreadReportBlocksNothing)},
		{"PacksFillTheWorkspace", true, inBox(packsFillTheWorkspace)},

		{"PortsCarryBytesAndHalfClose", true, withPort(portsCarryBytesAndHalfClose)},
		{"StalledConnectionHoldsUpNothing", true, withPort(stalledConnectionHoldsUpNothing)},
		{"ConnectionsAreBounded", true, withPort(connectionsAreBounded)},
		{"PortsEndAndReturnWithTheGuest", true, withPort(portsEndAndReturnWithTheGuest)},
		{"NetworkIsWhatTheLayoutSays", true, inBox(networkIsWhatTheLayoutSays)},

		{"BundleIsSharedAndReadOnly", takesBundles, bundleIsSharedAndReadOnly},
		{"BundlesComeAndGoAndTheWorkStays", takesBundles, bundlesComeAndGoAndTheWorkStays},

		{"CloseEndsProcessesAndKeepsFiles", true, inBox(closeEndsProcessesAndKeepsFiles)},
		{"LostInMidCommand", true, lostInMidCommand},
		{"SecondConnectTakesOver", !s.NoTakeover, secondConnectTakesOver},
		{"Destroy", true, destroy},
		{"DestroyEndsAGuest", !s.NoTakeover, inBox(destroyEndsAGuest)},
		{"BerthIsKilled", true, berthIsKilled},

		{"BerthSleeps", true, berthSleeps},
		{"BerthIsKilledInItsSleep", !s.NoTakeover, berthIsKilledInItsSleep},
		{"ConnectionDrops", !s.NoTakeover, connectionDrops},
	} {
		if c.applies {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				c.run(t, s)
			})
		}
	}
}

func inBox(test func(*Box)) func(*testing.T, Subject) {
	return func(t *testing.T, s Subject) { test(Open(t, s)) }
}
