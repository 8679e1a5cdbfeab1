package hint_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/hint"
)

func TestAHintSurvivesWrappingJoiningAndFlattening(t *testing.T) {
	first := hint.Errorf("cannot open a: %w", fs.ErrNotExist).Hint("make %s", "a")
	second := hint.Errorf("b is full").Hint("empty it")
	joined := fmt.Errorf("twice: %w", errors.Join(first, second))
	expect.Equal(t, "the cause is wrapped", errors.Is(joined, fs.ErrNotExist), true)

	for _, err := range []error{joined, hint.Flatten(joined)} {
		expect.Equal(t, "the text", err.Error(), "twice: cannot open a: file does not exist\nhint: make a\nb is full\nhint: empty it")
		expect.Equal(t, "the cause", hint.Cause(err), "twice: cannot open a: file does not exist\nb is full")
		expect.Equal(t, "in one line", hint.OneLine(err), "twice: cannot open a: file does not exist; make a\nb is full; empty it")
	}
}

func TestOutputThatLooksLikeAHintIsNone(t *testing.T) {
	fromGit := errors.New("git failed\nhint: use --force")
	expect.Equal(t, "has a hint", hint.Has(fromGit), false)
	err := hint.For(fromGit).Default("commit first")
	expect.Equal(t, "the cause", hint.Cause(err), fromGit.Error())
	expect.Equal(t, "a second default", hint.For(err).Default("other").Error(), fromGit.Error()+"\nhint: commit first")
}
