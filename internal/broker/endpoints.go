package broker

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// accountPaths are where the known registries log a user in, or list and make tokens.
// Each counts anywhere in a path, and * stands for one segment.
var accountPaths = []string{
	// npm, Verdaccio and GitLab
	"-/user", "-/npm/v1/user", "-/npm/v1/tokens", "-/npm/v1/oidc", "-/v1/login", "-/v1/done", "-/verdaccio/sec", "-/oauth", "-/profile", "-/user_settings",
	// cargo and RubyGems
	"api/v1/me", "api/v1/tokens", "api/v1/api_key", "api/private/session",
	// PyPI and devpi
	"_/oidc", "manage/account", "+login", "+tokens",
	// Artifactory
	"api/security", "access/api", "api/npm/auth", "api/npm/*/auth/*",
	// Nexus
	"service/rest/*/security", "service/rest/internal", "service/rest/wonderland", "service/siesta", "service/rapture",
	"service/local/usertoken", "service/local/authentication",
	// Azure Artifacts
	"_apis/token", "_apis/tokens",
}

// accountWords name such an endpoint on any other server, with or without hyphens and underscores.
var accountWords = strings.Fields(`
	login logon signin logout adduser session sessions me
	auth authenticate authentication authorize
	token tokens accesstoken accesstokens personalaccesstokens usertoken authtoken refreshtoken gettoken
	apikey apikeys credentials`)

var (
	// archiveEndings end the names of packages' files.
	archiveEndings = strings.Fields(".tgz .gz .bz2 .xz .zip .whl .metadata .crate")
	// formatEndings may follow an endpoint's name.
	formatEndings = strings.Fields(".json .xml .yaml .html .php .aspx .jsp .do")
	withoutJoints = strings.NewReplacer("-", "", "_", "")
	// goFile ends a path to a module's file on a Go proxy, or to its checksum.
	goFile = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`/@v/(list|[^/]+\.(info|mod|zip))$|/@latest$|(^|/)lookup/.+@v[0-9][^/]*$`)
	})
)

// isArchive reports whether a path names a package's file.
func isArchive(name string) bool {
	return slices.Contains(archiveEndings, strings.ToLower(path.Ext(name)))
}

// isAccountEndpoint reports whether a path may lead to a log-in or token endpoint. Its first segments, as many
// as own, are the registry's own path. A package that is named like an endpoint passes where its path shows it to be a package.
func isAccountEndpoint(segments []string, own int) bool {
	whole, below := words(segments), words(segments[own:])
	if goFile().MatchString(strings.Join(below, "/")) && !slices.Contains(below, "-") {
		return false
	}
	if slices.ContainsFunc(accountPaths, func(pattern string) bool { return containsRun(whole, strings.Split(pattern, "/")) }) {
		return true
	}
	if len(below) == 0 || isCargoIndexFile(below) {
		return false
	}
	last := len(below) - 1
	ending := path.Ext(below[last])
	isCrate := below[last] == "download" && last > 0 && strings.IndexAny(below[last-1], "0123456789") == 0
	isFile := isArchive(below[last]) || isCrate
	if isFile || slices.Contains(formatEndings, ending) {
		below[last] = strings.TrimSuffix(below[last], ending)
	}
	for i, word := range below {
		before := ""
		if at := len(whole) - len(below) + i; at > 0 {
			before = whole[at-1]
		}
		namesPackage := strings.HasPrefix(before, "@") || before == "simple" || before == "+simple" || isFile && i < last
		if slices.Contains(accountWords, withoutJoints.Replace(word)) && !namesPackage {
			return true
		}
	}
	return false
}

// words returns a path as the most lenient server reads it: in any letter case, and with %2f as a slash.
func words(segments []string) (all []string) {
	for _, segment := range segments {
		for part := range strings.SplitSeq(strings.ToLower(segment), "/") {
			all = append(all, strings.Trim(part, ". "))
		}
	}
	return all
}

// containsRun lets * match any segment but the hyphen, which leads to a package's tarballs in npm.
func containsRun(segments, run []string) bool {
	matches := func(segment, pattern string) bool { return segment == pattern || pattern == "*" && segment != "-" }
	for start := 0; start+len(run) <= len(segments); start++ {
		if slices.EqualFunc(segments[start:start+len(run)], run, matches) {
			return true
		}
	}
	return false
}

// isCargoIndexFile recognises 2/me and to/ke/token.
func isCargoIndexFile(segments []string) bool {
	name := segments[len(segments)-1]
	if len(name) == 2 {
		return slices.Equal(segments, []string{"2", name})
	}
	return len(name) >= 4 && slices.Equal(segments[max(len(segments)-3, 0):], []string{name[:2], name[2:4], name})
}
