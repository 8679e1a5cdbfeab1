// Package wire has the JSON values that the page and its lexer exchange, one reply for each request.
package wire

// A Request is some lines that follow each other. The file's name, or else the language's, chooses the rules.
type Request struct {
	File, Language string
	Lines          []string
}

// A Reply has the pieces of each line. It is empty for a language that the lexer does not know.
type Reply [][]Piece

// A Piece is a part of a line, with its class in the style sheet, if any.
type Piece struct{ Class, Text string }
