package engine

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"syscall"

	"github.com/berth/berth/internal/hint"
)

var errSilent = errors.New("no answer")

// unreachable says why a daemon did not answer, and what may cure that.
func (e *Engine) unreachable(err error) error {
	return hint.Errorf("cannot reach the Docker daemon at %s: %w", e.Address.Host, innermost(err)).Hint("%s", cure(e.Address, e.env, err))
}

// innermost drops the layers that only repeat the address.
func innermost(err error) error {
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

func cure(address Address, env environment, err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
	isPodman := address.Near() && strings.Contains(address.Host, "podman")
	_, notInstalled := env.program("podman")
	mayBePodman := address.Near() && notInstalled == nil && env.get("DOCKER_HOST") == ""
	switch text := err.Error(); {
	case scheme(address.Host) == "ssh":
		return "check that ssh logs in there without a question, and that `docker version` works for that user"
	case errors.Is(err, errSilent):
		return "see whether `docker version` hangs too; if so, restart the daemon or check the network"
	case absent && (isPodman || mayBePodman), isPodman && errors.Is(err, fs.ErrPermission):
		return thisSystem.podmanCure(env)
	case errors.Is(err, fs.ErrPermission) && scheme(address.Host) == "unix":
		return "add yourself to the docker group, or use --backend local"
	case absent:
		return "start Docker or Podman, or point DOCKER_HOST or the Docker context at a running engine"
	case untrusted:
		return "ca.pem in " + address.Certs + " must be the authority that signed the daemon's certificate, for this host name"
	case plain:
		return "the daemon does not speak TLS there: check the port, DOCKER_TLS_VERIFY and DOCKER_TLS"
	case address.TLS && (strings.Contains(text, "tls:") || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)):
		return "the daemon may want a client certificate that it trusts: check cert.pem and key.pem in " + address.Certs
	case strings.Contains(text, "HTTPS server"), strings.Contains(text, "malformed HTTP"):
		return "if the daemon expects TLS, set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH"
	}
	return "check DOCKER_HOST and `docker context ls`, or use --backend local"
}
