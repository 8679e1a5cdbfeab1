package agents

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/berth/berth/internal/hint"
)

const (
	nodeDownloads  = "https://nodejs.org/dist"
	mirrorVariable = "NODEJS_ORG_MIRROR"

	largestChecksums = 1 << 20
	largestArchive   = 300 << 20
)

// stallLimit is how long a server may send nothing.
var stallLimit = time.Minute

// nodeMirror returns the mirror that the user has set for node-gyp or for nvm, if any.
func nodeMirror() string {
	return strings.TrimSuffix(cmp.Or(os.Getenv(mirrorVariable), os.Getenv("NVM_"+mirrorVariable)), "/")
}

// nodeFromArchive unpacks the newest official release of [nodeMajor] in prefix.
func (b builder) nodeFromArchive(ctx context.Context, system, prefix string) error {
	archive := prefix + ".tar.gz"
	if err := b.downloadNode(ctx, system, archive); err != nil {
		return hint.Errorf("cannot download Node %s: %w", nodeMajor, err).
			Hint("set %s to a mirror of %s, or install micromamba", mirrorVariable, nodeDownloads)
	}
	return unpack(archive, prefix, func(name string) string {
		if name == "bin/node" || strings.HasPrefix(name, "lib/node_modules/npm/") {
			return name
		}
		return ""
	})
}

func (b builder) downloadNode(ctx context.Context, system, archive string) error {
	base := cmp.Or(nodeMirror(), nodeDownloads)
	var checksums bytes.Buffer
	if err := b.download(ctx, base+"/latest-v"+nodeMajor+".x/SHASUMS256.txt", &checksums, largestChecksums); err != nil {
		return err
	}
	platform := strings.NewReplacer("/", "-", "amd64", "x64").Replace(system)
	line := regexp.MustCompile(`(?m)^([0-9a-f]{64})  (node-(v` + nodeMajor + `\.\d+\.\d+)-` + platform + `\.tar\.gz)$`)
	match := line.FindStringSubmatch(checksums.String())
	if match == nil {
		return fmt.Errorf("SHASUMS256.txt lists no archive for %s", platform)
	}
	sum, name, version := match[1], match[2], match[3]

	out, err := os.Create(archive)
	if err != nil {
		return err
	}
	defer out.Close()
	hash := sha256.New()
	if err := b.download(ctx, base+"/"+version+"/"+name, io.MultiWriter(out, hash), largestArchive); err != nil {
		return err
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != sum {
		return fmt.Errorf("%s does not match its hash in SHASUMS256.txt", name)
	}
	return out.Close()
}

// download copies at most limit bytes, and gives up on a server that stalls.
func (b builder) download(ctx context.Context, address string, out io.Writer, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("the server sent nothing for %v", stallLimit)) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return fmt.Errorf("%s is not an address", mirrorVariable) // the error would repeat a password
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: status %d", request.URL.Redacted(), response.StatusCode)
	}
	for done := int64(0); done <= limit; {
		stall.Reset(stallLimit)
		copied, err := io.CopyN(out, response.Body, 64<<10)
		if err == io.EOF { //nolint:errorlint // CopyN returns it bare
			return nil
		}
		if err != nil {
			return err
		}
		done += copied
		b.progress.Report("downloading Node", done, max(response.ContentLength, 0))
	}
	return fmt.Errorf("%s is larger than %d MiB", request.URL.Redacted(), limit>>20)
}
