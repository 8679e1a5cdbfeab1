package agent

// Tail is the last lines that the running command has printed, as plain text. Each takes the place of the one before,
// and the empty tail says that the command has ended. Only an attended chat emits it.
type Tail string

// Type implements [Event].
func (Tail) Type() string { return "" }

// Attached is a file or a folder that the user has named in a chat's message.
type Attached struct {
	Path string
	// Content says what goes along with the message, such as "12 lines". If it is empty, Problem says why nothing does.
	Content, Problem string
}

// Type implements [Event].
func (Attached) Type() string { return "" }
