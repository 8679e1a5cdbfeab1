package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func loadDevContainer(t *testing.T, name, text string) (DevContainer, error) {
	t.Helper()
	dir := t.TempDir()
	expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	return LoadDevContainer(dir)
}

func TestADevContainerAsPeopleSaveIt(t *testing.T) {
	t.Setenv("TAG", "leaked")
	const text = "\ufeff{ /* a comment */\r\n" + `"name": "a", "image": "node:${localEnv:TAG:22}", // another
		"containerEnv": {"PATH": "${containerEnv:PATH}:/x", "URL": "http://a//b", "not a name": "1", "N": 1},
		"updateContentCommand": {"a": "one", "b": ["two", "a word"]}, "onCreateCommand": "first ${containerWorkspaceFolder}",
		"postCreateCommand": "", "features": {},
	}`
	for _, name := range []string{".devcontainer.json", ".devcontainer/devcontainer.json", ".devcontainer/web/devcontainer.json"} {
		d, err := loadDevContainer(t, name, text)
		expect.NoError(t, err)
		expect.Equal(t, "the dev container", fmt.Sprintf("%s %q %q %q %q", d.Image, d.Env, d.Prepare, d.Setup, d.Unused),
			`node:22 ["PATH=${PATH}:/x" "URL=http://a//b" "N=1"] ["first /workspace"] ["one" "two 'a word'"] ["features" "${localEnv:TAG:22}" "containerEnv.not a name"]`)
	}
}

func TestABrokenDevContainerNamesItsLine(t *testing.T) {
	_, err := loadDevContainer(t, ".devcontainer.json", "{\n\"image\": \"a\"\n\"name\": 1}")
	expect.Contains(t, fmt.Sprint(err), ".devcontainer.json:3", "is not a JSON object")
}
