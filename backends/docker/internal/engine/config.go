package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/hint"
)

// config is what Berth needs of the docker command's config.json.
type config struct {
	CurrentContext string
	Auths          map[string]storedLogin
	CredsStore     string
	CredHelpers    map[string]string
}

func readConfig(env environment) (config, error) {
	var c config
	err := readJSON(filepath.Join(env.configFolder(), "config.json"), &c)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return config{}, hint.Errorf("cannot read Docker's settings: %w", err).
			Hint("mend the file, or set DOCKER_CONFIG to another folder")
	}
	return c, nil
}

// readJSON takes an empty file for an empty object, as the docker command does.
func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
