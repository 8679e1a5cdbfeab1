package tools

import (
	"context"
	"fmt"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/picture"
)

// readPicture is read_file for a file whose sample shows it to be a picture.
func (o Options) readPicture(ctx context.Context, path string, sample Excerpt) (Result, error) {
	if err := picture.Check(sample.Data, sample.Size); err != nil {
		return Result{}, fmt.Errorf("cannot show %s: %w", path, err)
	}
	file, err := o.Sandbox.Read(ctx, path, 0, 0, picture.MaxFile)
	if err != nil {
		return Result{}, err
	}
	image, text, err := picture.Decode(ctx, o.Secrets.Mask(path), file.Data)
	if err != nil {
		return Result{}, fmt.Errorf("cannot show %s: %w", path, err)
	}
	return Result{Text: o.withInstructions(text, path), Images: []model.Image{image}}, nil
}
