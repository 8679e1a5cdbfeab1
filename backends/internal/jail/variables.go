package jail

import (
	"path/filepath"
	"slices"
	"strings"
)

// A variableKind says what the value of a variable for build tools names.
type variableKind int

const (
	// plainValue names nothing that commands are shown.
	plainValue variableKind = iota + 1
	// searchPath is a list of files or folders, with colons between them.
	searchPath
	// prefixPath is a list of folders like /usr/local, of which commands are shown the prefixParts.
	prefixPath
	// storePath is a search path that often names the user's other projects. It is passed on only for a store such as Nix's.
	storePath
	// pathsInWords has paths among other words, as a compiler's options do.
	pathsInWords
	// programPath is a program in a bin folder.
	programPath
)

// buildVariables tell compilers and runtimes where their files are. They hold on this machine alone, and not in an image.
var buildVariables = map[variableKind][]string{
	plainValue: {
		"AR", "AS", "LD", "NM", "RANLIB", "STRIP", "OBJCOPY", "FC", "PKG_CONFIG", "IN_NIX_SHELL",
		"CONDA_DEFAULT_ENV", "CONDA_SHLVL", "DOTNET_NOLOGO", "DOTNET_CLI_TELEMETRY_OPTOUT", "DOTNET_ROLL_FORWARD",
		"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "PKG_CONFIG_ALLOW_CROSS",
	},
	searchPath: {
		"PKG_CONFIG_PATH", "PKG_CONFIG_PATH_FOR_TARGET", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR",
		"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "LIBCLANG_PATH", "ACLOCAL_PATH",
		"CMAKE_INCLUDE_PATH", "CMAKE_LIBRARY_PATH", "OPENSSL_LIB_DIR", "OPENSSL_INCLUDE_DIR",
		"LOCALE_ARCHIVE", "TZDIR", "NIX_LD", "NIX_LD_LIBRARY_PATH", "CONDA_PREFIX", "CONDA_BUILD_SYSROOT",
		"DOTNET_ROOT", "DOTNET_ROOT_X64", "DOTNET_ROOT_ARM64", "GEM_HOME", "GEM_PATH", "GEM_ROOT", "MY_RUBY_HOME", "RUBY_ROOT", "PERL5LIB",
		"MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "ANT_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT", "ANDROID_NDK_HOME",
	},
	prefixPath:   {"CMAKE_PREFIX_PATH", "OPENSSL_DIR", "CUDA_HOME", "CUDA_PATH"},
	storePath:    {"PYTHONPATH", "NODE_PATH", "CLASSPATH"},
	pathsInWords: {"CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "NIX_CFLAGS_COMPILE", "NIX_LDFLAGS", "NIX_PATH", "NIX_PROFILES"},
	programPath:  {"CONDA_EXE", "CONDA_PYTHON_EXE"},
}

// privateNixWords are in the names of those of Nix's variables that hold a credential, or lead to one.
var privateNixWords = []string{"TOKEN", "SECRET", "PASS", "KEY", "_PAT_", "AUTH", "CREDENTIAL", "NETRC", "SSH", "CONF_", "CURL"}

// harmlessNixSettings are those that commands get of NIX_CONFIG, each also with "extra-" before its name.
var harmlessNixSettings = []string{
	"experimental-features", "substituters", "trusted-public-keys", "system", "platforms", "system-features", "max-jobs", "cores", "sandbox", "warn-dirty",
}

// personalFolders, below the home, hold the data or the keys of many programs.
var personalFolders = []string{".local/share", ".local/state", ".config", ".cache", ".m2", ".gradle"}

// keyFolders, below the home, are not shown in any part.
var keyFolders = []string{".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker"}

// kindOf returns zero for a variable that is none of those for build tools.
func (h host) kindOf(name string) variableKind {
	for kind, names := range buildVariables {
		if slices.Contains(names, name) {
			return kind
		}
	}
	switch {
	case strings.HasPrefix(name, "NIX_") && !containsAny(name+"_", privateNixWords):
		return plainValue
	case strings.HasSuffix(name, "_HOME") && within(h.env[name], h.rootVariables[sdkman.variable]): // SDKMAN sets one for each candidate
		return plainValue
	}
	return 0
}

// findBuildVariables notes the user's variables for build tools, as commands are to get them.
func (h *host) findBuildVariables() {
	h.buildVariables = map[string]string{}
	for name, value := range h.env {
		switch kind := h.kindOf(name); {
		case kind == 0:
			continue
		case name == "NIX_CONFIG":
			value = harmlessNixConfig(value)
		case kind == storePath:
			value = filterPath(value, func(path string) bool { return !inStore(path) })
		case kind == searchPath || kind == prefixPath || kind == programPath:
			value = filterPath(value, h.leadsToPrivate)
		case kind == pathsInWords:
			value = strings.Join(slices.DeleteFunc(strings.Split(value, " "), assignsSecret), " ")
		}
		if value != "" && !slices.ContainsFunc(strings.Fields(value), assignsSecret) {
			h.buildVariables[name] = withoutCredentials(name, value)
		}
	}
}

// assignsSecret finds -DAPI_KEY=abcdef, and passes a switch such as -DHAVE_PTHREAD_KEY=1.
func assignsSecret(word string) bool {
	return slices.ContainsFunc([]string{"token=", "password=", "secret=", "key="}, func(name string) bool {
		_, value, assigns := strings.Cut(strings.ToLower(word), name)
		return assigns && !slices.Contains([]string{"0", "1", "on", "off", "true", "false"}, value)
	})
}

// filterPath returns a search path without the entries that drop accepts.
func filterPath(value string, drop func(path string) bool) string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(value), drop), ":")
}

