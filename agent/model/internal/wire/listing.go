package wire

import (
	"cmp"
	"context"

	"github.com/berth/berth/agent/model"
)

// Models returns the models in the listing at path.
func (c *Client) Models(ctx context.Context, path string) (models []model.Listed, err error) {
	entries, err := c.list(ctx, path, "data")
	for _, entry := range entries {
		listed := model.Listed{Name: entry.Get("id").Str}
		for _, field := range windowFields {
			listed.Window = cmp.Or(listed.Window, believed(int(entry.Get(field).Int())))
		}
		if listed.Name != "" {
			models = append(models, listed)
		}
	}
	return models, err
}
