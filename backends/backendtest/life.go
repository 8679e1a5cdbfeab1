package backendtest

import (
	"errors"
	"syscall"
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

// busy is a command in mid-run, which has written x to the file "runs".
type busy struct {
	*pending
	machine machine
	members []process
}

func (b *Box) beginBusy() busy {
	b.Helper()
	tree := b.newTree("fifo")
	command := b.begin(b.Context(), "printf x >>runs\n"+tree.line+"wait")
	tree.waitForStart()
	m, members := tree.onMachine()
	return busy{command, m, members}
}

func (c busy) expectLost() {
	c.box.Helper()
	if err := <-c.done; !errors.Is(err, backends.ErrLost) {
		c.box.Errorf("the command gave %+v and the error %v, want ErrLost", c.got, err)
	}
	expect.Equal(c.box, "Lost", c.box.Lost(), true)
	fails(c.box, c.box.Quiet(c.box.Context()), backends.ErrLost.Error())
}

// killGuest finds the guest above a child of the command's shell. An orphan might lead to a stranger.
func (c busy) killGuest() {
	c.box.Helper()
	if c.box.subject.Elsewhere {
		_, _ = c.box.Run(c.box.Context(), backends.Command{Line: []byte(`read -r _ _ _ guest _ </proc/$PPID/stat; kill -KILL $guest`)}, nil, nil) // it is lost too
		return
	}
	for _, member := range c.members {
		if reaper := c.machine[c.machine[member.parent].parent]; reaper.isReaper() {
			expect.NoError(c.box, syscall.Kill(reaper.parent, syscall.SIGKILL))
			return
		}
	}
	c.box.Fatal("the command has no reaper")
}

func closeEndsProcessesAndKeepsFiles(b *Box) {
	b.Sh("printf 1 >reported; printf 2 >rewritten; printf out >.gitignore; printf 3 >out; printf 4 >~/note; export GONE=1")
	expect.NoError(b, b.Mark(b.Context(), "mark", "5"))
	command := b.beginBusy()
	b.changes()
	b.Sh("printf 6 >rewritten")
	expect.NoError(b, b.Close())
	expect.Equal(b, "what runs after Close", survivors(command.members), "")
	command.expectLost()

	b = b.connect()
	b.expectFiles("what the last guest had not reported", b.changes(), files{"rewritten": plain("6")})
	expect.NoError(b, errors.Join(b.Close(), b.backend.Close()))

	b = b.Again()
	expect.Equal(b, "files and variables", b.Sh(`cat reported rewritten out ~/note; echo "$GONE"`), "1634")
	expect.Equal(b, "the mark", b.Marked(b.Context(), "mark"), "5")
}

func lostInMidCommand(t *testing.T, s Subject) {
	b := Open(t, s)
	// survive returns how often the command has run, as the next guest sees it.
	survive := func(lose func(busy)) string {
		command := b.beginBusy()
		lose(command)
		command.expectLost()
		_ = b.Close() // it may say why
		b.waitForEnd(command.members)
		b = b.connect()
		return b.Sh("touch runs; cat runs; rm -f runs fifo fifo.started")
	}
	expect.Equal(t, "runs, after the guest was killed", survive(busy.killGuest), "x")
	if network := b.site.Network; network != nil {
		expect.Equal(t, "runs, after the connection was cut", survive(func(busy) { network.Cut() }), "x")
	}
	if kill := b.site.Kill; kill != nil {
		expect.Equal(t, "runs, after the sandbox was killed", survive(func(busy) { kill() }), "")
	}
}

func secondConnectTakesOver(t *testing.T, s Subject) {
	b := Open(t, s)
	takeOver := func(command busy) {
		b = b.Again()
		expect.Equal(t, "what the old guest still runs", survivors(command.members), "")
		expect.Equal(t, "runs", b.Sh("cat runs; rm runs fifo fifo.started"), "x")
	}
	command := b.beginBusy()
	takeOver(command)
	command.expectLost()

	if network := b.site.Network; network != nil {
		command = b.beginBusy()
		// The old guest is in the middle of a report that nobody will read.
		b.ExpectChanges()
		expect.NoError(t, b.Write(b.Context(), "large", []byte(noise())))
		network.Freeze()
		defer network.Cut() // or closing would wait for an answer
		takeOver(command)
	}
}

func destroy(t *testing.T, s Subject) {
	b := newBox(t, s, longLife)
	b.destroy() // there has never been a sandbox
	b = b.plan()
	expect.Equal(t, "what Plan has made", b.left(), "")
	expect.NoError(t, b.backend.Destroy(b.Context()))

	b = b.connect()
	b.Sh("mkdir -p locked/in; touch file locked/in/file; chmod 0 locked/in locked")
	expect.NoError(t, errors.Join(b.Mark(b.Context(), "mark", "1"), b.Close()))
	expect.Equal(t, "Close has left nothing", b.left() == "", false)
	for range 2 {
		expect.NoError(t, b.backend.Destroy(b.Context()))
		expect.Equal(t, "what Destroy has left", b.left(), "")
	}

	b = b.connect()
	expect.Equal(t, "the next sandbox's files and mark", b.Sh("ls -A")+b.Marked(b.Context(), "mark"), "")
}

func destroyEndsAGuest(b *Box) {
	command := b.beginBusy()
	b.destroy()
	expect.Equal(b, "what runs after Destroy", survivors(command.members), "")
	command.expectLost()
}
