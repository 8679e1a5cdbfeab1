package effect

import (
	"slices"
	"strings"
)

// awkOperators are those of two characters that could be mistaken for a redirection or a pipe, or that end a value.
var awkOperators = []string{"||", "|&", ">>", ">=", "<=", "++", "--"}

// awk judges the parts of an awk program that read, write or run something.
func (c *call) awk(program word) {
	if program.text == anything {
		c.find(Opaque, "runs an awk program that is computed")
	}
	tokens := c.awkTokens(program.text)
	depth, printing, getting := 0, false, false
	for i, token := range tokens {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		case ";", "\n", "}":
			printing, getting = false, false
		case "print", "printf":
			printing, depth = true, 0
		case "getline":
			getting = true
		case "system":
			c.childShell(awkString(tokens, i+2), nil, piped)
		case "|", "|&":
			c.childShell(awkString(tokens, pick(printing, i+1, i-1)), nil, piped)
		case ">", ">>":
			if printing && depth == 0 {
				c.touch(writing, awkString(tokens, i+1))
			}
		case "<":
			if getting {
				c.touch(reading, awkString(tokens, i+1))
			}
		case "@":
			c.find(Opaque, "has awk load or call code by name")
		}
	}
	if strings.Contains(program.text, `"/inet`) {
		c.find(Remote, "has awk open a connection")
	}
}

// awkString returns the value at a place if it is a string with nothing joined to it.
func awkString(tokens []string, i int) word {
	ends := func(at int, marks string) bool {
		return at < 0 || at >= len(tokens) || strings.Contains(marks, tokens[at][:1])
	}
	if i < 0 || i >= len(tokens) || tokens[i][0] != '"' || !ends(i-1, "({;\n|<>") || !ends(i+1, ")};\n|") {
		return unknown
	}
	return word{text: unescape(tokens[i][1:])}
}

// awkTokens cuts a program up. A string keeps its first quote, and a regular expression is one slash.
func (c *call) awkTokens(text string) (tokens []string) {
	for text != "" && c.spend(0) {
		token, rest := text[:1], text[1:]
		switch {
		case token == " " || token == "\t":
			token = ""
		case strings.HasPrefix(text, "\\\n"):
			token, rest = "", text[2:]
		case token == "\n" && len(tokens) > 0 && tokens[len(tokens)-1] == ",":
			token = ""
		case token == "#":
			_, rest, _ = strings.Cut(rest, "\n")
			token = "\n"
		case token == `"`:
			token, rest = cutQuoted(rest, '"')
			token = `"` + token
		case token == "/" && (len(tokens) == 0 || !endsValue(tokens[len(tokens)-1])):
			rest = cutPattern(rest, '/')
		case isWordChar(rune(text[0])):
			rest = strings.TrimLeftFunc(text, isWordChar)
			token = text[:len(text)-len(rest)]
		case len(text) > 1 && slices.Contains(awkOperators, text[:2]):
			token, rest = text[:2], text[2:]
		}
		if text = rest; token != "" {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// endsValue says whether a slash after the token divides.
func endsValue(token string) bool {
	return token != "print" && isWordChar(rune(token[0])) || strings.ContainsAny(token[:1], `")]`+holes) || token == "++" || token == "--"
}
