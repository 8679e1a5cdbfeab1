package engine

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	e := connect(t, user(t, "DOCKER_HOST="+daemon(t).Host))
	expect.Equal(t, "near", e.Near(), true)
	expectStream(t, e)
}

func TestPlainTCP(t *testing.T) {
	t.Parallel()
	e := connect(t, user(t, "DOCKER_HOST="+plainHost(t)))
	expect.Equal(t, "near", e.Near(), false)
	expectStream(t, e)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	d := daemon(t)
	expectStream(t, connect(t, user(t, "DOCKER_HOST="+d.TLSHost, "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+d.Certs)))
}

func TestContextsOfTheDockerCommand(t *testing.T) {
	t.Parallel()
	d := daemon(t)
	identity := ",cert=" + d.Certs + "/cert.pem,key=" + d.Certs + "/key.pem"
	want, err := d.Client.Info(t.Context())
	expect.NoError(t, err)
	for _, endpoint := range []string{
		"host=" + d.Host,
		"host=" + d.TLSHost + identity + ",ca=" + d.Certs + "/ca.pem",
		"host=" + d.TLSHost + identity + ",skip-tls-verify=true",
	} {
		env := user(t)
		choose(t, env, endpoint)
		e, err := Open(t.Context(), stored(t, env), nil) // the address alone is enough
		expect.NoError(t, err)
		got, err := e.Info(t.Context())
		expect.NoError(t, errors.Join(err, e.Close()))
		expect.Equal(t, endpoint, got.DockerRootDir, want.DockerRootDir)
	}
}

// certFolder copies files of the engine's client folder, written as name or name=source.
func certFolder(t *testing.T, files ...string) string {
	folder := t.TempDir()
	for _, file := range files {
		name, source, renamed := strings.Cut(file, "=")
		if !renamed {
			source = name
		}
		data, err := os.ReadFile(filepath.Join(daemon(t).Certs, source))
		expect.NoError(t, err)
		write(t, filepath.Join(folder, name), string(data))
	}
	return folder
}

func TestTLSMistakes(t *testing.T) {
	t.Parallel()
	d := daemon(t)
	for name, c := range map[string]struct{ host, certs, want string }{
		"no client certificate": {d.TLSHost, certFolder(t, "ca.pem"), "check cert.pem and key.pem"},
		"another authority":     {d.TLSHost, certFolder(t, "ca.pem=cert.pem", "cert.pem", "key.pem"), "must be the authority"},
		"another name":          {strings.Replace(d.TLSHost, "127.0.0.1", "localhost", 1), d.Certs, "for this host name"},
		"a key for ca.pem":      {d.TLSHost, certFolder(t, "ca.pem=key.pem"), "ca.pem holds no certificate"},
		"a certificate for key": {d.TLSHost, certFolder(t, "ca.pem", "cert.pem", "key.pem=cert.pem"), "cannot use the TLS files"},
		"a plain daemon":        {plainHost(t), d.Certs, "does not speak TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			expect.Contains(t, refusal(t, user(t, "DOCKER_HOST="+c.host, "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+c.certs)), c.want)
		})
	}
	expect.Contains(t, refusal(t, user(t, "DOCKER_HOST="+d.TLSHost)), "set DOCKER_TLS_VERIFY=1")
}

func TestAPIVersion(t *testing.T) {
	t.Parallel()
	d := daemon(t)
	version, err := d.Client.ServerVersion(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "agreed", connect(t, user(t, "DOCKER_HOST="+d.Host)).ClientVersion(), min(version.APIVersion, "1.51"))

	old := max(version.MinAPIVersion, "1.30")
	pinned := connect(t, user(t, "DOCKER_HOST="+d.Host, "DOCKER_API_VERSION="+old))
	expect.Equal(t, "pinned", pinned.ClientVersion(), old)
	expectStream(t, pinned)

	expect.Contains(t, refusal(t, user(t, "DOCKER_HOST="+d.Host, "DOCKER_API_VERSION=1.999")), "goes up to "+version.APIVersion, "hint: unset")
}

func TestCloseEndsStreams(t *testing.T) {
	t.Parallel()
	e := connect(t, user(t, "DOCKER_HOST="+daemon(t).Host))
	stream := attach(t, e, "sleep 3000")
	expect.NoError(t, e.Close())
	_, err := io.ReadAll(stream.Reader)
	expect.Equal(t, "closed", errors.Is(err, net.ErrClosed), true)
}

// listen returns a socket that takes connections and never reads from them.
func listen(t *testing.T) *net.UnixListener {
	folder, err := os.MkdirTemp("", "engine-") // t.TempDir can be too long for a socket
	expect.NoError(t, err)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "socket")})
	expect.NoError(t, err)
	t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(folder) })
	return listener
}

func TestNoDaemon(t *testing.T) {
	t.Parallel()
	stale := listen(t)
	stale.SetUnlinkOnClose(false)
	expect.NoError(t, stale.Close())
	for path, cause := range map[string]string{stale.Addr().String(): "connection refused", stale.Addr().String() + "2": "no such file or directory"} {
		expect.Contains(t, refusal(t, user(t, "DOCKER_HOST=unix://"+path)), "cannot reach the Docker daemon at unix://"+path+": "+cause+"\nhint: start Docker")
	}
}

func TestSocketWithoutPermission(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 && !isChild() {
		testenv.Need(t, "setpriv")
		output, err := again(t, user(t), "setpriv", "--bounding-set=-all", "--inh-caps=-all").CombinedOutput()
		expect.Contains(t, string(output), "PASS")
		expect.NoError(t, err)
		return
	}
	path := listen(t).Addr().String()
	expect.NoError(t, os.Chmod(path, 0))
	expect.Equal(t, "error", refusal(t, user(t, "DOCKER_HOST=unix://"+path)),
		"cannot reach the Docker daemon at unix://"+path+": permission denied\nhint: add yourself to the docker group, or use --backend local")
}

func TestSilentDaemon(t *testing.T) {
	t.Parallel()
	address := Address{Host: "unix://" + listen(t).Addr().String()}
	_, err := open(t.Context(), address, nil, 50*time.Millisecond)
	expect.Contains(t, message(t, err), "no answer in 50ms\nhint: ")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Open(ctx, address, nil)
	expect.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestAnotherServer(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	expect.Contains(t, refusal(t, user(t, "DOCKER_HOST="+server.Listener.Addr().String())), "something else answers there\nhint: check DOCKER_HOST")
}
