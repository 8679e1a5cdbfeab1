package lab

// ToyName is the name under which Ollama serves the toy model.
const ToyName = "toy"

// A ModelServer is a real llama.cpp or Ollama on the loopback, which runs a toy model on one thread.
type ModelServer struct{ *server }

// startModelServer gives launch a folder and a free port. If launch fails, nothing is left.
func startModelServer(launch func(*ModelServer) error) (*ModelServer, error) {
	s, err := startServer("model", func(s *server) error { return launch(&ModelServer{s}) })
	if err != nil {
		return nil, err
	}
	return &ModelServer{s}, nil
}
