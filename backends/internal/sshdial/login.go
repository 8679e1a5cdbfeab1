package sshdial

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/hint"
)

// login proves who the user is. It hands the library one key or answer at a
// time, since the library gives up on all keys when one cannot sign.
type login struct {
	*attempt
	keyring *keyring
	// prompts counts the tries at each method that asks.
	prompts map[string]int
	// password is the latest one sent. reused is set once the remembered one has been.
	password string
	reused   bool
	// aborted is the error of a question.
	aborted error
}

// next is the [ssh.ClientConfig.AuthCallback].
func (l *login) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if l.aborted != nil {
		return nil, refusal{l.aborted}
	}
	if err := cmp.Or(l.ctx.Err(), l.wire.failure()); err != nil {
		return nil, err
	}
	for _, name := range l.methods {
		if !slices.Contains(state.AllowedMethods, name) {
			continue
		}
		if method := l.method(name); method != nil {
			return method, nil
		}
	}
	return nil, refusal{cmp.Or(l.aborted, l.denied(state.AllowedMethods))}
}

// method returns nil once there is nothing more to try in that way.
func (l *login) method(name string) ssh.AuthMethod {
	if name == "publickey" {
		if l.keyring == nil {
			l.keyring = newKeyring(l)
		}
		return l.keyring.next()
	}
	if l.prompts[name]++; l.asker == nil || l.prompts[name] > l.passwordPrompts {
		return nil
	}
	if name == "password" {
		return ssh.PasswordCallback(func() (string, error) { return l.askPassword(fmt.Sprintf("Password for %s: ", l.host)) })
	}
	// A server may offer this method with nothing behind it. Only a question earns another try.
	tries := l.prompts[name]
	l.prompts[name] = l.passwordPrompts
	return ssh.KeyboardInteractive(func(title, instruction string, questions []string, echo []bool) ([]string, error) {
		l.prompts[name] = tries
		return l.answer(strings.TrimSpace(title+"\n"+instruction), questions, echo)
	})
}

// answer puts the server's questions, each under its name so that none passes for Berth's own.
func (l *login) answer(preface string, questions []string, echo []bool) (answers []string, err error) {
	answers = make([]string, len(questions))
	for i, question := range questions {
		text := printable(fmt.Sprintf("(%s) %s", l.host, strings.TrimLeft(preface+"\n"+question, "\n")))
		preface = ""
		// Anything else may be a code that works once.
		if word := strings.ToLower(strings.TrimSpace(question)); !echo[i] && (word == "password:" || strings.HasPrefix(word, "password for ")) {
			answers[i], err = l.askPassword(text)
		} else {
			answers[i], err = l.question(text, !echo[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func (l *login) askPassword(question string) (_ string, err error) {
	if earlier := l.passwords[l.host]; earlier != "" && !l.reused {
		l.password, l.reused = earlier, true
	} else {
		l.password, err = l.question(question, true)
	}
	return l.password, err
}

// question asks, and ends the login if that fails.
func (l *login) question(text string, secret bool) (string, error) {
	answer, err := l.ask(text, secret)
	l.aborted = cmp.Or(l.aborted, err)
	return answer, err
}

// remember keeps what made the login succeed.
func (l *login) remember() {
	if l.password != "" {
		l.passwords[l.host] = l.password
	}
	if l.keyring != nil {
		for _, path := range l.keyring.locked {
			l.skipped[path] = true
		}
	}
}

func (l *login) denied(accepted []string) error {
	facts := []string{"it takes " + printable(strings.Join(accepted, ", "))}
	cure := "check the user's name, and name a key that the host knows in terminal.ssh_key or load it with ssh-add"
	if l.asker == nil && (slices.Contains(accepted, "password") || slices.Contains(accepted, "keyboard-interactive")) {
		facts = append(facts, "nobody is there to type a password")
	}
	if k := l.keyring; k != nil {
		facts = append(facts, k.report()...)
		if len(k.locked) > 0 {
			cure = "load the key into an agent with ssh-add " + k.locked[0]
		}
	}
	return hint.Errorf("%s did not accept the login: %s", l.title(), strings.Join(facts, "; ")).Hint("%s", cure)
}
