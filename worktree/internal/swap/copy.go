package swap

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// duplicate makes a new file, link or empty folder like the one at from.
func duplicate(from, to string, info fs.FileInfo) error {
	if info.IsDir() {
		return os.Mkdir(to, 0o777)
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}

// preserve is duplicate that keeps a file's permissions and time. Where it can
// it makes a hard link, which needs no space, so that a full disk can be undone.
func preserve(from, to string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return duplicate(from, to, info)
	}
	if os.Link(from, to) == nil {
		return nil
	}
	if err := duplicate(from, to, info); err != nil {
		return err
	}
	// Not every file system stores these.
	_ = os.Chmod(to, info.Mode().Perm())
	_ = os.Chtimes(to, time.Time{}, info.ModTime())
	return nil
}

// equal reports whether two files are the same to git. Any two folders are.
func equal(a string, aInfo fs.FileInfo, b string, bInfo fs.FileInfo) (bool, error) {
	const executable = 0o100
	switch {
	case aInfo.Mode().Type() != bInfo.Mode().Type():
		return false, nil
	case aInfo.IsDir():
		return true, nil
	case aInfo.Size() != bInfo.Size() || aInfo.Mode()&executable != bInfo.Mode()&executable:
		return false, nil
	}
	aContent, err := fingerprint(a, aInfo)
	if err != nil {
		return false, err
	}
	bContent, err := fingerprint(b, bInfo)
	return err == nil && aContent == bContent, err
}

// fingerprint returns a link's target, or the hash of a file's content.
func fingerprint(path string, info fs.FileInfo) (string, error) {
	if info.Mode().Type() == fs.ModeSymlink {
		return os.Readlink(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}
