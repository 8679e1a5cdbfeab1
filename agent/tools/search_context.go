package tools

import (
	"context"
	"strconv"
	"strings"

	"github.com/berth/berth/policy/secret"
)

const (
	// cutBefore and cutAfter surround a result that is only a part of a long line.
	cutBefore, cutAfter = "[...] ", " [...]"
	// contextBytes limits how much is read from all files for one search. contextFile limits it for each file.
	contextBytes, contextFile = 16 << 20, 2 << 20
)

// searched is a file in which a search has found a match.
type searched struct {
	path, text string
	secrets    secret.Text
	// starts has the offset of each line, and then the offset of the file's end.
	starts []int
}

// maskInContext masks the results that cannot be judged without their file: a part of a long line, which may
// cut through a key, and a line that may belong to a private key.
func (o Options) maskInContext(ctx context.Context, results []string) {
	var file searched
	budget := contextBytes
	for i, result := range results {
		path, number, text := splitResult(result)
		part, isPart := strings.CutPrefix(text, cutBefore)
		if !isPart && !secret.MayBeKeyData(text) {
			continue
		}
		if path != file.path && budget > 0 {
			file = o.readSearched(ctx, path)
			budget -= max(len(file.text), contextBytes/256)
		}
		part = strings.TrimSuffix(part, cutAfter)
		masked, found := file.masked(path, number, part)
		if !found {
			masked = withoutContext(part, isPart)
		}
		if isPart {
			masked = cutBefore + masked + cutAfter
		}
		results[i] = result[:len(result)-len(text)] + masked
	}
}

// withoutContext removes whatever could be a part of a key, for a result whose file could not be read.
func withoutContext(text string, isPart bool) string {
	switch word := strings.TrimSpace(text); {
	case isPart:
		return secret.TrimStart(secret.TrimEnd(text))
	case len(word) >= 40 && secret.TrimEnd(word) == "":
		return "[this line may be a part of a key; see it with read_file]"
	}
	return text
}

// splitResult takes path:number:text apart. The path may hold colons.
func splitResult(result string) (path string, number int, text string) {
	for at := range len(result) {
		if result[at] == ':' {
			digits, rest, closed := strings.Cut(result[at+1:], ":")
			if number, err := strconv.Atoi(digits); closed && err == nil {
				return result[:at], number, rest
			}
		}
	}
	return "", 0, ""
}

func (o Options) readSearched(ctx context.Context, path string) searched {
	e, _ := o.Sandbox.Read(ctx, path, 0, 0, contextFile) // if the read fails, the results are masked without context
	file := searched{path: path, text: string(e.Data)}
	file.secrets = o.Secrets.Scan(file.text)
	file.starts = lineStarts(file.text)
	return file
}

// masked finds a part of a line in the file, and masks it as it stands there.
func (f searched) masked(path string, line int, part string) (string, bool) {
	if path != f.path || line < 1 || line >= len(f.starts) {
		return "", false
	}
	// A cut through a letter arrives as U+FFFD.
	part = strings.Trim(part, "\ufffd")
	at := strings.Index(f.text[f.starts[line-1]:f.starts[line]], part)
	if at < 0 {
		return "", false
	}
	at += f.starts[line-1]
	return f.secrets.Masked(at, at+len(part)), true
}
