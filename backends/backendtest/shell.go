package backendtest

import (
	"bytes"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

func shellStateCarriesOver(b *Box) {
	top := b.layout.Workspace
	expect.Equal(b, "bash", b.Sh(`echo "${BASH_VERSION:+yes}"`) == "yes", !b.subject.NoBash)
	moved := b.Try(`mkdir "it's here" && cd "it's here" && export A="one 'two'
\$three \"\\ é" GONE=1 && LOCAL=1`)
	expect.Equal(b, "the reported directory", moved.Dir, top+"/it's here")
	expect.Equal(b, "the state", b.Sh(`unset GONE HOME; printf '%s|%s|%s' "$PWD" "$A" "$LOCAL"`), top+"/it's here|one 'two'\n$three \"\\ é|")
	expect.Equal(b, "what was unset", b.Sh(`echo "${GONE-no} ${HOME-no}"`), "no no")

	expect.Equal(b, "a directory for one command", output(b.Do(backends.Command{Line: []byte("pwd; export B=2"), Dir: "."})), top)
	expect.Equal(b, "the state after it", b.Sh(`echo "$PWD $B"`), top+"/it's here 2")
	expect.Equal(b, "an isolated command", output(b.Do(backends.Command{Line: []byte(`echo "$PWD ${B-no}"; export B=3`), Isolated: true})), top+" no")
	expect.Equal(b, "cd -", b.Sh(`cd - >/dev/null; echo "$PWD $B"`), top+" 2")

	_, err := b.Run(b.Context(), backends.Command{Line: []byte("true"), Dir: "nowhere"}, nil, nil)
	fails(b, err, "nowhere does not exist")
	_, err = b.Run(b.Context(), backends.Command{Line: []byte("echo \x00")}, nil, nil)
	fails(b, err, "NUL")
}

func nextCommandWorks(b *Box) {
	const failure = -1
	cases := []struct {
		line string
		code int
	}{
		{"exit 7", 7},
		{"exec sh -c 'exit 3'", 3},
		{"exec >/dev/null 2>&1 </dev/zero", 0},
		{"exec 3>&1 4>&1", 0},
		{"set -e; false; exit 9", 1},
		{"set -eu; echo $NOT_SET", failure},
		{"set -aCx", 0},
		{"set -n", 0},
		{"if then fi (", 2},
		{"echo 'unclosed", failure},
		{"cat <<END\nno end", 0},
		{"-x", 127},
		{"trap 'exit 4' EXIT", 4},
		{"kill -9 $$", 137},
		{"umask 777", 0},
		{"ulimit -n 20", 0},
		{"IFS=/; readonly R=1; export R", 0},
		{"set -o noglob; export SHELLOPTS", 0},
		{"printf() { :; }; cd() { :; }", 0},
		{"export LC_ALL=no_SUCH.locale", 0},
		{"export BASH_ENV=/dev/stdin ENV=/dev/stdin CDPATH=/", 0},
		{"mkdir gone && cd gone && rmdir ../gone", 0},
		{"mkdir -p a/b && cd a/b && mv ../../a ../../c", 0},
		{"chmod 0 .", 0},
		{": " + strings.Repeat("long ", 100_000), 0},
	}
	b.Sh("export KEPT=yes")
	for _, c := range cases {
		if code := b.Try(c.line).Code; c.code >= 0 && code != c.code || c.code == failure && code == 0 {
			b.Errorf("%.40q: exit code %d, want %d", c.line, code, c.code)
		}
		if next := b.Try(`unset LC_ALL; echo "$KEPT"; false; pwd`); output(next) != "yes\n"+b.layout.Workspace {
			b.Errorf("after %.40q: %s", c.line, output(next))
		}
	}
}

func deletedDirectoryIsExplained(b *Box) {
	b.Sh("mkdir gone && cd gone")
	b.Do(backends.Command{Line: []byte("rmdir gone"), Isolated: true})
	expect.Contains(b, b.Try("true").Note, "gone is not there")
	expect.Equal(b, "the note after that", b.Try("true").Note, "")

	b.Sh("mkdir own && cd own")
	expect.Equal(b, "the directory after a command has removed its own", b.Try("rmdir ../own").Dir, b.layout.Workspace)
	expect.Contains(b, b.Try("true").Note, "own is not there")
}

func noTerminalAndNoInput(b *Box) {
	expect.Equal(b, "cat", b.Sh("cat"), "")
	expect.Equal(b, "a pager", b.Sh("echo text | $PAGER | $GIT_PAGER"), "text")
	expect.Equal(b, "an editor", b.Sh("$EDITOR file && $GIT_EDITOR file"), "")
	for _, line := range []string{"read answer", "read password </dev/tty", "tty", "test -t 0 || test -t 1 || test -t 2"} {
		if b.Try(line).Code == 0 {
			b.Errorf("%s succeeded", line)
		}
	}
	expect.Equal(b, "other descriptors", b.Sh(`for fd in 3 4 5 6 7 8 9; do if [ -e /dev/fd/$fd ]; then echo $fd; fi; done`), "")
}

func outputArrives(b *Box) {
	expect.Equal(b, "the order", b.Sh("echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr"), "1\n2\n3\n4")
	expect.Equal(b, "binary output", b.Sh(`printf '\0\377'`), "\x00\xff")
	expect.Equal(b, "a closed pipe", b.Sh("yes | head -1"), "y")

	var stdout, stderr bytes.Buffer
	result, err := b.Run(b.Context(), backends.Command{Line: []byte("head -c 9000000 /dev/zero; echo oops >&2; exit 3")}, &stdout, &stderr)
	expect.NoError(b, err)
	expect.Equal(b, "the code", result.Code, 3)
	expect.Equal(b, "streamed bytes", stdout.Len(), 9000000)
	expect.Equal(b, "standard error", stderr.String(), "oops\n")
}

func commandsAtTheSameTime(b *Box) {
	b.Sh("mkfifo pipe")
	read := b.begin(b.Context(), "cat pipe")
	b.Sh("echo through >pipe")
	expect.Equal(b, "what the first read", output(read.result()), "through")
}
