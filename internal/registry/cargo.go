package registry

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/broker"
)

const cratesIO = "https://index.crates.io/"

// cargoSettings is the part of cargo's config.toml and credentials.toml that concerns registries.
type cargoSettings struct {
	Registries map[string]struct{ Index, Token string }
	Source     map[string]cargoSource
	HTTP       struct{ CAInfo string }
}

type cargoSource struct {
	Registry    string
	ReplaceWith string `toml:"replace-with"`
}

func (u User) readCargo(f *Found) {
	f.add(broker.Files, cratesIO)
	home := cmp.Or(u.env["CARGO_HOME"], u.inHome(".cargo"))
	// variables has the registries' settings in the form of cargo's variables, which beat the files.
	variables := map[string]string{}
	sources := map[string]cargoSource{}
	for _, name := range []string{"config.toml", "config", "credentials.toml", "credentials"} {
		var saved cargoSettings
		u.decodeTOML(filepath.Join(home, name), &saved)
		for name, registry := range saved.Registries {
			prefix := cargoPrefix(name)
			variables[prefix+"_INDEX"] = cmp.Or(registry.Index, variables[prefix+"_INDEX"])
			variables[prefix+"_TOKEN"] = cmp.Or(registry.Token, variables[prefix+"_TOKEN"])
		}
		maps.Copy(sources, saved.Source)
		if file := saved.HTTP.CAInfo; filepath.IsAbs(file) {
			f.authorities = append(f.authorities, authoritySource{file: file})
		} else if file != "" { // it starts above the folder of the settings
			f.authorities = append(f.authorities, authoritySource{file: filepath.Join(filepath.Dir(home), file)})
		}
	}
	maps.Copy(variables, u.env)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if prefix, ok := strings.CutSuffix(name, "_INDEX"); ok && strings.HasPrefix(name, "CARGO_REGISTRIES_") && variables[name] != "" {
			f.addCargoRegistry(prefix, variables[name], variables[prefix+"_TOKEN"])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		f.addCargoIndex(sources[name].Registry)
	}
	f.CargoConfig = cargoMirror(sources, variables)
}

func cargoPrefix(registry string) string { return "CARGO_REGISTRIES_" + variableName(registry) }

func (f *Found) addCargoRegistry(prefix, index, token string) {
	s := f.addCargoIndex(index)
	f.set(prefix+"_INDEX", index)
	if token != "" {
		f.logIn(s, token)
	}
	if token != "" || withoutCredentials(index) != index {
		f.set(prefix+"_TOKEN", standInToken)
		f.set(prefix+"_CREDENTIAL_PROVIDER", "cargo:token")
	}
}

func (f *Found) addCargoIndex(index string) source {
	url, sparse := strings.CutPrefix(index, "sparse+")
	if sparse {
		return f.addSource(broker.Files, url, func(s *source) { s.cargoIndex = true })
	}
	return f.addSource(broker.GitIndex, url)
}

// cargoMirror returns the settings that replace crates.io as the user's do, or nothing.
func cargoMirror(sources map[string]cargoSource, variables map[string]string) string {
	name := sources["crates-io"].ReplaceWith
	for range sources { // a replacement may be replaced in turn
		name = cmp.Or(sources[name].ReplaceWith, name)
	}
	replacement := fmt.Sprintf("[source.crates-io]\nreplace-with = %q\n", name)
	index := withoutCredentials(sources[name].Registry)
	if _, onServer := broker.ParseAddress(strings.TrimPrefix(index, "sparse+")); onServer {
		return replacement + fmt.Sprintf("\n[source.%q]\nregistry = %q\n", name, index)
	}
	if variables[cargoPrefix(name)+"_INDEX"] != "" {
		return replacement
	}
	return ""
}
