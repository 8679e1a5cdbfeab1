package jail

import (
	"path/filepath"
	"slices"
	"strings"
)

// manager installs toolchains under a root of its own, all of which their programs need.
type manager struct{ variable, underHome string }

var (
	rustup = manager{"RUSTUP_HOME", ".rustup"}
	sdkman = manager{"SDKMAN_CANDIDATES_DIR", ".sdkman/candidates"}
)

var managers = []manager{
	rustup,
	sdkman,
	{"PYENV_ROOT", ".pyenv"},
	{"NVM_DIR", ".nvm"},
	{"RBENV_ROOT", ".rbenv"},
	{"NODENV_ROOT", ".nodenv"},
	{"GOENV_ROOT", ".goenv"},
	{"ASDF_DATA_DIR", ".asdf"},
	{"VOLTA_HOME", ".volta"},
	{"MISE_DATA_DIR", ".local/share/mise"},
	{"FNM_DIR", ".local/share/fnm"},
	{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"},
	{"GOROOT", ""},
	{"JAVA_HOME", ""},
}

func (h *host) findRoots() {
	usable := func(root string) bool { return filepath.IsAbs(root) && exists(root) && !h.private(root) }
	for _, m := range managers {
		candidates := h.candidates(m)
		if i := slices.IndexFunc(candidates, usable); i >= 0 {
			h.roots = append(h.roots, filepath.Clean(candidates[i]))
			h.rootVariables[m.variable] = candidates[i]
		}
	}
	// Shims name their own root, whatever it is called.
	for _, dir := range h.absolutePath() {
		root := filepath.Dir(dir)
		if filepath.Base(dir) == "shims" && (exists(root+"/versions") || exists(root+"/installs")) && !slices.Contains(h.roots, root) {
			h.roots = append(h.roots, root)
		}
	}
}

// candidates returns where a manager's root may be, the likeliest first. PATH
// comes before the home, which is another one under sudo, in CI and in tests.
func (h host) candidates(m manager) (roots []string) {
	if root := h.env[m.variable]; root != "" || m.underHome == "" {
		return []string{root}
	}
	for _, dir := range h.absolutePath() {
		if home, _, found := strings.Cut(dir, "/"+m.underHome+"/"); found {
			roots = append(roots, home+"/"+m.underHome)
		}
	}
	if m == rustup { // its programs are in cargo's home, beside its own
		for _, cargo := range h.cargoHomes() {
			if prefix, found := strings.CutSuffix(cargo, "cargo"); found {
				roots = append(roots, prefix+"rustup")
			}
		}
	}
	return append(roots, filepath.Join(h.home, m.underHome))
}

// cargoHomes returns the folders whose bin holds rustup, also behind a link on PATH.
func (h host) cargoHomes() (homes []string) {
	for _, dir := range h.absolutePath() {
		if program := resolve(dir + "/cargo"); filepath.Base(program) == "rustup" || exists(dir+"/rustup") {
			homes = append(homes, filepath.Dir(filepath.Dir(program)))
		}
	}
	if home := h.env["CARGO_HOME"]; filepath.IsAbs(home) {
		homes = append(homes, filepath.Clean(home))
	}
	return homes
}

// absolutePath leaves out the folders of PATH that the repository's own files would decide.
func (h host) absolutePath() []string {
	return slices.DeleteFunc(slices.Clone(h.path), func(dir string) bool { return !filepath.IsAbs(dir) })
}