func inStore(path string) bool { return within(path, "/nix/store") || within(path, "/gnu/store") }

func containsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// harmlessNixConfig leaves out access-tokens, and every other setting that is not known to be harmless.
func harmlessNixConfig(config string) string {
	var kept []string
	for line := range strings.SplitSeq(config, "\n") {
		line, _, _ = strings.Cut(line, "#")
		name, _, _ := strings.Cut(line, "=")
		if slices.Contains(harmlessNixSettings, strings.TrimPrefix(strings.TrimSpace(name), "extra-")) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// pathsIn returns the absolute paths in the value of a variable.
func pathsIn(kind variableKind, value string) (paths []string) {
	words := filepath.SplitList(value)
	if kind == pathsInWords {
		words = strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\n:,=", r) })
	}
	for _, word := range words {
		for _, option := range []string{"-I", "-L", "-isystem"} {
			word = strings.TrimPrefix(word, option)
		}
		if filepath.IsAbs(word) && !inStore(word) { // a store is shown whole
			paths = append(paths, filepath.Clean(word))
		}
	}
	return paths
}

// showNamedFolders shows what the variables for build tools name, and returns the folders that may have credentials to hide.
func (v view) showNamedFolders() (named []string) {
	for _, variable := range list(v.host.buildVariables) {
		name, value, _ := strings.Cut(variable, "=")
		kind := v.host.kindOf(name)
		if kind == plainValue {
			continue
		}
		for _, path := range pathsIn(kind, value) {
			switch personal := v.host.isPersonal(path); {
			case personal && kind == prefixPath: // such as ~/.local
				v.showLibraries(path)
			case !personal:
				named = append(named, v.showNamed(kind, path))
			}
		}
	}
	return named
}

// showNamed returns the top of the installation that it has shown.
func (v view) showNamed(kind variableKind, path string) string {
	switch kind {
	case programPath:
		v.showBin(filepath.Dir(path))
		return filepath.Dir(filepath.Dir(path))
	case prefixPath:
		v.showTool(filepath.Join(path, "bin"))
		v.showPrefix(path)
		return path
	}
	v.showTool(path)
	// The files of pkg-config name the headers and the libraries of their prefix.
	if filepath.Base(path) == "pkgconfig" {
		prefix := filepath.Dir(filepath.Dir(path))
		if filepath.Base(prefix) == "lib" { // as in lib/x86_64-linux-gnu/pkgconfig
			prefix = filepath.Dir(prefix)
		}
		v.showLibraries(prefix)
	}
	return path
}

func (v view) showLibraries(prefix string) {
	for _, part := range []string{"include", "lib", "lib64"} {
		v.showTool(filepath.Join(prefix, part))
	}
}

// isPersonal reports whether a path has more of the user's than a build tool's files.
func (h host) isPersonal(path string) bool {
	target, home := resolve(path), resolve(h.home)
	return slices.ContainsFunc(personalFolders, func(name string) bool { return within(resolve(filepath.Join(home, name)), target) }) ||
		slices.ContainsFunc(keyFolders, func(name string) bool { return within(target, resolve(filepath.Join(home, name))) }) ||
		slices.ContainsFunc(h.privateDirs, func(dir string) bool { return within(dir, target) })
}
