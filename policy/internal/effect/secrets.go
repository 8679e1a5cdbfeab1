package effect

import (
	"path"
	"slices"
	"strings"
)

// homeSecrets hold credentials in anyone's home.
var homeSecrets = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki",
	".netrc", ".npmrc", ".yarnrc.yml", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".vault-token", ".s3cfg", ".boto",
	".env", ".envrc", ".bash_history", ".zsh_history", ".psql_history", ".mysql_history", ".Xauthority",
	".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties",
	".composer/auth.json", ".terraformrc", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".fly", ".modal.toml",
	".config/gh", ".config/hub", ".config/glab-cli", ".config/gcloud", ".config/doctl", ".config/rclone", ".config/op",
	".config/sops", ".config/daytona", ".config/git/credentials", ".config/containers/auth.json", ".config/github-copilot",
	".config/google-chrome", ".config/chromium", ".config/BraveSoftware", ".mozilla", ".thunderbird",
	".config/pip", ".pip/pip.conf", ".config/pypoetry/auth.toml", ".config/composer/auth.json", ".config/NuGet", ".nuget/NuGet", ".bundle/config",
	".config/stripe", ".config/netlify", ".config/hcloud", ".config/configstore", ".config/helm/registry", ".config/openstack",
	".kaggle", ".databrickscfg", ".dbt/profiles.yml", ".snowsql", ".sentryclirc", ".wrangler", ".mc", ".authinfo", ".msmtprc",
	".cache/huggingface/token", ".huggingface/token", ".local/share/keyrings", ".claude", ".claude.json", ".codex", ".hermes",
	"Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox",
}

// systemSecrets hold credentials on any machine. A star is any one name.
var systemSecrets = []string{
	"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/master.passwd", "/etc/sudoers", "/etc/sudoers.d",
	"/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key", "/etc/ssl/private",
	"/etc/krb5.keytab", "/etc/kubernetes", "/etc/rancher", "/etc/letsencrypt", "/etc/wireguard",
	"/etc/NetworkManager/system-connections", "/run/secrets", "/var/run/secrets", "/Library/Keychains",
	"/proc/*/environ", "/proc/*/mem", "/proc/*/task/*/environ", "/proc/*/root", "/proc/kcore", "/dev/mem",
}

var usualHomes = []string{"/root", "/home/*", "/Users/*"}

// keyFiles are the starts of the names of credentials, wherever outside the workspace they lie.
var keyFiles = []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".env."}

// keyEndings are the ends of such names.
var keyEndings = []string{".key", "key.pem", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate", "credentials.json", "account.json"}

// secrecy says whether a path is among credentials, or is a folder above some.
func (p *place) secrecy(name string, glob bool) relation {
	found := p.amongPrivate(name, glob)
	if p.owns(name) {
		// Of the workspace's own files, only those of a home that lies in it count.
		for _, home := range p.homes {
			if p.owns(home) && under(name, home) && name != home {
				found = max(found, amongSecrets(name[len(home):], glob, homeSecrets))
			}
		}
		return found
	}
	if namesSecret(name, glob) {
		return inOrAt
	}
	found = max(found, amongSecrets(name, glob, systemSecrets))
	for _, home := range slices.Concat(p.homes, usualHomes) {
		switch relate(name, glob, home) {
		case above:
			found = max(found, above)
		case inOrAt:
			found = max(found, amongSecrets(dropParts(name, strings.Count(home, "/")), glob, homeSecrets))
		}
	}
	return found
}

func amongSecrets(name string, glob bool, secrets []string) (found relation) {
	for _, secret := range secrets {
		found = max(found, relate(name, glob, secret))
	}
	return found
}

// amongPrivate leaves out the workspace, the home and Temp, where they lie in a private folder.
func (p *place) amongPrivate(name string, glob bool) (found relation) {
	for _, private := range p.private {
		excepts := func(dir string) bool { return under(dir, private) && under(name, dir) }
		leadsOn := func(dir string) bool { return under(dir, name) }
		switch {
		case slices.ContainsFunc(p.own, excepts) || slices.ContainsFunc(p.homes, excepts):
		case slices.ContainsFunc(p.own, leadsOn): // as for ls ..
			found = max(found, min(above, relate(name, glob, private)))
		default:
			found = max(found, relate(name, glob, private))
		}
	}
	return found
}

// namesSecret finds credentials by their names alone, for a home that is unusual or unknown.
func namesSecret(name string, glob bool) bool {
	base := path.Base(name)
	if slices.ContainsFunc(keyFiles, func(start string) bool { return strings.HasPrefix(base, start) }) ||
		!strings.Contains(name, anything) && slices.ContainsFunc(keyEndings, func(end string) bool { return strings.HasSuffix(base, end) }) {
		return true
	}
	for rest := name; ; rest = rest[1:] {
		i := strings.Index(rest, "/.")
		if i < 0 {
			return false
		}
		rest = rest[i:]
		// What follows an unknown folder is far likelier a project's .env than another's.
		if amongSecrets(rest, glob, homeSecrets) == inOrAt && (rest != "/.env" || !strings.Contains(name, anything)) {
			return true
		}
	}
}

func dropParts(name string, n int) string {
	name = strings.TrimPrefix(name, "/")
	for range n {
		_, name, _ = strings.Cut(name, "/")
	}
	return name
}
