package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

// backgroundRuns are the sessions of /bg. Each has its own process, and so outlives the chat.
type backgroundRuns struct {
	waiting sync.WaitGroup

	mu sync.Mutex
	// stopWaiting has a function for each that still runs, by its id.
	stopWaiting map[string]func()
}

func (c *chat) startBackground(ctx context.Context, prompt string) error {
	if prompt == "" {
		return hint.Errorf("/bg needs a task").Hint("/bg write tests for the parser")
	}
	// Only the session knows how to read a folder that it works in.
	if c.session.Status().InPlace && !c.job.hears {
		if _, err := c.session.Refresh(ctx); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, self, c.backgroundArguments()...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(prompt), &stdout, &stderr
	var info session.Info
	if err := errors.Join(cmd.Run(), json.Unmarshal(stdout.Bytes(), &info)); err != nil {
		_, cause, _ := strings.Cut(stderr.String(), "berth: ")
		return cmp.Or(ctx.Err(), errors.New("cannot start it: "+cmp.Or(strings.TrimSpace(cause), err.Error())))
	}
	c.remark("%s works on it in the background", info.Session)
	return c.announceEnd(ctx, info.Session)
}

func (c *chat) backgroundArguments() []string {
	arguments, start := []string{"run", "--bg", "--json"}, c.flags.start
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				arguments = append(arguments, "--"+flag+"="+value)
			}
		}
	}
	add("directory", c.dir)
	add("config", c.configFile)
	add("set", c.set...)
	add("setup", start.Setup...)
	add("verify", start.Verify...)
	add("toolsets", start.Toolsets...)
	add("fork", cmp.Or(c.session.ID(), start.Fork))
	if c.session.ID() == "" {
		add("from", start.From)
		add("dirty", strconv.FormatBool(start.Dirty))
	} else {
		add("aside", "true")
	}
	return append(arguments, "-")
}

// announceEnd has a client of its own, since the chat's may be replaced meanwhile.
func (c *chat) announceEnd(ctx context.Context, id string) error {
	client, err := session.Open(session.Options{Dir: c.dir, ConfigFile: c.configFile, Set: c.set})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	b := &c.background
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopWaiting == nil {
		b.stopWaiting = map[string]func(){}
	}
	b.stopWaiting[id] = cancel
	b.waiting.Go(func() {
		defer client.Close()
		if info, err := client.Wait(ctx, id); err == nil {
			b.mu.Lock()
			delete(b.stopWaiting, id)
			b.mu.Unlock()
			c.print(func(s *screen) { printBackgroundEnd(s, info) })
		}
		cancel()
	})
	return nil
}

func printBackgroundEnd(s *screen, info session.Info) {
	s.printf("\n%s %s\n", s.style(cyan, "from the background:"), oneLine(info.Title, s.columns()-22))
	if info.StopReason == nil {
		s.printf("%s has crashed; `%s` goes on\n", info.Session, resumeCommand(info))
		return
	}
	printNotices(s, info)
	s.printf("%s", renderAnswer(s, info.Answer))
	if info.Error != "" {
		s.printf("%s", errorLines(s, errors.New(info.Error)))
	}
	printEnding(s, info)
	if info.Verify == nil {
		s.printf(" %s\n", s.style(dim, "no check was run"))
	}
	printNext(s, nextCommands(info)...)
}

func (b *backgroundRuns) running() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.stopWaiting))
}

func (b *backgroundRuns) list(s *screen) {
	if ids := b.running(); len(ids) > 0 {
		s.printf("\n%s %s\n", s.style(dim, "in the background:"), strings.Join(ids, ", "))
	}
}

// wait returns when all have been announced, or ctx has ended.
func (b *backgroundRuns) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, b.giveUp)()
	b.waiting.Wait()
}

func (b *backgroundRuns) giveUp() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, stop := range b.stopWaiting {
		stop()
	}
}

func (b *backgroundRuns) leave(p *progress) {
	b.giveUp()
	b.waiting.Wait()
	for _, id := range b.running() {
		p.note(id + " goes on in the background; `berth wait " + id + "` waits for it")
	}
}
