package ledger

import (
	"bytes"
	"encoding/base64"
	"os"
	"testing"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/pictures"
)

func showing(images ...model.Image) agent.Message {
	return agent.Message{Role: model.User, Images: images, Entry: model.Message{Role: model.User, Images: images}}
}

// restoredImages returns the pictures of the conversation that a resumed session begins with.
func restoredImages(t *testing.T, book *Book, id string) (images []model.Image) {
	t.Helper()
	add := func(m model.Message) { images = append(images, m.Images...) }
	expect.NoError(t, book.Conversation(lookup(t, book, id), add, func(state compress.State) {
		images = nil
		for _, m := range state.Messages {
			add(m)
		}
	}))
	return images
}

func TestAPictureIsStoredWholeAndApartFromItsEvent(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	image := pictures.Image(madeUpSecret+".png", 8, 8, 0)
	image.Data = append(image.Data, madeUpSecret...)
	image.ID = model.ImageID(image.Data)
	expect.NoError(t, l.Save(showing(image)))

	events := storedEvents(t, book, l.ID())
	expect.Contains(t, events, `"media_type":"image/png","width":8,"height":8,"sha256":"`+image.ID)
	expect.Lacks(t, events, madeUpSecret, base64.StdEncoding.EncodeToString(image.Data)[:12])
	expect.Equal(t, "the same data", bytes.Equal(restoredImages(t, book, l.ID())[0].Data, image.Data), true)
}

func TestADamagedPictureIsDroppedWithARemark(t *testing.T) {
	t.Parallel()
	remarks := ""
	book := openBook(t, func(record agent.Record) {
		if notice, ok := record.Event.(agent.Notice); ok {
			remarks += string(notice)
		}
	})
	l := begin(t, book)
	old, kept, damaged := pictures.Image("old", 8, 8, 0), pictures.Image("kept", 8, 8, 1), pictures.Image("damaged", 8, 8, 2)
	compression := agent.Compression{State: &compress.State{Messages: []model.Message{showing(kept).Entry}}}
	expect.NoError(t, l.Save(showing(old), compression, showing(damaged)))
	expect.NoError(t, os.Remove(book.imageFile(l.ID(), old.ID)))
	expect.NoError(t, os.WriteFile(book.imageFile(l.ID(), damaged.ID), old.Data, 0o600))

	images := restoredImages(t, book, l.ID())
	expect.Equal(t, "one picture and one description", len(images) == 2 && images[0].Intact() && images[1].Gone(), true)
	book.Flush()
	expect.Equal(t, "remarks", remarks, "the stored picture damaged is missing or damaged, so the model does not get it")
}

func TestPendingPicturesWaitUntilTheirMessageIsStored(t *testing.T) {
	t.Parallel()
	book := openBook(t, nil)
	l := begin(t, book)
	image := pictures.Image("a", 8, 8, 0)
	expect.NoError(t, l.AddPendingImages([]model.Image{image, image}))
	expect.NoError(t, l.Save())
	expect.NoError(t, l.Close())

	resumed, err := book.Take(lookup(t, book, l.ID()))
	expect.NoError(t, err)
	defer resumed.Close()
	pending := resumed.PendingImages()
	expect.Equal(t, "the picture, once", len(pending) == 1 && pending[0].Intact(), true)
	expect.NoError(t, resumed.Save(showing(pending...)))
	expect.Equal(t, "pending afterwards", len(resumed.PendingImages()), 0)
}
