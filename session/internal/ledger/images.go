package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/picture"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
)

// ImagesFolder is the folder in a session's own that has its pictures, each under its id.
// The database has only their descriptions, so the pictures go when the session's files do.
const ImagesFolder = "images"

func (b *Book) imageFile(session, id string) string {
	return filepath.Join(b.Home.Session(session), ImagesFolder, filepath.Base(id))
}

// keepImages writes the files of pictures. It comes before anything that names them is stored.
func (l *Ledger) keepImages(images []model.Image) error {
	for _, image := range images {
		if image.Gone() || len(image.Data) == 0 {
			continue
		}
		file := l.book.imageFile(l.id, image.ID)
		if info, err := os.Stat(file); err == nil && info.Size() == int64(len(image.Data)) {
			continue
		}
		if err := userfile.Replace(file, image.Data, 0o600); err != nil {
			return fmt.Errorf("cannot store a picture: %w", err)
		}
	}
	return nil
}

// imagesOf returns the pictures that an event puts into the conversation.
func imagesOf(event agent.Event) (images []model.Image) {
	switch e := event.(type) {
	case agent.Message:
		return e.Entry.Images
	case agent.ToolResult:
		return e.Entry.Images
	case agent.Compression:
		if e.State != nil {
			for _, message := range e.State.Messages {
				images = append(images, message.Images...)
			}
		}
	}
	return images
}

// loadImages gives stored descriptions their data, in place. A picture whose file is missing or damaged is dropped.
func (b *Book) loadImages(session string, images []model.Image) {
	for i, image := range images {
		if image.Gone() {
			continue
		}
		file := b.imageFile(session, image.ID)
		images[i].Data, _ = userfile.ReadFile(file, picture.MaxFile) // the picture is not intact after a failure
		if !images[i].Intact() {
			images[i] = image.Dropped()
			b.Remark(fmt.Sprintf("the stored picture %s is missing or damaged, so the model does not get it", image.Name))
		}
	}
}

// AddPendingImages keeps pictures for the pending task. The record's next save stores that they are pending.
func (l *Ledger) AddPendingImages(images []model.Image) error {
	if err := l.keepImages(images); err != nil {
		return err
	}
	l.Edit(func(r *store.Session) {
		for _, image := range images {
			if !slices.ContainsFunc(r.PendingImages, func(pending store.Image) bool { return pending.ID == image.ID }) {
				stored := store.Image{Name: l.book.Mask.Text(image.Name), Type: image.Type, Width: image.Width, Height: image.Height, ID: image.ID}
				r.PendingImages = append(slices.Clip(r.PendingImages), stored)
			}
		}
	})
	return nil
}

// PendingImages returns the pictures that go with the pending task.
func (l *Ledger) PendingImages() (images []model.Image) {
	for _, stored := range l.Record().PendingImages {
		images = append(images, model.Image{Name: stored.Name, Type: stored.Type, Width: stored.Width, Height: stored.Height, ID: stored.ID})
	}
	l.book.loadImages(l.id, images)
	return images
}
