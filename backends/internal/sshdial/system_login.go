package sshdial

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/hint"
)

// relayInterval is how often what ssh has printed during a login is passed on.
const relayInterval = 100 * time.Millisecond

// errHeld means that ssh has given up on a host that waits for a person to follow a link.
var errHeld = errors.New("ssh has not waited for the link to be followed")

// systemLogin is one run of the system's ssh, until its shell answers.
type systemLogin struct {
	*Dialer
	sshMode
	client  *systemClient
	askpass *askpass
	clock   *clock
	banners *banners
	// given holds the lasting answers of this login, by question.
	given map[string]string
	// logShown is how many bytes of ssh's log have been passed on.
	logShown int
}

// runSSH logs in with the system's ssh, which also starts the shell.
func (d *Dialer) runSSH(ctx context.Context, mode sshMode) (*systemClient, error) {
	folder, err := newScratch(d.system.configText(mode, d.ask != nil))
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	l := &systemLogin{Dialer: d, sshMode: mode, given: map[string]string{}}
	if l.askpass, err = startAskpass(folder); err != nil {
		return nil, err
	}
	defer l.askpass.close()
	environ := append(slices.Clone(d.system.environ), "SSH_ASKPASS="+l.askpass.program, "SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS_PROMPT=")
	if l.client, err = startSystemClient(d.system, folder, environ); err != nil {
		return nil, err
	}

	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	l.clock = startClock(l.limit(), func() { cancel(errTimeout) })
	defer l.clock.stop()
	l.banners = &banners{name: d.String(), notice: d.notice, memory: d.memory, clock: l.clock}
	if err := l.await(limited); err != nil {
		_ = l.client.Close() // err says more
		return nil, err
	}
	maps.Copy(d.memory.answers, l.given)
	d.memory.reachedBySystem = true
	if mode.useMaster {
		go l.client.watchMaster()
	}
	return l.client, nil
}

// limit returns the time for the login. Without a master, ssh has limits of its own, which come first.
func (l *systemLogin) limit() (total time.Duration) {
	for _, h := range l.system.hops {
		total += h.timeout()
		if !l.useMaster {
			total += h.aliveInterval() * time.Duration(h.aliveCount())
		}
	}
	return total
}

// await passes on banners and questions until the shell answers, or ssh ends.
func (l *systemLogin) await(ctx context.Context) error {
	greeted := make(chan bool, 1)
	go func() { greeted <- l.client.greet(l.useMaster) }()
	for ticks := time.Tick(relayInterval); ; {
		select {
		case <-ticks:
			l.relay()
		case p := <-l.askpass.prompts:
			l.relay()
			if err := l.reply(ctx, p); err != nil {
				return err
			}
		case loggedIn := <-greeted:
			if !loggedIn {
				return l.failure()
			}
			l.banners.show(l.client.stderr.news())
			return nil
		case <-ctx.Done():
			return unreachable{hint.Errorf("cannot reach %s with %s: %w in %v", l.Dialer, l.system.program, errTimeout, l.clock.limit).
				Hint("see whether `ssh %s true` works", l.system.target.alias)}
		}
	}
}

// relay shows what ssh has printed. Some versions put the host's instructions in their log.
func (l *systemLogin) relay() {
	l.banners.show(l.client.stderr.news())
	if log := l.client.readLog(); len(log) > l.logShown {
		if news := log[l.logShown:]; !containsAny(news, outages) { // ssh is about to end, and failure reports that
			l.banners.show(news)
		}
		l.logShown = len(log)
	}
}

func (l *systemLogin) reply(ctx context.Context, p prompt) error {
	if p.kind == "none" {
		l.clock.extend(personLimit)
		if l.notice != nil {
			l.notice(tidy(p.text))
		}
		return nil
	}
	answer, known := l.memory.answers[p.text]
	// A question that comes again has had a wrong answer.
	if _, again := l.given[p.text]; again || !known {
		if l.ask == nil {
			return hint.Errorf("cannot log in to %s: nobody is there to answer %q", l.Dialer, tidy(p.text)).Hint("run Berth on a terminal, or use an agent")
		}
		delete(l.memory.answers, p.text)
		resume := l.clock.pause()
		var err error
		answer, err = l.ask(ctx, printable(p.text), p.isSecret())
		resume()
		if err != nil {
			return err
		}
	}
	if p.hasLastingAnswer() && l.system.marksQuestions() {
		l.given[p.text] = answer
	}
	return l.askpass.answer(answer)
}

// marksQuestions reports whether a question's text tells who asks it. Only then is an answer safe to repeat.
func (s *system) marksQuestions() bool {
	// ssh has marked the host's questions since 8.5, and known SessionType since 8.7.
	if s.hops[0].values["sessiontype"] == "" {
		return false
	}
	names := map[string]bool{}
	for _, h := range s.hops {
		names[h.values["user"]+"@"+cmp.Or(h.values["hostkeyalias"], h.values["hostname"])] = true
	}
	return len(names) == len(s.hops)
}

// failure returns why ssh has ended without logging in.
func (l *systemLogin) failure() error {
	log := l.client.lastWords()
	words := log
	// A jump host's ssh and a ProxyCommand write to standard error. Without them, it holds only banners.
	if target := l.system.hops[0]; target.values["proxyjump"]+target.values["proxycommand"] != "" || log == "" {
		words = tidy(l.client.stderr.early.String() + "\n" + log)
	} else {
		l.banners.show(l.client.stderr.news())
	}
	if l.banners.hasLink && !l.patient && strings.Contains(words, "timed out") {
		return errHeld
	}
	err := l.system.failure(l.String(), log, cmp.Or(words, "it has ended without a word"), l.memory.reachedBySystem)
	if l.ask != nil && unix.Access(l.askpass.program, unix.X_OK) != nil {
		return hint.For(err).Hint("ssh can ask its questions only if TMPDIR is a folder from which programs can run")
	}
	return err
}
