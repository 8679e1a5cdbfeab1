package backendtest

import (
	"io"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

func expectedChanges(b *Box) {
	b.ExpectChanges()
	expect.Equal(b, "the output", b.Sh("printf 1 >a; echo done"), "done")
	b.expectFiles("after a command", b.changes(), files{"a": plain("1")})

	b.ExpectChanges()
	expect.NoError(b, b.Write(b.Context(), "b", []byte("2")))
	b.expectFiles("after a write", b.changes(), files{"b": plain("2")})

	b.Sh("rm a")
	b.ExpectChanges()
	_, err := b.Read(b.Context(), backends.Read{Path: "a", Bytes: 1})
	fails(b, err, "no such file")
	b.expectFiles("after a request that failed", b.changes(), files{"a": {}})

	b.ExpectChanges()
	b.Sh("printf 3 >c; printf 4 >d")
	b.ExpectChanges()
	b.Sh("printf 5 >c; rm b")
	b.expectFiles("after a report has gone stale", b.changes(), files{"b": {}, "c": plain("5"), "d": plain("4")})
}

func expectedChangesAtTheSameTime(b *Box) {
	for _, firstExpects := range []bool{true, false} {
		b.Sh("rm -f first second")
		b.list()
		if firstExpects {
			b.ExpectChanges()
		}
		// Its output holds the first command up, since a request to let it go on would count too.
		held, out := io.Pipe()
		go func() {
			_, err := b.Run(b.Context(), backends.Command{Line: []byte("head -c 5000000 /dev/zero; printf 1 >first")}, out, nil)
			out.CloseWithError(err)
		}()
		_, err := held.Read(make([]byte, 1))
		expect.NoError(b, err)
		b.ExpectChanges()
		b.Sh("printf 2 >second")
		_, err = io.Copy(io.Discard, held)
		expect.NoError(b, err)
		b.expectFiles("the changes of both", b.changes(), files{"first": plain("1"), "second": plain("2")})
	}
}

// A report that does not fit its call's window keeps the guest waiting.
func unreadReportBlocksNothing(b *Box) {
	large := plain(noise())
	leaveUnread := func(name string) {
		b.ExpectChanges()
		expect.NoError(b, b.Write(b.Context(), name, []byte(large.content)))
	}
	leaveUnread("a")
	b.Sh("printf 1 >small")
	b.expectFiles("the report, read late", b.changes(), files{"a": large, "small": plain("1")})

	leaveUnread("b")
	b.expectList("List in its place", b.list(), files{"a": large, "b": large, "small": plain("1")})

	leaveUnread("c")
	expect.NoError(b, b.Close())
	b = b.connect()
	b.expectFiles("the next guest's Fetch", b.fetch(b.Workspace(), "c"), files{"c": large})
}
