package lab

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"

	"github.com/berth/berth/internal/dev/lab/toy"
)

// OllamaOptions describe an Ollama and its one model.
type OllamaOptions struct {
	// Window is the context window in tokens. Zero leaves Ollama its default.
	Window int
	// Thinks tells Ollama that the model can think.
	Thinks bool
}

// OllamaMissing returns why StartOllama cannot work here, or nil.
func OllamaMissing() error {
	if _, err := exec.LookPath("ollama"); err != nil {
		return errors.New("ollama is not installed")
	}
	return nil
}

// StartOllama returns an Ollama that has the model as [ToyName]. Ollama loads it for the first request.
func StartOllama(model toy.Table, options OllamaOptions) (*ModelServer, error) {
	return startModelServer(func(s *ModelServer) error {
		env := []string{"OLLAMA_HOST=" + s.URL, "OLLAMA_NO_CLOUD=1", "OLLAMA_NUM_PARALLEL=1"}
		if options.Window > 0 {
			env = append(env, fmt.Sprint("OLLAMA_CONTEXT_LENGTH=", options.Window))
		}
		if err := s.run("Listening on", env, "ollama", "serve"); err != nil {
			return err
		}
		return s.createOllamaModel(model.GGUF(), toy.OllamaTemplate(options.Thinks))
	})
}

// createOllamaModel makes the requests that `ollama create` would make.
func (s *ModelServer) createOllamaModel(file []byte, template string) error {
	digest := digestOf(file)
	if err := s.post("/api/blobs/"+digest, file); err != nil {
		return err
	}
	request, err := json.Marshal(map[string]any{
		"model":      ToyName,
		"files":      map[string]string{ToyName + ".gguf": digest},
		"template":   template,
		"parameters": map[string]int{"num_thread": 1},
		"stream":     false,
	})
	if err != nil {
		return err
	}
	return s.post("/api/create", request)
}

func (s *ModelServer) post(path string, body []byte) error {
	client := http.Client{Timeout: serverStartLimit}
	answer, err := client.Post(s.URL+path, "application/octet-stream", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if answer.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("POST %s: %s %s", path, answer.Status, text)
	}
	return err
}
