package tools

// Memory keeps notes between sessions.
type Memory interface{}

func memoryTools(Options) []tool { return nil }
