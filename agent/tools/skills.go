package tools

// Skills are procedures that the model can read.
type Skills interface{}

func skillTools(Options) []tool { return nil }
