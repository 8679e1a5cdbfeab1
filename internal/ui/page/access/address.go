package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// Secret returns the page's secret path from Berth's home, and makes it at the first use. It stays the same, so bookmarks keep working.
func Secret(home string) (string, error) {
	file := filepath.Join(home, "ui-path")
	lock, err := userfile.LockDir(home)
	if err != nil {
		return "", err
	}
	defer lock.Release()
	secret, _, err := userfile.ReadText(file, 1<<10)
	if errors.Is(err, fs.ErrNotExist) {
		secret = strings.ToLower(rand.Text())
		err = os.WriteFile(file, []byte(secret+"\n"), 0o600)
	}
	secret = strings.TrimSpace(secret)
	if err == nil && !regexp.MustCompile(`^[a-z2-7]{26}$`).MatchString(secret) {
		err = errors.New("it is not what Berth has written")
	}
	if err != nil {
		return "", hint.Errorf("cannot use the page's secret path in %s: %w", file, err).Hint("delete that file, and Berth makes a new one")
	}
	return secret, nil
}

// Listen listens on a port of 127.0.0.1. Port 0 stands for the folder's own port or, if that is taken, for any free port.
//
// A folder's own port follows from the secret. So it is the same each time, and is none of those on which a
// sandbox's server has usually been, whose scripts the browser may still hold for that origin.
func Listen(ctx context.Context, port int, secret, dir string) (net.Listener, error) {
	listen := func(port int) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	}
	if port != 0 {
		listener, err := listen(port)
		if err != nil {
			return nil, hint.Errorf("cannot serve the page: %w", err).Hint("give another --port, or leave it out")
		}
		return listener, nil
	}
	const first, count = 20_000, 12_000 // below the ports that the system gives out by itself
	digest := sha256.Sum256([]byte(secret + dir))
	if listener, err := listen(first + int(binary.BigEndian.Uint16(digest[:]))%count); err == nil {
		return listener, nil
	}
	return listen(0)
}
