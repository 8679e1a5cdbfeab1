package tools

// Web searches and reads the web.
type Web interface{}

func webTools(Options) []tool { return nil }
