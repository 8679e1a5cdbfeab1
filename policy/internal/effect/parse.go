package effect

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var errTooDeep = errors.New("nested too deeply")

// shallowReader stops the parser, which recurses without a limit, before it can overflow the stack.
type shallowReader struct{ *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if r.Len() > 0 && int64(r.Len()) < r.Size() && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

// parse returns the statements before the first error.
func (j *judge) parse(text string) (stmts []*syntax.Stmt, err error) {
	if !j.spend(len(text)) {
		return nil, nil
	}
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash))
	for stmt, stmtErr := range parser.StmtsSeq(shallowReader{strings.NewReader(text)}) {
		if stmtErr != nil {
			err = stmtErr
		} else if err == nil && j.within(len(stmts) < maxWork/stepCost) {
			stmts = append(stmts, stmt)
		}
	}
	return stmts, err
}

// script follows shell text in the present shell.
func (j *judge) script(text string, in input) outcome {
	if !j.within(len(text) <= maxLine) {
		text = text[:maxLine]
	}
	stmts, err := j.parse(text)
	result := j.walkFrom(text, stmts, in)
	if err == nil {
		return result
	}
	if j.within(!errors.Is(err, errTooDeep)) {
		j.begin(Command{Text: fillHoles(text, placeholder)}).find(Opaque, "does not parse as a shell line: "+shown(err.Error()))
	}
	if len(stmts) > 0 {
		text = text[min(len(text), int(stmts[len(stmts)-1].End().Offset())):]
	}
	j.salvage(text)
	return j.either(unknown)
}

func (j *judge) walkFrom(source string, stmts []*syntax.Stmt, in input) outcome {
	outer := j.source
	j.source = source
	defer func() { j.source = outer }()
	return j.list(stmts, in)
}

// salvage follows the pieces of broken text that parse alone, since bash may accept what the parser does not.
func (j *judge) salvage(text string) {
	for line := range strings.Lines(text) {
		if j.tryPiece(line) {
			continue
		}
		for piece := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|()`", r) }) {
			words := strings.Fields(piece)
			for len(words) > 0 && syntax.IsKeyword(words[0]) {
				words = words[1:]
			}
			if piece = strings.Join(words, " "); !j.tryPiece(piece) {
				j.tryPiece(strings.ReplaceAll(strings.ReplaceAll(piece, `"`, ""), "'", ""))
			}
		}
	}
}

func (j *judge) tryPiece(piece string) bool {
	stmts, err := j.parse(strings.ToValidUTF8(piece, aName))
	if err == nil {
		j.settle(j.walkFrom(piece, stmts, piped))
	}
	return err == nil
}

// written returns a node as it stands in the source.
func (j *judge) written(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(j.source))
	return j.source[min(int(node.Pos().Offset()), end):end]
}
