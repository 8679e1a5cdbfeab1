package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

const (
	// RepoFile is the name of a repository's settings, at its top.
	RepoFile    = ".berth.yaml"
	maxCommands = 1000
)

// Repo is what a repository says about itself. It is not trusted: nothing in
// it is expanded, and its commands are for the sandbox alone.
type Repo struct {
	Prepare, Setup, Verify []string
	// PrepareInputs are patterns as in .gitignore. Nil stands for the default.
	PrepareInputs []string
	Image         string
	// Env has NAME=value for each variable of commands, and Services what runs beside them. Both are in the file's order.
	Env      []string
	Services []Service
}

// repoKeys are all the keys that a repository may set.
var repoKeys = []string{"prepare", "prepare_inputs", "setup", "verify", "image", "env", "services"}

// LoadRepo reads a checkout's .berth.yaml. Without one, Repo is empty.
func LoadRepo(checkoutDir string) (Repo, error) {
	f, err := readRepoFile(checkoutDir, RepoFile)
	if err != nil {
		return Repo{}, file.IgnoreMissing(err)
	}
	root, err := file.ReadDocument(f)
	if err != nil {
		return Repo{}, err
	}
	var repo Repo
	for key, value := range file.Pairs(root) {
		if err := file.CheckUTF8(value); err != nil {
			return Repo{}, hint.Errorf("%s: %s: %w", f.At(key.Line), key.Value, err).Hint("save the file as UTF-8")
		}
		var ok bool
		want := fmt.Sprintf(`a command or a list of up to %d; quote one that starts with ! or [, or holds ": "`, maxCommands)
		switch key.Value {
		case "prepare":
			repo.Prepare, ok = commands(f.Lines(), value)
		case "prepare_inputs":
			repo.PrepareInputs, ok = patterns(f.Lines(), value)
			want = "a list of paths or of patterns as in .gitignore, without !; quote one that starts with *"
		case "setup":
			repo.Setup, ok = commands(f.Lines(), value)
		case "verify":
			repo.Verify, ok = commands(f.Lines(), value)
		case "image":
			repo.Image, ok = imageName(value)
			want = "an image's name, such as golang:1.26"
		case "env":
			repo.Env, err = readEnv(f, value)
			ok, want = isSection(value), "a line of NAME: value for each variable, indented below env:"
		case "services":
			repo.Services, err = readServices(f, value)
			ok, want = isSection(value), "a name for each service, with run: and ready: indented below it"
		default:
			return Repo{}, foreignRepoKey(f.At(key.Line), key.Value)
		}
		if err != nil {
			return Repo{}, err
		}
		if slices.ContainsFunc(slices.Concat(repo.Prepare, repo.Setup, repo.Verify), userfile.HasHardSpace) {
			return Repo{}, hint.Errorf("%s: %s has a no-break space", f.At(key.Line), key.Value).Hint("type a plain space in its place")
		}
		if !ok {
			return Repo{}, hint.Errorf("%s: %s is not valid", f.At(key.Line), key.Value).Hint("use %s", want)
		}
	}
	return repo, nil
}

// readRepoFile follows no link out of the checkout, and waits on no pipe.
func readRepoFile(dir, path string) (file.Text, error) {
	name := filepath.Join(dir, path)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return file.Text{}, file.Unreadable(name, err)
	}
	defer func() { _ = root.Close() }()
	irregular := hint.Errorf("%s is not a regular file inside the repository", name).Hint("replace it with one, or remove it")
	f, err := root.OpenFile(path, userfile.ReadOnly, 0)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
		return file.Text{}, file.Unreadable(name, err)
	}
	if err != nil {
		return file.Text{}, irregular
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return file.Text{}, irregular
	}
	return file.Decode(name, f)
}

func foreignRepoKey(at, key string) error {
	err := fmt.Errorf("%s: a repository cannot set %.80q", at, key)
	if near := setting.Nearest(key, repoKeys); near != "" {
		return hint.For(err).Hint("did you mean %s?", near)
	}
	return hint.For(err).Hint("it can set only %s; the rest belongs in your own config.yaml", strings.Join(repoKeys, ", "))
}

func commands(source []string, n *yaml.Node) (found []string, ok bool) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	if len(items) > maxCommands {
		return nil, false
	}
	for _, item := range items {
		if item.Kind != yaml.ScalarNode || strings.ContainsRune(item.Value, 0) || lostShellSyntax(source, item) {
			return nil, false
		}
		if !file.IsUnset(item) {
			found = append(found, strings.TrimSpace(item.Value))
		}
	}
	return found, true
}

// patterns returns an empty list, and not nil, for a list that is written empty.
func patterns(source []string, n *yaml.Node) ([]string, bool) {
	found, ok := commands(source, n)
	if found == nil && n.Kind == yaml.SequenceNode {
		found = []string{}
	}
	return found, ok && !slices.ContainsFunc(found, func(pattern string) bool { return strings.HasPrefix(pattern, "!") })
}

// lostShellSyntax recognises a command whose first word YAML took for its own.
// `[ -f x ]` arrives as a list, and `! grep x` as `grep x`, its very opposite.
func lostShellSyntax(source []string, n *yaml.Node) bool {
	if strings.HasPrefix(n.Value, "-") {
		return true
	}
	if n.Line > len(source) {
		return false
	}
	column := 0
	for _, r := range source[n.Line-1] {
		if column++; column == n.Column {
			return r == '!'
		}
	}
	return false
}

// imageName refuses what a program could take for an option or a second word.
func imageName(n *yaml.Node) (string, bool) {
	if file.IsUnset(n) {
		return "", true
	}
	name := strings.TrimSpace(n.Value)
	odd := strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return name, n.Kind == yaml.ScalarNode && !odd && !strings.HasPrefix(name, "-")
}
