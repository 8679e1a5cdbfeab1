package jail

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
)

// mavenSettings is the file of settings in an installation of Maven.
const mavenSettings = "conf/settings.xml"

// privateMavenElements are the parts of Maven's settings in which credentials are kept.
var privateMavenElements = []string{"server", "proxy", "properties"}

// mavenHome returns the installation of the Maven on PATH, or nothing.
func (h host) mavenHome() string {
	program := envvar.LookPath(h.absolutePath(), "mvn")
	if program == "" {
		return ""
	}
	return filepath.Dir(filepath.Dir(resolve(program)))
}

// cleanMavenSettings replaces an installation's settings if they may hold credentials. Maven fails on an empty file, and needs its mirrors.
func (v view) cleanMavenSettings(home string) {
	path := filepath.Join(home, mavenSettings)
	if cleaned, differs := cleanedMavenSettings(path); differs {
		v.replace(path, cleaned)
	}
}

// cleanedMavenSettings returns a file of settings without its credentials, and whether it had any.
func cleanedMavenSettings(path string) (cleaned string, differs bool) {
	content, _ := os.ReadFile(path) // commands cannot read it either
	// The file that Maven comes with has examples of credentials in its comments.
	settings := withoutSpans(string(content), "<!--", "-->")
	cleaned = settings
	for _, name := range privateMavenElements {
		cleaned = withoutSpans(cleaned, "<"+name+">", "</"+name+">")
		cleaned = withoutSpans(cleaned, "<"+name+" ", "</"+name+">")
	}
	if strings.Contains(cleaned, "@") {
		lines := strings.SplitAfter(cleaned, "<") // so that a match stays within one element
		for i, line := range lines {
			lines[i] = withoutCredentials("", line)
		}
		cleaned = strings.Join(lines, "")
	}
	return cleaned, cleaned != settings
}

// withoutSpans removes each part of a text that begins with start and ends with end, or with the text.
func withoutSpans(text, start, end string) string {
	var kept strings.Builder
	for text != "" {
		before, span, _ := strings.Cut(text, start)
		kept.WriteString(before)
		_, text, _ = strings.Cut(span, end)
	}
	return kept.String()
}

// fenceJava returns the variables of commands under Landlock, with what Java needs there. Java takes
// its home from /etc/passwd and has /tmp built in, and Landlock can put nothing in the place of either.
func (v view) fenceJava(environ []string) []string {
	env := envvar.Map(environ)
	options := []string{javaProperty("user.home", env["HOME"]), javaProperty("java.io.tmpdir", env["TMPDIR"])}
	if conf := v.provideMavenConf(); conf != "" {
		options = append(options, javaProperty("maven.conf", conf))
	}
	env["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(strings.Join(append(options, env["JAVA_TOOL_OPTIONS"]), " "))
	return list(env)
}

// provideMavenConf returns a copy of Maven's folder of settings, or nothing if Maven can read its own.
func (v view) provideMavenConf() string {
	home := v.host.mavenHome()
	if home == "" {
		return ""
	}
	cleaned, differs := cleanedMavenSettings(filepath.Join(home, mavenSettings))
	if !differs {
		return ""
	}
	for _, name := range []string{"conf/toolchains.xml", "conf/logging/simplelogger.properties"} {
		if content, err := os.ReadFile(filepath.Join(home, name)); err == nil {
			v.provide(name, string(content))
		}
	}
	return filepath.Dir(v.provide(mavenSettings, cleaned))
}

// javaProperty returns an option for JAVA_TOOL_OPTIONS, in which quotes work but backslashes do not.
func javaProperty(name, value string) string {
	if strings.ContainsAny(value, " \t\n'\"") {
		value = `"` + strings.ReplaceAll(value, `"`, `"'"'"`) + `"`
	}
	return "-D" + name + "=" + value
}
