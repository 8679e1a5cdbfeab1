package backends

import (
	"context"
	"io"
)

// Host is optional for a [Backend]. It is for a machine on which Berth itself can go on with a session.
type Host interface {
	// Name returns the machine's name, as the user has given it.
	Name() string
	// Start logs in, and runs commands in /bin/sh. They have Berth's folder there as $root, and the path of the guest as $guest.
	// They call `answer TEXT` once. Start returns that text, and the shell's input and output from then on.
	Start(ctx context.Context, commands string) (answer string, stream io.ReadWriteCloser, err error)
	// Deliver puts each bundle at $root/bundles/KEY, unless it is there.
	Deliver(ctx context.Context, bundles ...Bundle) error
}
