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
		// Nobody is asked for a password while the system's ssh may get in without one.
		if name != "publickey" && l.handsOver && l.aborted == nil {
			if err := l.untried(state.AllowedMethods); err != nil {
				return nil, refusal{err}
			}
		}
		if method := l.method(name); method != nil {
			return method, nil
		}
	}
	if l.aborted != nil {
		return nil, refusal{l.aborted}
	}
	denial := l.denied(state.AllowedMethods)
	err := l.untried(state.AllowedMethods)
	switch {
	case err != nil && l.handsOver:
		return nil, refusal{err}
	case err != nil:
		return nil, refusal{fmt.Errorf("%s; %w", hint.Cause(denial), err)}
	case !l.handsOver && l.sets("controlpath"):
		return nil, refusal{fmt.Errorf("%w\n%w", denial, l.lacks("controlpath"))}
	}
	return nil, refusal{denial}
}

// untried returns an [unsupported] error if the system's ssh has a further way to log in that the host accepts.
func (l *login) untried(accepted []string) error {
	if l.keyring != nil && l.keyring.unsupportedKey != nil {
		return l.keyring.unsupportedKey
	}
	for _, way := range [][2]string{{"publickey", "pkcs11provider"}, {"gssapi-with-mic", "gssapiauthentication"}, {"hostbased", "hostbasedauthentication"}} {
		if method, keyword := way[0], way[1]; slices.Contains(accepted, method) && l.sets(keyword) {
			return l.lacks(keyword)
		}
	}
	return nil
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
	if len(questions) == 0 {
		l.banners.show(preface)
	}
	answers = make([]string, len(questions))
	for i, question := range questions {
		text := printable(fmt.Sprintf("(%s) %s", l.host, strings.TrimLeft(preface+"\n"+question, "\n")))
		preface = ""
		if !echo[i] && asksForPassword(question) {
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

// asksForPassword tells a host's question for a password from the rest, which may be for a code that works once.
func asksForPassword(question string) bool {
	question = strings.ToLower(strings.TrimSpace(question))
	return question == "password:" || strings.HasPrefix(question, "password for ")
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
