package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// echoService holds a lock for as long as it runs, and askService answers only while that lock is held.
const (
	echoService = `services:
  echo:
    run: |
      echo "the service has started"
      sleep 0.3
      flock /tmp/lock sleep 600
    ready: sh ask.sh probe
`
	askService = `flock --nonblock --conflict-exit-code 7 /tmp/lock true; test $? = 7 && echo "$1 back"`
)

func TestAServiceIsUpInEveryTurnAndEveryCheck(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	for backend, choose := range map[string]func(*world){
		"local": func(*world) {}, "docker": func(w *world) { w.onDocker("") }, "ssh": func(w *world) { w.onSSH() },
	} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, ".berth.yaml", echoService, "ask.sh", askService)
			choose(w)
			checkServiceIsUp(t, w)
		})
	}
}

func checkServiceIsUp(t *testing.T, w *world) {
	const ask = "sh ask.sh "
	model := w.serve(scripted.Steps(terminal(ask+"first"), scripted.Say("done"), terminal(ask+"second > answer; cat /berth/state/services/echo.log"), scripted.Say("done")))
	session := w.berth("run", "--json", "--verify", ask+"check && grep 'second back' answer", "the task").want(0).info()
	expect.Equal(t, "the changes", session.changes(), "added answer")
	results := toolResults(model)
	expect.Contains(t, results[0], "first back")
	expect.Equal(t, "starts of the service, around a failed check", strings.Count(results[1], "the service has started"), 2)
	expect.Contains(t, w.berth("exec", "-r", session.Session, ask+"resumed").want(0).stdout, "resumed back")
}

func TestAServiceThatDoesNotComeUpEndsTheTurn(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, ".berth.yaml", "services:\n  db:\n    run: echo no such $((6*7))nd table; exit 3\n    ready: 'false'\n")
	failed := w.berth("exec", "touch ran").want(125)
	expect.Contains(t, failed.stderr, "service db failed", "no such 42nd table", "mend services.db")

	w.write(".berth.yaml", "services:\n  db:\n    run: sleep 600\n    ready: |\n      ls not-yet\n      true\n")
	expect.Contains(t, w.berth("exec", "-r", "last", "--set", "terminal.timeout=5", "touch ran").want(125).stderr, "not-yet", "has not succeeded in 5s")

	w.write(".berth.yaml", "services:\n  db:\n    run: sleep 600 & touch db.pid\n    ready: test -e db.pid\n")
	expect.Equal(t, "the changes, once the file is mended", w.exec("touch ran", "-r", "last").changes(), "added ran")
}

func TestOnASharedLoopbackNoOtherServerPassesForTheService(t *testing.T) {
	t.Parallel()
	w := networkWorld(t)
	w.write(".berth.yaml", fmt.Sprintf("services: {db: {run: sleep 600, ready: 'curl -s localhost:%d'}}", w.hostServer(saying("another's data"))))
	w.set("network", "open")
	expect.Contains(t, w.berth("exec", "--yolo", "true").want(125).stderr, "is ready before it has started")
}

func TestARepositorysVariablesStayInTheSandbox(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, ".berth.yaml", `env:
  TOOLS: $PWD/tools
  PATH: ${TOOLS}:$PATH
  TEXT: "it's $(touch made) ${ONLY_ON_THE_HOST} pa$$"
  DATABASE_URL: postgres://app:made-up-0a1b2c3d4e5f@localhost/test
  GIT_DIR: /nowhere
setup: test -n "$TOOLS"
`)
	w.env = append(w.env, "ONLY_ON_THE_HOST=leaked")
	line := `echo "$TEXT"; echo "${PATH%%:*}"; touch b; env -u GIT_DIR git add b; env -u GIT_DIR git commit -qm 'Its own commit'`
	first := w.berth("exec", "--verify", `test "$TOOLS" = /workspace/tools`, line).want(0)
	expect.Equal(t, "the output", first.stdout, "it's $(touch made) ${ONLY_ON_THE_HOST} pa$$\n/workspace/tools\n")
	expect.Equal(t, "the commit, which Berth's own git has fetched", w.git("log", "-1", "--format=%s", "berth/"+w.show("last").Session), "Its own commit")
	w.exec(`case $DATABASE_URL in *:made-up-*) ;; *) exit 1; esac`, "-r", "last")
}

func TestWithoutAWallARepositorysEnvironmentNeedsApproval(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"env: {LD_PRELOAD: ./x.so}", "env: {BASH_ENV: ./x.sh}", "env: {A: $HOME, GOCACHE: $A/.ssh}", "services: {a: {run: touch ~/outside}}", "services: {a: {run: 'true', ready: touch ~/outside}}"} {
		w := newWorld(t, ".berth.yaml", text)
		expect.Contains(t, w.berth("exec", "--set", "terminal.confine=off", "true").want(125).stderr, "from .berth.yaml was denied")
		expect.Equal(t, "a file outside", w.exists(w.home+"/outside"), false)
	}
}

func TestASessionIsNotResumedUnderAnotherRepositorysSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.berth("config", "set", "repositories."+w.dir+".terminal.env_passthrough", "ONLY_HERE").want(0)
	w.env = append(w.env, "ONLY_HERE=yes")
	id := w.exec(`test "$ONLY_HERE" = yes`).Session
	elsewhere := w.in(w.home)
	expect.Contains(t, elsewhere.berth("exec", "-r", id, "true").want(2).stderr, "add -C "+w.dir)
	elsewhere.berth("-C", w.dir, "exec", "-r", id, `test "$ONLY_HERE" = yes`).want(0)
}

func TestAChatStartsAServiceAgainThatHasEnded(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, ".berth.yaml", "services:\n  a:\n    run: echo started; touch /tmp/up; sleep 600\n    ready: test -e /tmp/up\n")
	const starts = "echo starts: $(grep -c started /berth/state/services/a.log)"
	model := w.serve(scripted.Steps(
		terminal(starts), scripted.Say("one"), terminal(starts+"; rm /tmp/up"), scripted.Say("two"), terminal(starts+"; true"), scripted.Say("three"),
	))
	chat := w.command(program, "chat")
	chat.Stdin = strings.NewReader("first\nsecond\nthird\n")
	w.start(chat).wait().want(0)
	for i, want := range []string{"starts: 1", "starts: 1", "starts: 2"} {
		expect.Contains(t, toolResults(model)[i], want)
	}
}

func TestPostgresAndRedisAsServices(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.NeedBubblewrap(t)
	testenv.Need(t, "initdb", "postgres", "pg_isready", "psql", "redis-server", "redis-cli")
	w := newWorld(t, ".berth.yaml", `env:
  PGDATA: $PWD/.pg
  PGHOST: localhost
  PGUSER: app
  PGDATABASE: postgres
setup: initdb --no-sync --username app
services:
  db:
    run: postgres -k /tmp
    ready: pg_isready
  redis:
    run: redis-server --dir /tmp
    ready: redis-cli ping
`, ".gitignore", ".pg\n")
	const check = `redis-cli ping && test "$(psql -Atc "select to_regclass('kept') is null")" = t` // its database is a new one
	session := w.exec(`psql -c 'create table kept as select 42' && redis-cli set a b`, "--verify", check)
	expect.Equal(t, "the changes", session.changes(), "")
	expect.Equal(t, "the table in a later turn", w.berth("exec", "-r", session.Session, "psql -Atc 'table kept'").want(0).stdout, "42\n")
}
