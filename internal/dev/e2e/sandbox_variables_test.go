package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

const mavenSettings = `<settings>
  <!-- <server><password>an example</password></server> -->
  <servers><server><id>own</id><username>me</username><password>` + canary + `</password></server></servers>
  <mirrors><mirror><id>own-mirror</id><mirrorOf>*</mirrorOf><url>https://me:` + canary + `@mirror.invalid/maven</url></mirror></mirrors>
</settings>`

func TestMavenAsSDKMANLaysItOut(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "mvn", "java")
	behindEachWall(t, func(w *world) {
		w.commit("Project", "pom.xml", "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>")
		candidates := w.home + "/.sdkman/candidates"
		w.sh(`maven=$(dirname "$(dirname "$(readlink -f "$(command -v mvn)")")"); java=$(dirname "$(dirname "$(readlink -f "$(command -v java)")")")
			mkdir -p ` + candidates + `; cd ` + candidates + `; mkdir -p maven/3 java gradle/8/bin
			for part in bin boot conf lib; do cp -RL "$maven/$part" maven/3; done
			ln -s 3 maven/current; ln -s "$PWD/gradle/8" gradle/current; ln -s "$java" java/own; ln -s own java/current`)
		w.write(candidates+"/maven/3/conf/settings.xml", mavenSettings, candidates+"/gradle/8/NOTICE", "Gradle's notice\n",
			candidates+"/gradle/8/gradle.properties", "repoPassword="+canary, w.home+"/.m2/settings.xml", mavenSettings)
		w.env = append(w.env, "PATH="+candidates+"/maven/current/bin:"+candidates+"/java/current/bin:/usr/bin:/bin",
			"JAVA_HOME="+candidates+"/java/current", "MAVEN_HOME="+candidates+"/maven/current", "GRADLE_HOME="+candidates+"/gradle/current")
	}, func(w *world) {
		// Offline, Maven gets as far as naming the mirror that it would ask for a plugin.
		output := w.exec(`exec 2>&1; mvn -B -o clean || true; test -d ~/.m2/repository; cat "$GRADLE_HOME/NOTICE"
			cat "$MAVEN_HOME/conf/settings.xml" "$GRADLE_HOME/gradle.properties" ` + w.home + `/.m2/settings.xml || true
			java -XshowSettings:properties -version >settings 2>&1
			grep -x " *user.home = $HOME" settings; grep -x " *java.io.tmpdir = ${TMPDIR:-/tmp}" settings`).Output
		expect.Contains(w, output, "Building a 1", "own-mirror (https://mirror.invalid/maven)", "Gradle's notice")
		expect.Lacks(w, output, canary)
	})
}

func TestVariablesForBuildToolsReachCommands(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "pkg-config", "cc")
	const same = `echo "$NIX_CFLAGS_COMPILE $NIX_PATH $CONDA_PREFIX $DOTNET_ROOT $GEM_HOME"; cat "$CONDA_PREFIX/x" "$DOTNET_ROOT/x" "$GEM_HOME/x"
		echo '#include <own.h>
		#include <nix.h>' | cc -E -P $(pkg-config --cflags own) $NIX_CFLAGS_COMPILE -`
	behindEachWall(t, func(w *world) {
		home := w.in(w.home)
		home.write("opt/lib/pkgconfig/own.pc", "Name: own\nDescription: own\nVersion: 1\nCflags: -I"+w.home+"/opt/include\n", "opt/include/own.h", "int own;\n",
			"headers/nix.h", "int nix;\n", "conda/x", "conda\n", ".dotnet/x", "dotnet\n", ".gem/x", "gems\n")
		for _, name := range []string{"conda/.condarc", "conda/envs/a/conda-meta/state", ".gem/credentials", ".dotnet/corefx/cryptography/key", "notes", ".local/share/keys", "opt/notes"} {
			home.write(name, canary)
		}
		w.env = append(w.env, "PKG_CONFIG_PATH="+w.dir+"/build:"+w.home+"/opt/lib/pkgconfig", "NIX_CFLAGS_COMPILE=-isystem "+w.home+"/headers",
			"NIX_PATH=nixpkgs=flake:nixpkgs", "CONDA_PREFIX="+w.home+"/conda", "DOTNET_ROOT="+w.home+"/.dotnet", "GEM_HOME="+w.home+"/.gem",
			"NIX_CONFIG=experimental-features = flakes\naccess-tokens = example.com="+canary, "NIX_GITHUB_TOKEN="+canary, "CONDA_TOKEN="+canary,
			"LIBRARY_PATH="+w.home+":"+w.root+":"+w.home+"/.local", "CMAKE_PREFIX_PATH="+w.home+"/.local")
	}, func(w *world) {
		expect.Equal(w, "output", w.exec(same).Output, w.sh(same)+"\n")
		output := w.exec(`env; cd ` + w.home + `; cat conda/.condarc conda/envs/a/conda-meta/state .gem/credentials .dotnet/corefx/cryptography/key \
			notes .local/share/keys opt/notes ../repo/a.txt || true; ! touch conda/new`).Output
		expect.Contains(w, output, "NIX_CONFIG=experimental-features = flakes\n", "PKG_CONFIG_PATH="+w.home+"/opt/lib/pkgconfig\n")
		expect.Lacks(w, output, canary, "one\n")
	})
}

