package ceiling

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
)

// number returns the one that follows name at the start of a line, or zero.
func number(text []byte, name string) int64 {
	for line := range bytes.Lines(text) {
		if rest, found := bytes.CutPrefix(line, []byte(name)); found {
			first, _, _ := bytes.Cut(bytes.TrimSpace(rest), []byte(" "))
			return toInt(string(first))
		}
	}
	return 0
}

// kilobytes returns, in bytes, the sum of the named fields in a file such as /proc/meminfo.
func kilobytes(text []byte, names ...string) (sum int64) {
	for _, name := range names {
		sum += number(text, name+":") << 10
	}
	return sum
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
