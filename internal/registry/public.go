package registry

import "github.com/berth/berth/internal/broker"

// downloadHosts are where the public registries send their clients for the packages themselves.
var downloadHosts = map[string]string{
	"proxy.golang.org":    "storage.googleapis.com",
	"pypi.org":            "files.pythonhosted.org",
	"index.crates.io":     "static.crates.io",
	"plugins.gradle.org":  "plugins-artifacts.gradle.org",
	"services.gradle.org": "downloads.gradle.org",
	"maven.google.com":    "dl.google.com",
	"api.nuget.org":       "globalcdn.nuget.org",
}

// publicRegistries are those of Maven, Gradle, RubyGems and NuGet, and the place of Yarn's own releases.
var publicRegistries = []string{
	"https://repo.maven.apache.org", "https://repo1.maven.org", "https://maven.google.com",
	"https://plugins.gradle.org", "https://services.gradle.org",
	"https://rubygems.org", "https://index.rubygems.org",
	"https://api.nuget.org",
	"https://repo.yarnpkg.com",
}

// distributionMirrors are those that the usual images of Debian, Ubuntu and Alpine name.
var distributionMirrors = []string{
	"deb.debian.org", "security.debian.org", "archive.debian.org",
	"archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com",
	"dl-cdn.alpinelinux.org",
}

// AddDistributions adds the mirrors of system packages, which a container can install.
func (f *Found) AddDistributions() {
	for _, host := range distributionMirrors {
		f.add(broker.Files, "http://"+host, "https://"+host)
	}
}
