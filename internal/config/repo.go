package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"gopkg.in/yaml.v3"
)

const repoName = ".berth.yaml"

// Repo is what a repository says about itself. It is not trusted: nothing in
// it is expanded, and its commands are for the sandbox alone.
type Repo struct {
	Setup, Verify []string
	Image         string
}

// LoadRepo reads a checkout's .berth.yaml. Without one, Repo is empty.
func LoadRepo(checkoutDir string) (Repo, error) {
	f, err := readRepoFile(checkoutDir)
	if err != nil {
		return Repo{}, optional(err)
	}
	root, err := readDocument(f)
	if err != nil {
		return Repo{}, err
	}
	var repo Repo
	for key, value := range pairs(root) {
		var ok bool
		want := "a command or a list of commands; put quotes round one that holds \": \""
		switch key.Value {
		case "setup":
			repo.Setup, ok = commands(value)
		case "verify":
			repo.Verify, ok = commands(value)
		case "image":
			repo.Image, ok = imageName(value)
			want = "an image's name, such as golang:1.26"
		default:
			return Repo{}, foreignRepoKey(f.at(key.Line), key.Value)
		}
		if !ok {
			return Repo{}, withHint(fmt.Errorf("%s: %s is not valid", f.at(key.Line), key.Value), "use %s", want)
		}
	}
	return repo, nil
}

// readRepoFile follows no link out of the checkout, and waits on no pipe.
func readRepoFile(dir string) (textFile, error) {
	name := filepath.Join(dir, repoName)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return textFile{}, unreadable(name, err)
	}
	defer func() { _ = root.Close() }()
	irregular := withHint(fmt.Errorf("%s is not a regular file inside the repository", name), "replace it with one, or remove it")
	f, err := root.OpenFile(repoName, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
		return textFile{}, unreadable(name, err)
	}
	if err != nil {
		return textFile{}, irregular
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return textFile{}, irregular
	}
	return decodeText(name, f)
}

func foreignRepoKey(at, key string) error {
	err := fmt.Errorf("%s: a repository cannot set %.80q", at, key)
	if near := nearest(key, []string{"setup", "verify", "image"}); near != "" {
		return withHint(err, "did you mean %s?", near)
	}
	return withHint(err, "it can set only setup, verify and image; the rest belongs in your own config.yaml")
}

func commands(n *yaml.Node) (lines []string, ok bool) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	for _, item := range items {
		// YAML takes the ! of `! grep -q x` for a tag, which would invert a check.
		if item.Kind != yaml.ScalarNode || item.Style&yaml.TaggedStyle != 0 || strings.ContainsRune(item.Value, 0) {
			return nil, false
		}
		if !isUnset(item) {
			lines = append(lines, strings.TrimSpace(item.Value))
		}
	}
	return lines, true
}

// imageName refuses what a program could take for an option or a second word.
func imageName(n *yaml.Node) (string, bool) {
	if isUnset(n) {
		return "", true
	}
	name := strings.TrimSpace(n.Value)
	odd := strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return name, n.Kind == yaml.ScalarNode && !odd && !strings.HasPrefix(name, "-")
}
