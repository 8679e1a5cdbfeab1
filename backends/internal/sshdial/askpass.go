package sshdial

import (
	"bufio"
	"errors"
	"os"
	"strings"
	"syscall"
)

// askpassScript is ssh's SSH_ASKPASS. It passes a question to one named pipe beside it, and the answer back from another.
const askpassScript = `#!/bin/sh
printf '%s\000%s\000' "$SSH_ASKPASS_PROMPT" "$1" >"${0%/*}/questions" || exit
[ "$SSH_ASKPASS_PROMPT" != none ] || exit 0
IFS= read -r answer <"${0%/*}/answers" && printf '%s\n' "$answer"
`

// askpass receives the questions of one ssh.
type askpass struct {
	program string
	// prompts delivers each question. Any but a notification must be answered.
	prompts            chan prompt
	questions, answers *os.File
	closed             chan struct{}
}

// prompt is a question of ssh's.
type prompt struct {
	text string
	// kind is empty, confirm, or none for a notification, such as to touch a security key.
	kind string
}

// startAskpass makes its files in a private folder.
func startAskpass(folder string) (*askpass, error) {
	a := &askpass{program: folder + "/askpass", prompts: make(chan prompt), closed: make(chan struct{})}
	var questionsErr, answersErr error
	a.questions, questionsErr = openPipe(folder + "/questions")
	a.answers, answersErr = openPipe(folder + "/answers")
	// A child that is forked meanwhile would hold the script open for writing, and so keep it from running.
	syscall.ForkLock.RLock()
	scriptErr := os.WriteFile(a.program, []byte(askpassScript), 0o700)
	syscall.ForkLock.RUnlock()
	if err := errors.Join(questionsErr, answersErr, scriptErr); err != nil {
		a.close()
		return nil, err
	}
	go a.receive()
	return a, nil
}

// openPipe opens both ends of a new named pipe, so that neither side waits for the other to open it.
func openPipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

func (a *askpass) receive() {
	for fields := bufio.NewReader(a.questions); ; {
		kind, _ := fields.ReadString(0) // the next read fails too
		text, err := fields.ReadString(0)
		if err != nil {
			return
		}
		select {
		case a.prompts <- prompt{kind: strings.TrimSuffix(kind, "\x00"), text: strings.TrimSuffix(text, "\x00")}:
		case <-a.closed:
			return
		}
	}
}

// answer sends as much of a line as ssh reads.
func (a *askpass) answer(text string) error {
	line, _, _ := strings.Cut(text, "\n")
	_, err := a.answers.WriteString(line[:min(len(line), 1023)] + "\n")
	return err
}

func (a *askpass) close() {
	close(a.closed)
	// On macOS, closing a named pipe does not end a read from it.
	go func() {
		_, _ = a.questions.WriteString("\x00\x00")
		_ = a.questions.Close()
	}()
	_ = a.answers.Close() // what it still holds is for nobody
}

// fromHost reports whether the host has worded the question. ssh puts (user@host) before those.
func (p prompt) fromHost() bool { return strings.HasPrefix(p.text, "(") }

func (p prompt) isSecret() bool {
	return p.fromHost() || p.kind != "confirm" && !containsAny(p.text, []string{"(yes/no", "Please type 'yes'"})
}

// hasLastingAnswer reports whether the answer holds for the next login too.
// Any other question may be for a code that works once, or for a PIN whose tries are counted.
func (p prompt) hasLastingAnswer() bool {
	if p.fromHost() {
		_, question, _ := strings.Cut(p.text, ") ")
		return asksForPassword(question)
	}
	return containsAny(p.text, []string{"Enter passphrase for", "'s password: ", "key fingerprint is"})
}
