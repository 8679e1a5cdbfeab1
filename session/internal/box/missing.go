package box

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
)

// notFound is the exit code of a shell that has not found a program.
const notFound = 127

// missingPatterns have the program's name in their first group. A name with a slash is a file of the work, and is left out.
var missingPatterns = []string{
	`(?m)sh: (?:eval: )?(?:line )?(?:\d+: )?(?:eval: |exec: )?([\w.+-]+): (?:command )?not found\r?$`,
	`(?m): (?:line )?\d+: (?:eval: |exec: )?([\w.+-]+): (?:command )?not found\r?$`,
	`(?m)^make(?:\[\d+\])?: ([\w.+-]+): (?:No such file or directory|Command not found)\r?$`,
	`(?m)env: (?:can't execute )?['‘]?([\w.+-]+)['’]?: No such file or directory\r?$`,
	`(?m)command not found: ([\w.+-]+)\r?$`,
}

// pythonRunners are the modules that people run with python -m, and that no project has of its own.
var pythonRunners = strings.Fields("pytest tox nox coverage mypy pyright ruff flake8 pylint black build")

// MissingProgram returns the name of the program for lack of which a command has failed, or nothing.
func MissingProgram(result backends.Result) string {
	const lastLines = 20
	if result.Code == 0 || result.TimedOut || result.Stopped {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(string(result.Head)+string(result.Tail)), "\n")
	end := strings.Join(lines[max(0, len(lines)-lastLines):], "\n")
	if _, module, found := strings.Cut(lines[len(lines)-1], ": No module named "); found && slices.Contains(pythonRunners, module) {
		return module
	}
	// make and pnpm have exit codes of their own. A test that prints such words, and fails for another reason, has neither.
	if result.Code != notFound && !strings.Contains(end, "] Error 127") && !strings.Contains(end, "spawn ENOENT") && !endsInPnpmsFailure(lines) {
		return ""
	}
	for _, pattern := range missingPatterns {
		if matches := regexp.MustCompile(pattern).FindAllStringSubmatch(end, -1); matches != nil {
			return matches[len(matches)-1][1]
		}
	}
	return ""
}

// endsInPnpmsFailure reports whether pnpm has given up on a script right after a shell's complaint.
func endsInPnpmsFailure(lines []string) bool {
	for i := max(1, len(lines)-3); i < len(lines); i++ {
		if strings.Contains(lines[i], "ELIFECYCLE") && strings.HasSuffix(lines[i-1], "not found") {
			return true
		}
	}
	return false
}

// cureFor returns the hint for a command that has failed through no fault of its own, and nothing for any other.
func (p *Preparation) cureFor(line string, result backends.Result) string {
	installsPackages := regexp.MustCompile(`\b(sudo|apt-get|apt|apk|dnf|yum|zypper|pacman)\s`).MatchString(line)
	missing := MissingProgram(result)
	switch {
	case result.TimedOut:
		return fmt.Sprintf("it timed out after %s; raise terminal.setup_timeout", p.box.options.Settings.Terminal.SetupTimeout)
	case installsPackages && !p.box.layout.Container:
		return fmt.Sprintf("commands cannot change the system here. Install the packages %s yourself, or use --backend docker, where prepare can", p.machine())
	case strings.Contains(line, "sudo "):
		return "sudo does not work in a sandbox. On Docker, prepare in .berth.yaml runs as root, so put the command there without it"
	case missing != "":
		return p.HowToGet(missing)
	}
	return ""
}

func (p *Preparation) machine() string {
	if p.box.layout.Remote {
		return "on the SSH host"
	}
	return "on this machine"
}

// HowToGet tells the user how to give the sandbox a program that it lacks.
func (p *Preparation) HowToGet(program string) string {
	const declare = "if the project's dependencies should have it, install them with prepare in .berth.yaml"
	const withApt = "`prepare: apt-get update && apt-get install -y PACKAGE` in .berth.yaml"
	_, hasRoot := p.box.options.Site.Backend.(backends.Elevator)
	switch {
	case !p.box.layout.Container:
		return fmt.Sprintf("install %s %s, outside the checkout and on your PATH; %s", program, p.machine(), declare)
	case hasRoot:
		return fmt.Sprintf("name an image that has %s in .berth.yaml, or install it with %s; %s", program, withApt, declare)
	}
	return fmt.Sprintf("name an image that has %s in .berth.yaml; %s", program, declare)
}
