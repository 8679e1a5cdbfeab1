package main

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheFileHasAreUnmapped(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 fe:00 7    /my programs/berth
Rss:                 512 kB
Anonymous:             0 kB
00500000-00600000 r--p 00100000 fe:00 7    /my programs/berth
Anonymous:             4 kB
00600000-00700000 rw-p 00200000 fe:00 7    /my programs/berth
Anonymous:             0 kB
00700000-00800000 r--p 00000000 00:00 0
Anonymous:             0 kB
00800000-00900000 r--s 00000000 fe:00 8    /home/berth.db-shm
Anonymous:             0 kB
`
	if got, want := untouched(smaps, "/my programs/berth"), []mapping{{0x400000, 0x500000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
