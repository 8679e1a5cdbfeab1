package store

// State is where a session stands.
type State string

// The states. Waiting and Crashed are worked out by a reader: both are stored as Running,
// and Crashed is stored as such only once another process has taken the session.
const (
	Running   State = "running"
	Waiting   State = "waiting"
	Finished  State = "finished"
	Crashed   State = "crashed"
	Merged    State = "merged"
	Discarded State = "discarded"
)

// Live reports whether some process is driving the session.
func (s State) Live() bool { return s == Running || s == Waiting }

// Location says where a session's files live.
type Location int

// The locations.
const (
	// InWorktree is a copy of the session's own, whose changes come back as a branch.
	InWorktree Location = iota
	// InCheckout is the user's own folder, which has checkpoints and no branch.
	InCheckout
	// OnSSHHost is a folder that Berth never copies, so it has neither checkpoints nor a branch.
	OnSSHHost
)

// Location returns where the session's files live.
func (s Session) Location() Location {
	switch {
	case s.Project != "":
		return OnSSHHost
	case s.InPlace:
		return InCheckout
	}
	return InWorktree
}

// SetLocation notes where the session's files live. The folder is that on the SSH host, and empty for any other location.
func (s *Session) SetLocation(location Location, folder string) {
	s.InPlace = location != InWorktree
	s.Project = folder
}

// HasCheckpoints reports whether Berth sees the files in this location.
func (l Location) HasCheckpoints() bool { return l != OnSSHHost }

// OwnsRepo reports whether the session's work is in a repository of its own, and in neither the user's nor a parent's.
func (s Session) OwnsRepo() bool { return s.Private && s.Lender == "" }

// Passed reports whether the session's files have passed their check.
func (s Session) Passed() bool { return s.Verified != nil && s.Verified.Passed }

// Internal reports whether the user knows nothing of the session: it runs a check or a preparation, or its winning attempt has taken its place.
func (s Session) Internal() bool { return s.Role.Throwaway() || s.Winner != "" }

// BeginTurn marks the session as running, and forgets how its last turn has ended.
func (s *Session) BeginTurn() {
	s.State = Running
	s.StopReason = ""
	s.StopDetail = ""
	s.Error = ""
	s.ExitCode = nil
	s.Kept = false
	s.Queued = false
}
