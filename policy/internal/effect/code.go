package effect

import (
	"slices"
	"strings"
)

// What code in the usual languages plainly does. It is Opaque whatever these find.
var (
	runningCalls = []string{"system", "popen", "exec", "execSync", "shell_exec", "passthru", "run", "call", "check_call", "check_output", "Popen", "execute"}
	wipingCalls  = []string{"rmtree", "rm_rf", "rm_r", "rmSync", "remove_tree"}
	sendingCode  = []string{
		".post(", ".put(", ".patch(", "requests.delete(", "httpx.delete(", "axios.delete(", ".post_form(", "->post(", "smtplib", "ftplib", "paramiko",
		"socket.socket(", "create_connection(", "net.connect(", "net.createconnection(", "tcpsocket", "io::socket", "fsockopen(", "sockaddr_in(",
		`"post"`, `'post'`, `"put"`, `'put'`, `"patch"`, `'patch'`, `method:"delete"`, `method:'delete'`, "put_object(", "upload_file(",
	}
	forkBombs = []string{"forkwhilefork", "forkwhile1", "whiletrue:os.fork()", "while1:os.fork()", "loop{fork}", "while(1){fork"}
)

func (c *call) inlineCode(code word) {
	c.ran = true
	c.find(Opaque, "runs inline code, which cannot be judged")
	c.readCode(code.text)
}

// debuggerCommands only step through a program and show its state.
var debuggerCommands = []string{"run", "r", "bt", "bt full", "backtrace", "where", "thread apply all bt", "info locals", "continue", "c", "quit", "q"}

// readCode looks for what code in another language plainly does.
func (c *call) readCode(code string) {
	var bare strings.Builder // the code without its strings
	foreign, local := false, false
	for rest := code; c.spend(0); {
		start := strings.IndexAny(rest, "'\"`")
		if start < 0 {
			bare.WriteString(rest)
			break
		}
		bare.WriteString(rest[:start])
		text, after := cutQuoted(rest[start+1:], rest[start])
		c.literalInCode(rest[:start], unescape(text), after)
		if strings.Contains(text, "://") || text == "localhost" || text == "127.0.0.1" {
			local = local || isLocal(hostOf(text))
			foreign = foreign || !isLocal(hostOf(text))
		}
		rest = after
	}
	squeezed := squeeze(code)
	opensWithData := containsAny(squeezed, "urlopen(", "request(") && containsAny(squeezed, "data=", ",open(", ",b'", `,b"`)
	if (foreign || !local) && (opensWithData || containsAny(squeezed, sendingCode...)) {
		c.find(Remote, "runs code that sends data out")
	}
	if containsAny(squeeze(bare.String()), forkBombs...) {
		c.find(Ruin, "is a fork bomb")
	}
}

func squeeze(code string) string { return strings.ToLower(strings.Join(strings.Fields(code), "")) }

// literalInCode judges a string that is the whole first argument of a call.
func (c *call) literalInCode(before, text, after string) {
	if strings.ContainsAny(text, "/.") && !strings.ContainsAny(text, " \n") {
		c.touch(naming, word{text: strings.Replace(text, "~", c.place.Home, 1)})
	}
	if after = strings.TrimSpace(after); after != "" && strings.IndexAny(after, "),;") != 0 {
		return
	}
	before = strings.TrimRight(before, "( ")
	callee := before[strings.LastIndexFunc(before, func(r rune) bool { return !isWordChar(r) })+1:]
	switch {
	case slices.Contains(wipingCalls, callee):
		c.touch(wiping, word{text: text})
	case slices.Contains(runningCalls, callee) && (callee == "system" || strings.Contains(text, " ")):
		if _, err := c.parse(text); err == nil {
			c.childShell(word{text: text}, nil, piped)
		}
	}
}

func isWordChar(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

// cutQuoted cuts text at the first delimiter that no backslash escapes.
func cutQuoted(text string, delimiter byte) (inside, after string) {
	return cutAt(text, delimiter, false)
}

// cutPattern returns what follows a regular expression, in whose brackets the delimiter is plain.
func cutPattern(text string, delimiter byte) (after string) {
	_, after = cutAt(text, delimiter, true)
	return after
}

func cutAt(text string, delimiter byte, skipBrackets bool) (inside, after string) {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == delimiter:
			return text[:i], text[i+1:]
		case text[i] == '\\':
			i++
		case text[i] == '[' && skipBrackets:
			first := min(i+2, len(text)) // a bracket that comes first is a member
			if n := strings.IndexByte(text[first:min(first+maxWords, len(text))], ']'); n >= 0 {
				i = first + n
			}
		}
	}
	return text, ""
}