func TestGemsInstallBesideAReadOnlyGemHome(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "gem", "bundle")
	behindEachWall(t, func(w *world) {
		w.env = append(w.env, "GEM_HOME="+w.home+"/gems")
		w.write("Gemfile", "gem 'users'\ngem 'bundled'\n", "lib/a.rb", "", "bin/greet", "puts 'hello'\n")
		w.sh(`ruby -rrubygems/package -e '%w[users bundled single].each { |name| Gem::Package.build(Gem::Specification.new(name, "1") { |s|
				s.summary = name; s.files = ["lib/a.rb"]; s.executables = ["greet"] if name == "single" }, true) }'
			gem install --local --no-document users-1.gem; rm users-1.gem; mkdir -p vendor/cache; mv bundled-1.gem vendor/cache`)
		w.commit("Project")
	}, func(w *world) {
		s := w.exec(`gem install --local --no-document single-1.gem; greet; bundle install --local --no-cache; bundle exec ruby -e 'puts (%w[bundled users] & Gem.loaded_specs.keys).join(" ")'`)
		expect.Contains(w, s.Output, "hello\n", "bundled users\n")
		expect.Equal(w, "the user's gems", w.sh("ls ~/gems/gems"), "users-1")
	})
}

func TestCertificatesThatAreLinksIntoVarLib(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	testenv.Need(t, "unshare")
	if os.Geteuid() != 0 {
		testenv.Skip(t, "the tests do not run as root")
	}
	// As openSUSE has them, in mounts that only this command sees.
	const layout = `mount -t tmpfs -o mode=755 none /etc/ssl; mount -t tmpfs -o mode=755 none /var/lib; cd /var/lib; mkdir -p ca-certificates/pem own acme
		echo bundle >ca-certificates/ca-bundle.pem; echo single >ca-certificates/pem/a.pem; echo own >own/ca.pem; echo ` + canary + ` | tee acme/site.key >own/other
		ln -s ../../var/lib/ca-certificates/pem /etc/ssl/certs; ln -s /var/lib/ca-certificates/ca-bundle.pem /var/lib/own/ca.pem /var/lib/acme/site.key /etc/ssl; cd "$OLDPWD"; exec "$@"`
	for name, choose := range map[string]func(*world){"bubblewrap": func(*world) {}, "Landlock": (*world).useLandlock} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a.txt", "one\n")
			choose(w)
			const line = "cd /etc/ssl; cat ca-bundle.pem certs/a.pem ca.pem site.key /var/lib/own/other 2>/dev/null; true"
			run := w.start(w.command("unshare", "--mount", "sh", "-ec", layout, "sh", program, "exec", line)).wait().want(0)
			expect.Equal(w, "what commands read", strings.Join(strings.Fields(run.stdout), " "), "bundle single own")
		})
	}
}
