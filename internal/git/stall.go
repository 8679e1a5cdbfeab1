package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/berth/berth/internal/awake"
)

// ErrStalled is wrapped by the error of a git that [Runner.WithStallLimit] has ended.
var ErrStalled = errors.New("no progress")

// WithStallLimit ends a git that prints nothing for so long. Zero is no limit.
// A transfer must be asked to report its progress, so that it may take any time while data flows.
func (g Runner) WithStallLimit(limit time.Duration) Runner {
	g.stallLimit = limit
	return g
}

// A stallWatch ends a context once its writers have been silent for a limit.
type stallWatch struct {
	limit time.Duration
	timer *awake.Timer
}

func watchForStall(ctx context.Context, limit time.Duration) (_ context.Context, _ stallWatch, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := awake.AfterFunc(limit, func() { cancel(fmt.Errorf("%w for %g seconds", ErrStalled, limit.Seconds())) })
	return ctx, stallWatch{limit, timer}, func() {
		timer.Stop()
		cancel(nil)
	}
}

// Write takes any output for a sign of life.
func (w stallWatch) Write(data []byte) (int, error) {
	w.timer.Reset(w.limit)
	return len(data), nil
}

// tee returns a writer that writes to out, which may be nil, and to the watch.
func (w stallWatch) tee(out io.Writer) io.Writer {
	if out == nil {
		return w
	}
	return io.MultiWriter(w, out)
}

// WithoutProgress drops the progress meters of git and git-lfs from their output.
func WithoutProgress(output string) string {
	const meter = `(remote: )?((Enumerating|Counting|Compressing|Writing|Receiving|Uploading LFS) objects|Resolving deltas|Delta compression using|Total \d+ \(delta)`
	return regexp.MustCompile(`(?m)^(`+meter+`[^\r\n]*(\r\n?|\n|$))+`).ReplaceAllString(output, "")
}
