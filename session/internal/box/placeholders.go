package box

// RestorePlaceholders has every later checkpoint of work first put the real values back into the files that held them.
// It is for an agent that sees placeholders, and writes files with tools of its own. It holds for the rest of the session.
func (b *Box) RestorePlaceholders() { b.files.RestorePlaceholders() }
