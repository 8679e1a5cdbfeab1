package wire

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"hash/crc32"

	"github.com/berth/berth/backends/change"
)

// Two ends compare lists of files by dealing them into groups by path, and
// comparing a short sum of each group.
const (
	filesPerSum = 16
	sumSize     = 8
)

func groupOf(f change.File, groups int) int {
	return int(crc32.ChecksumIEEE([]byte(f.Path)) % uint32(groups))
}

// summarise returns the sums of so many groups, whatever the files' order.
func summarise(files []change.File, groups int) []byte {
	if groups == 0 {
		return nil
	}
	sums := make([]byte, groups*sumSize)
	for _, f := range files {
		sum := sums[groupOf(f, groups)*sumSize:][:sumSize]
		digest := sha256.Sum256([]byte(string(rune(f.Mode)) + f.ID + "\x00" + f.Path))
		subtle.XORBytes(sum, sum, digest[:sumSize])
	}
	return sums
}

// compareSums returns a byte for each group, which is 1 where the files have the other end's sum.
func compareSums(files []change.File, theirs []byte) []byte {
	same := make([]byte, len(theirs)/sumSize)
	ours := summarise(files, len(same))
	for i := range same {
		if bytes.Equal(ours[i*sumSize:][:sumSize], theirs[i*sumSize:][:sumSize]) {
			same[i] = 1
		}
	}
	return same
}

func marked(same []byte, f change.File) bool {
	return len(same) > 0 && same[groupOf(f, len(same))] == 1
}
