// Lexer splits source code into coloured pieces, for each request on its standard input.
package main

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"github.com/berth/berth/internal/ui/page/highlight/internal/wire"
)

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	// Matching a name against every language's patterns takes longer than colouring a hunk.
	byName := map[[2]string]chroma.Lexer{}
	for {
		var request wire.Request
		if requests.Decode(&request) != nil {
			return
		}
		name := [2]string{request.File, request.Language}
		if _, known := byName[name]; !known {
			byName[name] = lexerFor(request)
		}
		if replies.Encode(split(byName[name], request.Lines)) != nil {
			return
		}
	}
}

func lexerFor(request wire.Request) chroma.Lexer {
	if request.File != "" {
		return lexers.Match(request.File)
	}
	return lexers.Get(request.Language)
}

func split(lexer chroma.Lexer, lines []string) (reply wire.Reply) {
	if lexer == nil {
		return nil
	}
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, strings.Join(lines, "\n")+"\n")
	if err != nil {
		return nil
	}
	for _, line := range chroma.SplitTokensIntoLines(tokens.Tokens()) {
		var pieces []wire.Piece
		for _, token := range line {
			piece := wire.Piece{Class: classOf(token.Type), Text: strings.TrimSuffix(token.Value, "\n")}
			if last := len(pieces) - 1; last >= 0 && pieces[last].Class == piece.Class {
				pieces[last].Text += piece.Text
			} else {
				pieces = append(pieces, piece)
			}
		}
		reply = append(reply, pieces)
	}
	return reply
}

func classOf(kind chroma.TokenType) string {
	switch {
	case kind.InSubCategory(chroma.CommentPreproc), kind.InCategory(chroma.Keyword) && kind != chroma.KeywordType && kind != chroma.KeywordConstant:
		return "keyword"
	case kind.InCategory(chroma.Comment):
		return "remark"
	case kind.InSubCategory(chroma.LiteralString):
		return "string"
	case kind.InSubCategory(chroma.LiteralNumber), kind.InCategory(chroma.Keyword), kind == chroma.NameBuiltin, kind == chroma.NameAttribute:
		return "constant"
	case kind == chroma.NameFunction, kind == chroma.NameClass, kind == chroma.NameDecorator:
		return "name"
	case kind == chroma.NameTag, kind == chroma.GenericHeading, kind == chroma.GenericSubheading:
		return "tag"
	}
	return ""
}
