package lab

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
	"time"
)

// GiteaAdmin is the account that a new Gitea has.
const GiteaAdmin = "keeper"

// Gitea is a real Gitea on the loopback, with LFS and an SSH server. It makes no connection of its own, and shows nothing without a log-in.
type Gitea struct {
	*server
	// Root is the address of the front page, which is under a sub-path.
	Root    string
	SSHPort int
	// HostKey is the public key of the SSH server, as a line of known_hosts has it.
	HostKey string
	// Password is that of every account.
	Password string
}

// giteaSettings takes the folder, the account, the root, the port and the SSH port.
const giteaSettings = `RUN_USER = %[2]s
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[4]d
DOMAIN = 127.0.0.1
ROOT_URL = %[3]s/
LOCAL_ROOT_URL = %[3]s/
USE_SUB_URL_PATH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = %[5]d
SSH_SERVER_HOST_KEYS = %[1]s/host_key
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
REQUIRE_SIGNIN_VIEW = true
[api]
MAX_RESPONSE_ITEMS = 1
[oauth2]
ENABLED = false
JWT_SIGNING_ALGORITHM = HS256
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
`

// GiteaMissing returns why StartGitea cannot work here, or nil.
func GiteaMissing() error {
	for _, program := range []string{"gitea", "ssh-keygen"} {
		if _, err := exec.LookPath(program); err != nil {
			return errors.New(program + " is not installed")
		}
	}
	return nil
}

// StartGitea returns a Gitea that has only [GiteaAdmin]. Its API lists one item a page, so that a client must turn pages.
func StartGitea() (*Gitea, error) {
	g := &Gitea{Password: rand.Text()}
	_, err := startServer("gitea", func(s *server) error {
		g.server = s
		g.Root = s.URL + "/code"
		if err := g.configure(); err != nil {
			return err
		}
		return g.start()
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Gitea) settingsFile() string { return filepath.Join(g.dir, "app.ini") }

func (g *Gitea) configure() error {
	account, err := user.Current()
	if os.Geteuid() == 0 { // as which Gitea does not run
		const nobody = 65534
		g.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		account, err = user.LookupId(fmt.Sprint(nobody))
	}
	if err != nil {
		return err
	}
	if g.SSHPort, err = FreePort(); err != nil {
		return err
	}
	key := filepath.Join(g.dir, "host_key")
	if output, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).CombinedOutput(); err != nil {
		return fmt.Errorf("ssh-keygen: %w: %s", err, output)
	}
	public, err := os.ReadFile(key + ".pub")
	if err != nil {
		return err
	}
	g.HostKey = fmt.Sprintf("[127.0.0.1]:%d %s", g.SSHPort, public)
	return os.WriteFile(g.settingsFile(), fmt.Appendf(nil, giteaSettings, g.dir, account.Username, g.Root, g.port, g.SSHPort), 0o600)
}

func (g *Gitea) start() error {
	if err := g.run("Starting new Web server", nil, "gitea", "web", "--config", g.settingsFile()); err != nil {
		return err
	}
	admin := g.command(nil, "gitea", "admin", "user", "create", "--config", g.settingsFile(), "--admin", "--must-change-password=false",
		"--username", GiteaAdmin, "--password", g.Password, "--email", GiteaAdmin+"@example.com")
	if output, err := admin.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot make Gitea's first account: %w: %s", err, output)
	}
	// Gitea logs its start just before it listens.
	for deadline := time.Now().Add(serverStartLimit); ; time.Sleep(20 * time.Millisecond) {
		if err := g.Call(GiteaAdmin, http.MethodGet, "/version", nil, nil); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// AddUser makes an account, and returns a token that lets it work on repositories.
func (g *Gitea) AddUser(name string) (string, error) {
	account := map[string]any{"username": name, "email": name + "@example.com", "password": g.Password, "must_change_password": false}
	if err := g.Call(GiteaAdmin, http.MethodPost, "/admin/users", account, nil); err != nil {
		return "", err
	}
	var token struct{ SHA1 string }
	err := g.Call(name, http.MethodPost, "/users/"+name+"/tokens", map[string]any{"name": "test", "scopes": []string{"write:repository"}}, &token)
	return token.SHA1, err
}

// Call makes a request to the API as an account, and reads the answer into result. The fields and the result may be nil.
// A result that is a *string gets the answer as it is.
func (g *Gitea) Call(account, method, path string, fields map[string]any, result any) error {
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, g.Root+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth(account, g.Password)
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: serverStartLimit}
	answer, err := client.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if answer.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s %s", method, path, answer.Status, text)
	}
	if err != nil || result == nil {
		return err
	}
	if raw, ok := result.(*string); ok {
		*raw = string(text)
		return nil
	}
	return json.Unmarshal(text, result)
}
