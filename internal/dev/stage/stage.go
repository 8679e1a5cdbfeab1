// Package stage sets up a throwaway repository and home in which the demo and
// the benchmarks run the berth program against a scripted model.
package stage

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/scripted"
)

// Stage is a repository with one commit. None of the user's settings apply in it.
type Stage struct {
	// Dir holds everything, and Repo is in it.
	Dir, Repo string
	program   string
	env       []string
	servers   []*httptest.Server
	user      *syscall.Credential
}

// New returns a stage for a berth program, with files by path. The caller closes it.
func New(program string, files map[string]string) (*Stage, error) {
	program, err := filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "berth-stage-")
	if err != nil {
		return nil, err
	}
	s := &Stage{Dir: dir, Repo: filepath.Join(dir, "repo"), program: program}
	s.env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		prefix, _, _ := strings.Cut(variable, "_")
		return slices.Contains([]string{"BERTH", "HERMES", "TERMINAL", "GIT"}, prefix)
	})
	s.Set("BERTH_HOME="+filepath.Join(dir, "berth"), "HERMES_HOME="+filepath.Join(dir, "hermes"), "GIT_CONFIG_GLOBAL=/dev/null")
	if err := s.commit(files); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Another returns a new stage for the same program.
func (s *Stage) Another(files map[string]string) (*Stage, error) { return New(s.program, files) }

// Enter gives this process the stage's variables, until leave is called.
func (s *Stage) Enter() (leave func()) {
	before := os.Environ()
	replace := func(env []string) {
		os.Clearenv()
		for _, variable := range env {
			name, value, _ := strings.Cut(variable, "=")
			_ = os.Setenv(name, value) // it was a variable before
		}
	}
	replace(s.env)
	return func() { replace(before) }
}

func (s *Stage) commit(files map[string]string) error {
	if err := os.Mkdir(s.Repo, 0o755); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(s.Repo, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return s.Run("sh", "-ec", `git init -q -b main; git config user.name Demo; git config user.email demo@example.com
		git add .; git commit -qm "Start the project"`)
}

// GiveTo hands the stage, with a copy of the program, to another user, who runs the commands that follow. Only root can.
func (s *Stage) GiveTo(id uint32) error {
	program := filepath.Join(s.Dir, "program")
	if err := errors.Join(s.Run("cp", s.program, program), s.Run("chown", "-R", fmt.Sprintf("%d:%[1]d", id), s.Dir)); err != nil {
		return err
	}
	s.program = program
	s.user = &syscall.Credential{Uid: id, Gid: id}
	s.Set("HOME=" + filepath.Join(s.Dir, "home"))
	return nil
}

// Set adds variables for the commands that follow.
func (s *Stage) Set(variables ...string) { s.env = append(s.env, variables...) }

// Serve makes a handler the model of the commands that follow.
func (s *Stage) Serve(model http.Handler) {
	server := httptest.NewServer(model)
	s.servers = append(s.servers, server)
	s.Set("BERTH_MODEL_PROVIDER=custom", "BERTH_MODEL_DEFAULT="+scripted.Model, "BERTH_MODEL_BASE_URL="+server.URL+"/v1")
}

// Command returns a command in the repository. The name "berth" stands for the program.
func (s *Stage) Command(name string, args ...string) *exec.Cmd {
	if name == "berth" {
		name = s.program
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.Repo, s.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.user}
	return cmd
}

// Run runs a command, and shows its output only in an error.
func (s *Stage) Run(name string, args ...string) error {
	if output, err := s.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}

// Close stops the models and removes the files.
func (s *Stage) Close() error {
	for _, server := range s.servers {
		server.Close()
	}
	return change.RemoveAll(s.Dir)
}
