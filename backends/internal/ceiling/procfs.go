package ceiling

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// kilobytes returns, in bytes, the sum of the named fields in a file such as /proc/meminfo.
func kilobytes(text string, names ...string) (sum int64) {
	for _, name := range names {
		sum += Number(text, name+":") << 10
	}
	return sum
}

// Number returns the one that follows name at the start of a line, or zero.
func Number(text, name string) int64 {
	_, rest, _ := strings.Cut("\n"+text, "\n"+name)
	line, _, _ := strings.Cut(rest, "\n")
	first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	return toInt(first)
}

func toInt(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // what is no number counts as zero
	return n
}

// readText returns a small file's content without its line break, or nothing.
func readText(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

// mount is a line of /proc/PID/mountinfo.
type mount struct {
	device, root, point, kind string
	options                   []string
}

var unescapePath = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func parseMounts(mountinfo string) (mounts []mount) {
	for line := range strings.Lines(mountinfo) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		if dash := slices.Index(fields, "-"); dash > 4 && dash+3 < len(fields) {
			mounts = append(mounts, mount{
				device: fields[2], root: unescapePath.Replace(fields[3]), point: unescapePath.Replace(fields[4]),
				kind: fields[dash+1], options: strings.Split(fields[dash+3], ","),
			})
		}
	}
	return mounts
}
