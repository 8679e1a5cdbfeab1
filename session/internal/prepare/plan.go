// Package prepare decides how a sandbox gets its repository's dependencies. They are installed once, on the user's
// commit, and kept as an environment of which each sandbox gets a private copy. Package box runs the commands.
package prepare

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/recipe"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
)

// Settings are all that decides a [Plan], beside a commit. They hold no secret, so their JSON may be stored.
type Settings struct {
	// Script is the user's or the repository's prepare, and Inputs its prepare_inputs.
	Script store.Script
	Inputs []string
	// DevPrepare and DevSetup have a dev container's commands.
	DevPrepare, DevSetup store.Script
	// Variables is a digest of the repository's variables.
	Variables string
	// Detects says that the sandbox is confined and has its own copy of the files.
	Detects  bool
	HasSetup bool
	// Dir is where commands start.
	Dir string
}

// Off reports whether the user has turned the preparation off.
func (s Settings) Off() bool { return slices.Equal(s.Script.Lines, []string{"none"}) }

// A Plan says what is installed for the files of one commit. The zero value installs nothing.
type Plan struct {
	// Script comes first. It is the user's, the repository's or its dev container's.
	Script store.Script
	// Required says that the script was asked for, so that its failure ends the turn.
	Required bool
	// Projects are detected.
	Projects []recipe.Project
	// CachesOnly leaves the installing to the setup, which finds the package managers' caches filled.
	CachesOnly bool
	// DevSetup runs in each sandbox.
	DevSetup store.Script

	settings Settings
	files    commitFiles
}

// Plan looks at a few of a commit's folders and files.
func (s Settings) Plan(repo *git.Repo, commit string) Plan {
	p := Plan{settings: s, files: commitFiles{repo, commit, repo.Cone()}}
	switch {
	case s.Off():
	case len(s.Script.Lines) > 0:
		p.Script = s.Script
		p.Required = true
	case s.Detects:
		p.Script = s.DevPrepare
		p.DevSetup = s.DevSetup
		p.Projects = recipe.Detect(p.files, s.Dir)
		p.CachesOnly = s.HasSetup
	}
	return p
}

// Lines returns the commands whose results are kept, as the user is told them.
func (p Plan) Lines() []string {
	lines := slices.Clone(p.Script.Lines)
	for _, project := range p.Projects {
		if project.Install != "" {
			lines = append(lines, project.Install)
		}
	}
	return lines
}

// Suggested returns a line that would install what the plan leaves out, if the user has said nothing on the matter.
func (p Plan) Suggested() string {
	if s := p.settings; len(s.Script.Lines)+len(s.DevPrepare.Lines)+len(s.DevSetup.Lines) > 0 || s.HasSetup {
		return ""
	}
	others := recipe.Suggest(p.files)
	if others == nil && p.settings.Detects {
		return ""
	}
	var lines []string
	for _, project := range recipe.Detect(p.files, p.settings.Dir) {
		switch {
		case project.Install == "" || project.HasVirtualEnv(): // Python's line is of no use without its variables
		case project.Dir == ".":
			lines = append(lines, project.Install)
		default:
			lines = append(lines, "("+project.Install+")")
		}
	}
	return strings.Join(append(lines, others...), " && ")
}

// Scripts returns the projects' own install scripts, which run in each sandbox.
func (p Plan) Scripts() (lines []string) {
	for _, project := range p.inUse() {
		lines = append(lines, project.Scripts...)
	}
	return lines
}

// Env returns the variables with which commands find what is installed.
func (p Plan) Env() (env []string) {
	for _, project := range p.inUse() {
		env = append(env, project.Env...)
	}
	return env
}

// inUse returns the projects whose installations the sandbox's commands use.
func (p Plan) inUse() []recipe.Project {
	if p.CachesOnly {
		return nil
	}
	return p.Projects
}

// Installed returns the paths that the detected projects fill, in the workspace and in the home.
func (p Plan) Installed() (workspace, home []string) {
	for _, project := range p.Projects {
		for _, name := range project.Installed {
			if inHome, found := strings.CutPrefix(name, "~/"); found {
				home = append(home, inHome)
			} else {
				workspace = append(workspace, name)
			}
		}
	}
	return workspace, home
}

// Ignored returns the paths that package managers fill, and that are no work even if the repository does not ignore them.
func (p Plan) Ignored() []string {
	paths, _ := p.Installed()
	if p.Required && p.files.repo.Has(p.files.commit, "pnpm-lock.yaml") {
		paths = append(paths, ".pnpm-store")
	}
	// A repository may commit Yarn's cache, for one.
	return slices.DeleteFunc(paths, func(name string) bool {
		return p.files.repo.Has(p.files.commit, name) || len(p.files.repo.List(p.files.commit, name)) > 0
	})
}

