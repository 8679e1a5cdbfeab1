package compress

import (
	"context"
	"slices"

	"github.com/berth/berth/agent/model"
)

// What a conversation keeps of pictures. As base64 the bytes take 16 MiB, and a request to Anthropic may have 32 MB in all.
const (
	maxImages     = 20
	maxImageBytes = 12 << 20
)

// BoundImages drops the oldest pictures once there are too many, whether or not compression is enabled. It then
// leaves only half of what is allowed, since each change to earlier messages costs the provider's cache.
// Pictures that the model has not seen yet go only if they are too many by themselves.
// It returns no report if there was nothing to do, and never fails.
func (c *Conversation) BoundImages(_ context.Context, target Target) (*Report, error) {
	s := squeezer{messages: c.state.Messages, size: c.size}
	if !s.hasMoreImages(maxImages, maxImageBytes) {
		return nil, nil
	}
	s.messages = slices.Clone(s.messages)
	seen := len(s.messages)
	for seen > 0 && s.messages[seen-1].Role != model.Assistant {
		seen--
	}
	pastHalf := func() bool { return s.hasMoreImages(maxImages/2, maxImageBytes/2) }
	pastAll := func() bool { return s.hasMoreImages(maxImages, maxImageBytes) }
	// A tool can give its picture again, and the user may not be there to do so.
	newest := s.newestPictured()
	s.dropImages(pastHalf, func(i int) bool { return i < seen && s.isResult(i) })
	s.dropImages(pastHalf, func(i int) bool { return i < seen && i != newest })
	s.dropImages(pastAll, s.isResult)
	s.dropImages(pastAll, func(int) bool { return true })
	r := &Report{Outcome: Cut, Before: c.Tokens(), Window: target.Window.Known()}
	r.Trigger = c.options.Trigger(r.Window, target.Window.Output)
	return c.become(s.messages, c.state.Summary, r), nil
}

func (s *squeezer) hasMoreImages(count, size int) bool {
	for i := range s.messages {
		for _, image := range s.messages[i].Images {
			if !image.Gone() {
				count--
				size -= len(image.Data)
			}
		}
	}
	return count < 0 || size < 0
}

// newestPictured returns the place of the user's last message with a picture, or -1.
func (s *squeezer) newestPictured() int {
	for i, m := range slices.Backward(s.messages) {
		if byUser(m) && imagesIn(m) > 0 {
			return i
		}
	}
	return -1
}

// dropImages drops the pictures of the chosen messages, oldest first, for as long as that is needed.
func (s *squeezer) dropImages(needed func() bool, chosen func(i int) bool) {
	for i := range s.messages {
		for imagesIn(s.messages[i]) > 0 && chosen(i) && needed() {
			less := dropImage(s.messages[i])
			s.size += sizeOf(less) - sizeOf(s.messages[i])
			s.messages[i] = less
		}
	}
}

// dropImage returns a message that has only the description of its first picture.
func dropImage(m model.Message) model.Message {
	first := slices.IndexFunc(m.Images, func(image model.Image) bool { return !image.Gone() })
	m.Images = slices.Clone(m.Images)
	m.Images[first] = m.Images[first].Dropped()
	return m
}

// imagesIn returns the tokens of a message's pictures, without their descriptions.
func imagesIn(m model.Message) (tokens int) {
	for _, image := range m.Images {
		tokens += image.Tokens()
	}
	return tokens
}

// lostImages returns the names of the user's own pictures that a compression has taken out.
func lostImages(before, after []model.Message) (names []string) {
	known := map[string]bool{}
	for _, m := range after {
		for _, image := range m.Images {
			known[image.ID] = true
		}
	}
	for _, m := range before {
		for _, image := range m.Images {
			if byUser(m) && !image.Gone() && !known[image.ID] {
				names = append(names, image.Name)
				known[image.ID] = true
			}
		}
	}
	return names
}
