package view

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
)

// Error returns an error with each of its hints on a line of its own.
func Error(err error) Rows {
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	rows := Rows{Labelled(Bad.Text("berth:"), display.Inert(hint.Cause(err)))}
	for _, cure := range hint.All(err) {
		rows = append(rows, warning(hint.Label, cure))
	}
	return rows
}
