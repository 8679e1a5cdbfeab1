package sshdial

import (
	"strings"
	"time"
)

const (
	// personLimit is how long a person gets to follow a link, or to touch a security key.
	personLimit = 10 * time.Minute
	// bannerLimit is how many bytes of banners one login shows.
	bannerLimit = 16 << 10
	// bannersKept is how many banners a dialer remembers having shown.
	bannersKept = 64
)

// banners shows what a host says during one login.
type banners struct {
	// name begins each notice, so that none passes for Berth's own.
	name string
	// notice may be nil.
	notice func(text string)
	memory *memory
	clock  *clock
	size   int
	// hasLink says that a person may be following a link, for which the host waits.
	hasLink bool
}

// show passes a banner on as inert text, unless an earlier login has.
func (b *banners) show(text string) {
	text = text[:min(len(text), bannerLimit-b.size)]
	b.size += len(text)
	text = strings.Trim(printable(strings.ReplaceAll(text, "\t", " ")), "\n")
	if strings.Contains(text, "https://") || strings.Contains(text, "http://") {
		b.hasLink = true
		b.clock.extend(personLimit)
	}
	if b.notice == nil || strings.TrimSpace(text) == "" || b.memory.shown[text] {
		return
	}
	if len(b.memory.shown) == bannersKept {
		clear(b.memory.shown)
	}
	b.memory.shown[text] = true
	b.notice("while logging in to " + b.name + ":\n  " + strings.ReplaceAll(text, "\n", "\n  "))
}
