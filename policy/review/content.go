package review

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// jsonPart returns a part of a JSON object, however that is laid out. Of a file that does not parse, all counts.
func jsonPart(part func(object map[string]any) string) func(string) string {
	return func(content string) string {
		var object map[string]any
		if json.Unmarshal([]byte(strings.TrimPrefix(content, "\ufeff")), &object) != nil {
			return content
		}
		return part(object)
	}
}

// jsonKeys returns some top-level values.
func jsonKeys(keys ...string) func(string) string {
	return jsonPart(func(object map[string]any) string { return pick(object, keys) })
}

func pick(object map[string]any, keys []string) string {
	var out strings.Builder
	for _, key := range keys {
		if section, isSection := object[key].(map[string]any); object[key] != nil && (!isSection || len(section) > 0) {
			fmt.Fprintf(&out, "%s %#v\n", key, object[key])
		}
	}
	return out.String()
}

// npmPackage also counts a dependency that does not come from the registry.
func npmPackage(object map[string]any) string {
	running := pick(object, []string{"scripts", "bin", "gypfile", "packageManager", "pnpm", "trustedDependencies", "publishConfig",
		"husky", "simple-git-hooks", "lint-staged", "gitHooks", "pre-commit", "wireit"})
	for _, key := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "overrides", "resolutions"} {
		section, _ := object[key].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(section)) {
			source := fmt.Sprint(section[name])
			if strings.ContainsAny(source, ":/") && !strings.HasPrefix(source, "workspace:") && !strings.HasPrefix(source, "catalog:") {
				running += name + " " + source + "\n"
			}
		}
	}
	return running
}

// tomlParts returns the tables and the lines that have one of the words in a name.
func tomlParts(words ...string) func(string) string {
	named := func(name string) bool {
		parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("[]{},.\"' \t", r) })
		return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
	}
	return func(content string) string {
		var out strings.Builder
		inTable, open := false, 0
		for line := range strings.Lines(content) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			if line[0] == '[' && open == 0 && !strings.Contains(line, "=") {
				inTable = named(line)
			}
			if inTable || open > 0 || slices.ContainsFunc(tomlKeys(line), named) {
				out.WriteString(line + "\n")
				open = max(0, open+strings.Count(line, "[")-strings.Count(line, "]"))
			}
		}
		return out.String()
	}
}

// tomlKeys returns the keys on a line, also those of an inline table.
func tomlKeys(line string) []string {
	keys := strings.Split(line, "=")
	for i, key := range keys {
		if i > 0 && !strings.ContainsAny(key, "{,") {
			key = ""
		}
		keys[i] = key[strings.LastIndexAny(key, "{,")+1:]
	}
	if strings.HasPrefix(line, `"`) && strings.HasSuffix(strings.TrimSuffix(line, ","), `"`) && strings.Count(line, `"`) == 2 {
		return nil // an item of a list, such as "build>=1"
	}
	return keys[:len(keys)-1]
}

// xmlParts returns the elements with some names, without their indentation.
func xmlParts(names ...string) func(string) string {
	return func(content string) string {
		var parts []string
		for _, name := range names {
			for _, rest := range strings.Split(content, "<"+name)[1:] {
				if rest != "" && strings.ContainsRune("> \t\r\n", rune(rest[0])) {
					element, _, _ := strings.Cut(rest, "</"+name+">")
					parts = append(parts, strings.Fields(element)...)
				}
			}
		}
		return strings.Join(parts, " ")
	}
}

// pipSources returns the lines that name an index, a folder or an address.
func pipSources(content string) string {
	var out strings.Builder
	for line := range strings.Lines(content) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), "#")
		option := func(name string) bool { return strings.HasPrefix(line, name) }
		if strings.Contains(line, "://") || slices.ContainsFunc([]string{"-i", "--index", "--extra-index", "-f", "--find-links", "--trusted-host"}, option) {
			out.WriteString(line + "\n")
		}
	}
	return out.String()
}

// resolvedHosts returns the hosts that a lockfile fetches from, other than the registry that those tools use by default.
func resolvedHosts(content string) string {
	hosts := map[string]bool{}
	for line := range strings.Lines(content) {
		if _, address, ok := strings.Cut(line, "://"); ok && strings.HasPrefix(strings.TrimLeft(line, " \t\""), "resol") {
			host, _, _ := strings.Cut(address, "/")
			hosts[host] = true
		}
	}
	delete(hosts, "registry.npmjs.org")
	delete(hosts, "registry.yarnpkg.com")
	return strings.Join(slices.Sorted(maps.Keys(hosts)), " ")
}
