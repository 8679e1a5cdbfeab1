package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/shell"
)

// A DevContainer is the part of a repository's devcontainer.json that acts only inside a container. It is not trusted.
type DevContainer struct {
	// File is its path in the repository, or empty if there is none.
	File  string
	Image string
	// Env has NAME=value for each variable, written as for [Repo].
	Env []string
	// Prepare has the creation commands whose results may be kept, and Setup those for each container.
	Prepare, Setup []string
	// Used and Unused name the file's properties. Unused also has the references to variables that Berth has not filled in.
	Used, Unused []string
}

// The properties of devcontainer.json with the commands for [DevContainer.Prepare] and, the last two, for [DevContainer.Setup].
const (
	OnCreateCommand      = "onCreateCommand"
	UpdateContentCommand = "updateContentCommand"
	PostCreateCommand    = "postCreateCommand"
)

// LoadDevContainer reads a checkout's devcontainer.json. Of several in folders of their own, it reads the first.
func LoadDevContainer(checkoutDir string) (DevContainer, error) {
	var paths []string
	for _, pattern := range []string{".devcontainer/devcontainer.json", ".devcontainer.json", ".devcontainer/*/devcontainer.json"} {
		found, _ := fs.Glob(os.DirFS(checkoutDir), pattern) // the patterns are well formed
		paths = append(paths, found...)
	}
	if paths == nil {
		return DevContainer{}, nil
	}
	f, err := readRepoFile(checkoutDir, paths[0])
	if err != nil {
		return DevContainer{}, err
	}
	text := pretty.Spec([]byte(f.Content)) // which blanks comments and final commas, and keeps all offsets
	var properties map[string]json.RawMessage
	if err := json.Unmarshal(text, &properties); err != nil {
		at := f.Name
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at = f.At(1 + strings.Count(f.Content[:min(int(syntax.Offset), len(f.Content))], "\n"))
		}
		return DevContainer{}, hint.Errorf("%s is not a JSON object: %w", at, err).Hint("mend it; comments and final commas are fine")
	}
	d := DevContainer{File: paths[0]}
	d.read(gjson.ParseBytes(text))
	return d, nil
}

func (d *DevContainer) read(root gjson.Result) {
	const longest = 80
	root.ForEach(func(key, _ gjson.Result) bool {
		if slices.Contains([]string{"image", "containerEnv", OnCreateCommand, UpdateContentCommand, PostCreateCommand}, key.Str) {
			d.Used = append(d.Used, key.Str)
		} else if key.Str != "name" && key.Str != "$schema" {
			d.Unused = append(d.Unused, fmt.Sprintf("%.*s", longest, key.Str))
		}
		return true
	})
	d.Image = strings.TrimSpace(d.fill(root.Get("image").Str))
	if strings.HasPrefix(d.Image, "-") || strings.ContainsFunc(d.Image, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		d.Image = ""
		d.Skip("image")
	}
	size := 0
	root.Get("containerEnv").ForEach(func(name, value gjson.Result) bool {
		size += len(name.Str) + len(value.String())
		if file.IsVariableName(name.Str) && size <= maxEnvBytes && !strings.ContainsRune(value.String(), 0) {
			d.Env = append(d.Env, name.Str+"="+d.fill(value.String()))
		} else {
			d.Unused = append(d.Unused, fmt.Sprintf("containerEnv.%.*s", longest, name.Str))
		}
		return true
	})
	d.Prepare = d.commands(root.Get(OnCreateCommand))
	d.Setup = append(d.commands(root.Get(UpdateContentCommand)), d.commands(root.Get(PostCreateCommand))...)
}

// Skip moves those of the named properties that the file has from Used to Unused.
func (d *DevContainer) Skip(names ...string) {
	for _, name := range names {
		if at := slices.Index(d.Used, name); at >= 0 {
			d.Used = slices.Delete(d.Used, at, at+1)
			d.Unused = append(d.Unused, name)
		}
	}
}

// commands returns the shell lines for a text, for a program with its arguments, or for an object of those.
func (d *DevContainer) commands(value gjson.Result) (lines []string) {
	if !value.IsObject() {
		return d.command(value)
	}
	value.ForEach(func(_, each gjson.Result) bool {
		lines = append(lines, d.command(each)...)
		return len(lines) < maxCommands
	})
	return lines
}

func (d *DevContainer) command(value gjson.Result) []string {
	line := d.fill(value.Str)
	if value.IsArray() {
		var words []string
		for _, word := range value.Array() {
			words = append(words, d.fill(word.String()))
		}
		line = shell.Quote(words...)
	}
	if strings.TrimSpace(line) == "" {
		return nil
	}
	return []string{line}
}

const devContainerVariable = `\$\{(localEnv|env|containerEnv|(?:container|local)WorkspaceFolder(?:Basename)?|devcontainerId)(?::([^:}]*))?(?::([^}]*))?\}`

// fill replaces the format's own variables. A variable of the host's counts as unset.
func (d *DevContainer) fill(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	pattern := regexp.MustCompile(devContainerVariable)
	return pattern.ReplaceAllStringFunc(text, func(reference string) string {
		match := pattern.FindStringSubmatch(reference)
		switch kind, name, fallback := match[1], match[2], match[3]; {
		case kind == "containerEnv" && fallback != "" && name != "PATH" && name != "HOME": // the image is not at hand to say
			return fallback
		case kind == "containerEnv":
			return "${" + name + "}"
		case strings.HasSuffix(kind, "WorkspaceFolder"):
			return "/workspace"
		case strings.HasSuffix(kind, "Basename"):
			return "workspace"
		default:
			if shown := fmt.Sprintf("%.80s", reference); len(d.Unused) < maxCommands && !slices.Contains(d.Unused, shown) {
				d.Unused = append(d.Unused, shown)
			}
			return fallback
		}
	})
}
