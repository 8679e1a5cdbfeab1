package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/setting"
)

// A setup is what a user has: files in both homes, variables and flags.
type setup struct {
	berth, hermes       string
	berthEnv, hermesEnv string
	env, set            []string
}

// options writes the files into a new home folder.
func (s setup) options(t testing.TB) Options {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		".berth/config.yaml": s.berth, ".berth/.env": s.berthEnv,
		".hermes/config.yaml": s.hermes, ".hermes/.env": s.hermesEnv,
	} {
		if text != "" {
			write(t, filepath.Join(home, name), text)
		}
	}
	return Options{Set: s.set, Environ: append([]string{"HOME=" + home}, s.env...)}
}

func (s setup) load(t testing.TB) *Config {
	t.Helper()
	return load(t, s.options(t))
}

func load(t testing.TB, o Options) *Config {
	t.Helper()
	c, err := Load(o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// inHome returns the path of a file in the home folder that options made.
func inHome(o Options, name string) string {
	return filepath.Join(strings.TrimPrefix(o.Environ[0], "HOME="), name)
}

func write(t testing.TB, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func symlink(t testing.TB, target, name string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

func get(t testing.TB, c *Config, key string) setting.Value {
	t.Helper()
	v, err := c.Get(key)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(provider.Endpoint{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// testSecret stands for a key in the tests. No error may show it.
const testSecret = "sk-test-0123456789abcdefghij"

// wantError checks an error's text, and what the package promises of every one.
func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q:\n%v", part, err)
		}
	}
	if lines := strings.Split(err.Error(), "\n"); len(lines) != 2 || !strings.HasPrefix(lines[1], "hint: ") {
		t.Errorf("error is not one line and a hint:\n%v", err)
	}
	if strings.Contains(err.Error(), testSecret) {
		t.Errorf("error shows a secret:\n%v", err)
	}
}

// backendValues returns the values of the keys that the backends declare.
func backendValues(c *Config) map[string]any {
	values := map[string]any{}
	declared := backendSettings()
	for key, e := range c.entries {
		if slices.Contains(declared, *e.Setting) {
			values[key] = e.Value
		}
	}
	return values
}

// resolverValues returns the values that package provider reads by their keys.
func resolverValues(c *Config) map[string]any {
	values := map[string]any{}
	for _, e := range slices.Concat(c.entries.Under("providers"), c.entries.Under("provider_routing")) {
		values[strings.Join(e.Path, ".")] = e.Value
	}
	return values
}
