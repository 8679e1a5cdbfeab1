package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
)

// ErrMalformed says that an object has failed git's checks.
var ErrMalformed = errors.New("git refuses a checkpoint")

// ReceiveCheckpoints writes another machine's checkpoints after known, up to last, to an object folder. Git checks each object.
func ReceiveCheckpoints(ctx context.Context, repo *git.Repo, dir string, there inside.Sandbox, known, last string) error {
	pack, sent := io.Pipe()
	failed := make(chan error, 1)
	go func() {
		err := there.Shell(ctx, fmt.Sprintf("{ echo %s; echo ^%s; } | %s pack-objects --revs --stdout -q", last, known, inside.Git), sent)
		failed <- errors.Join(err, sent.Close())
	}()
	g := repo.Objects.WritingTo(dir).WithConfig("core.fsync=loose-object", "core.fsyncMethod=batch")
	g.Stdin = pack
	err := g.Run(ctx, "unpack-objects", "-q", "--strict", fmt.Sprintf("--max-input-size=%d", int64(maxPackSize)))
	if err != nil && strings.Contains(err.Error(), "fsck error") {
		err = fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return errors.Join(err, pack.Close(), <-failed)
}
