package config

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/hint"
)

// Bounds on a repository's env and services. The first keeps the variables within what a program can be started with.
const (
	maxEnvBytes = 64 << 10
	maxServices = 50
)

// A Service is a program that runs in the sandbox beside the commands, such as a database.
type Service struct {
	// Name is safe as a file's name.
	Name string
	// Run starts the service. Ready, if set, succeeds once the service can be used.
	Run, Ready string
}

// readEnv returns the variables of a repository's env, each as it is written.
func readEnv(f file.Text, section *yaml.Node) (env []string, err error) {
	size := 0
	for name, value := range file.Pairs(section) {
		at := f.At(name.Line)
		size += len(name.Value) + len(value.Value)
		switch {
		case !file.IsVariableName(name.Value):
			return nil, hint.Errorf("%s: env: %.80q cannot name a variable", at, name.Value).Hint("use letters, digits and _, and begin with no digit")
		case value.Kind != yaml.ScalarNode || value.Style&yaml.TaggedStyle != 0 || strings.ContainsRune(value.Value, 0):
			return nil, hint.Errorf("%s: env: the value of %s is not plain text", at, name.Value).Hint("put quotes round it")
		case size > maxEnvBytes:
			return nil, hint.Errorf("%s: env is larger than %d KiB", at, maxEnvBytes>>10).Hint("keep long values in files")
		}
		env = append(env, name.Value+"="+value.Value)
	}
	return env, nil
}

func readServices(f file.Text, section *yaml.Node) (services []Service, err error) {
	serviceName := regexp.MustCompile(`^\w[\w.-]{0,63}$`)
	for name, fields := range file.Pairs(section) {
		if !serviceName.MatchString(name.Value) {
			return nil, hint.Errorf("%s: %.80q cannot name a service", f.At(name.Line), name.Value).Hint("use up to 64 letters, digits, dots, hyphens and _")
		}
		if len(services) == maxServices {
			return nil, hint.Errorf("%s: there are more than %d services", f.At(name.Line), maxServices).Hint("have one command start several")
		}
		service, err := readService(f, name, fields)
		if err != nil {
			return nil, err
		}
		services = append(services, service)
	}
	return services, nil
}

func readService(f file.Text, name, fields *yaml.Node) (Service, error) {
	service := Service{Name: name.Value}
	for key, value := range file.Pairs(fields) {
		command, known := map[string]*string{"run": &service.Run, "ready": &service.Ready}[key.Value]
		if !known {
			return service, hint.Errorf("%s: a service cannot set %.80q", f.At(key.Line), key.Value).Hint("it has only run and ready")
		}
		lines, ok := commands(f.Lines(), value)
		if !ok || value.Kind != yaml.ScalarNode {
			return service, hint.Errorf("%s: services.%s.%s is not valid", f.At(key.Line), service.Name, key.Value).
				Hint(`use one command; quote it if it starts with ! or [, or holds ": "`)
		}
		*command = strings.Join(lines, "")
	}
	if service.Run == "" {
		return service, hint.Errorf("%s: the service %s has no run", f.At(name.Line), service.Name).Hint("indent run: COMMAND and ready: COMMAND below its name")
	}
	return service, nil
}
