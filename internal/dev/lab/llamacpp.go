package lab

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/berth/berth/internal/dev/lab/toy"
)

// LlamaCppMissing returns why StartLlamaCpp cannot work here, or nil.
func LlamaCppMissing() error {
	if _, err := exec.LookPath("llama-server"); err != nil {
		return errors.New("llama-server is not installed")
	}
	return nil
}

// StartLlamaCpp returns a llama-server that has loaded the model with a window of so many tokens.
// The flags are added to its own. Without --alias, it lists the model as toy.gguf.
func StartLlamaCpp(model toy.Table, window int, flags ...string) (*ModelServer, error) {
	return startModelServer(func(s *ModelServer) error {
		const file = ToyName + ".gguf"
		if err := os.WriteFile(filepath.Join(s.dir, file), model.GGUF(), 0o600); err != nil {
			return err
		}
		args := []string{
			"--model", file, "--ctx-size", strconv.Itoa(window), "--jinja",
			"--host", "127.0.0.1", "--port", strconv.Itoa(s.port), "--offline", "--no-webui",
			"--threads", "1", "--threads-http", "8", "--parallel", "1",
		}
		return s.run("server is listening on", nil, "llama-server", append(args, flags...)...)
	})
}
