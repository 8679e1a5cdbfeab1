package recipe

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// Tests returns the usual test commands of a repository.
func Tests(files Files, projects []Project) (lines []string) {
	for _, project := range projects {
		if project.Test != "" {
			lines = append(lines, project.Test)
		}
	}
	if top := openFolder(files, "."); lines == nil && top.has("Makefile") && regexp.MustCompile(`(?m)^test\s*:`).MatchString(top.read("Makefile")) {
		return []string{"make test"}
	}
	return lines
}

// Template returns the text of a .berth.yaml for a repository, in which only the check is not a comment.
func Template(files Files, projects []Project) string {
	verify := commented(setting("verify", "make test"))
	if tests := Tests(files, projects); tests != nil {
		verify = setting("verify", tests...)
	}
	var detected []string
	for _, project := range projects {
		if project.Install != "" {
			detected = append(detected, project.Install)
		}
	}
	detection, prepare := "Berth has detected nothing to install.", Suggest(files)
	if detected != nil {
		detection = "It replaces what Berth has detected, which needs no setting: " + strings.Join(detected, "; ")
	}
	if prepare == nil {
		prepare = []string{"./scripts/install-dependencies"}
	}
	return `# What Berth does in this repository's sandboxes. Nothing here runs outside them.

# The check. It runs on the finished work, in a new sandbox.
` + verify + `
# Installs dependencies once. Each sandbox gets a private copy of its home and its ignored files.
` + commented(detection+"\n") + `# Build your own code in setup, or the check sees a stale build. "none" turns it off.
` + commented(setting("prepare", prepare...)) + `
# The files whose change has prepare run again. The default is lockfiles, manifests and their settings.
# prepare_inputs: [package-lock.json, scripts/]

# Runs in each new sandbox, after prepare.
# setup: make generate

# Variables for every command.
# env:
#   REDIS_URL: redis://localhost:6379

# Programs that run beside the commands, and beside the check.
# services:
#   redis:
#     run: redis-server --dir /tmp
#     ready: redis-cli ping

# The image, on backends that use a container.
# image: node:22
`
}

func setting(key string, lines ...string) string {
	var value any = lines
	if len(lines) == 1 {
		value = lines[0]
	}
	text, _ := yaml.Marshal(map[string]any{key: value}) // strings always encode
	return string(text)
}

// commented makes a comment of each line, wherever YAML sees a line end.
func commented(text string) string {
	var out strings.Builder
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r < ' ' || strings.ContainsRune("\u007f\u0085\u2028\u2029", r) }) {
		out.WriteString("# " + line + "\n")
	}
	return out.String()
}