// IsEmpty reports whether the plan has no command at all.
func (p Plan) IsEmpty() bool { return len(p.Lines())+len(p.Scripts())+len(p.DevSetup.Lines) == 0 }

// Identity changes with the commands that a sandbox would have to run again. The project's own scripts are the session's to change and to run.
func (p Plan) Identity() string { return digest(p.Lines(), p.DevSetup.Lines) }

// Digest sums up all that the result depends on in the repository: the commands, their variables and their inputs.
func (p Plan) Digest() (string, error) {
	objects := p.files.repo.Objects
	tree, err := objects.TreeOf(p.files.commit)
	if err != nil {
		return "", err
	}
	files, err := objects.ListFiles(tree)
	if err != nil {
		return "", err
	}
	isInput := p.inputs()
	inputs := files.Filter(func(name string, _ git.Entry) bool { return isInput(name) && p.files.cone.Has(name) })
	var commands []string
	for _, project := range p.Projects {
		commands = append(commands, project.Command(), project.Warm)
	}
	return digest(p.Script.Lines, commands, p.CachesOnly, p.settings.Variables, inputs), nil
}

// inputs returns a function that says whether the result depends on a file.
func (p Plan) inputs() func(name string) bool {
	usual := p.settings.Inputs == nil || len(p.Projects) > 0
	named := map[string]bool{}
	for _, project := range p.Projects {
		if project.Inputs == nil {
			continue
		}
		for _, name := range project.Inputs() {
			named[name] = true
		}
	}
	run := filesRunBy(p.Script.Lines)
	return func(name string) bool {
		decidesWhatIsKept := len(p.Script.Lines) > 0 && path.Base(name) == change.IgnoreFile
		if decidesWhatIsKept || usual && (recipe.IsInput(name) || slices.ContainsFunc(run, func(end string) bool { return strings.HasSuffix("/"+name, end) })) {
			return true
		}
		for ; name != ""; name, _ = change.Split(name) {
			if named[name] || slices.ContainsFunc(p.settings.Inputs, func(pattern string) bool { return matches(pattern, name) }) {
				return true
			}
		}
		return false
	}
}

// taskFiles are those that a program reads its commands from.
var taskFiles = map[string][]string{
	"make": {"/Makefile", "/makefile", "/GNUmakefile", ".mk"}, "just": {"/justfile", "/Justfile"}, "task": {"/Taskfile.yml", "/Taskfile.yaml"}, "rake": {"/Rakefile"},
}

// filesRunBy returns the endings of the paths that some commands may run or read, in whichever folder they have gone to.
func filesRunBy(lines []string) (endings []string) {
	for _, word := range strings.FieldsFunc(strings.Join(lines, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>\"'=", r) }) {
		endings = append(endings, taskFiles[word]...)
		if strings.ContainsAny(word, "./") {
			endings = append(endings, path.Join("/", word))
		}
	}
	return endings
}

// matches takes a pattern as .gitignore does, and also one that begins with ./ as a path may.
func matches(pattern, name string) bool {
	if pattern == "." || strings.HasPrefix(pattern, "./") {
		pattern = path.Join("/", pattern)
	}
	return pattern == "/" || change.Match(strings.TrimSuffix(pattern, "/"), name)
}

// digest returns a name for some plain values.
func digest(values ...any) string {
	text, _ := json.Marshal(values) // plain values always encode
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

// DigestOf returns what [Settings.Variables] holds for some variables.
func DigestOf(variables []string) string { return digest(append([]string{}, variables...)) }

// commitFiles are the files of a commit, as [recipe.Files].
type commitFiles struct {
	repo   *git.Repo
	commit string
	// cone is that of a sparse checkout, outside which a sandbox has no files.
	cone *git.Cone
}

func (c commitFiles) List(dir string) (files, folders []string) {
	for _, entry := range c.repo.List(c.commit, dir) {
		if entry.Mode == git.ModeTree {
			folders = append(folders, entry.Name)
		} else if c.cone.Has(path.Join(dir, entry.Name)) {
			files = append(files, entry.Name)
		}
	}
	return files, folders
}

// largestManifest bounds what is read of a file.
const largestManifest = 4 << 20

func (c commitFiles) Read(name string) string {
	content, _ := c.repo.ReadFile(c.commit, name, largestManifest)
	text, _ := userfile.Text([]byte(content))
	return text
}
