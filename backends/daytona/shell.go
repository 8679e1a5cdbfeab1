package daytona

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/sshdial"
	"github.com/berth/berth/internal/hint"
)

const (
	// The gateway of Daytona's shared regions, and the key that its security policy gives for that.
	sharedGateway    = "ssh.app.daytona.io"
	sharedGatewayKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIM9Fx4ppJ0ehZyJkC8dYxsgN7aXgF+74ry9M5h2rHVJg"

	// The gateway passes no standard error on, so that is kept in a file.
	complaintPath  = "/berth/complaint"
	maxComplaint   = 4 << 10
	complaintLimit = 5 * time.Second

	logins = 3
)

// shell is a /bin/sh that has started, on a connection of its own.
type shell struct {
	client  *sshdial.Conn
	session *ssh.Session
	input   io.WriteCloser
}

// Shell implements [remote.Service].
func (s service) Shell(ctx context.Context, id string, stdin io.Reader, stdout, stderr io.Writer) error {
	sh, err := s.open(ctx, id, stdout)
	if err != nil {
		return err
	}
	defer sh.client.Close()
	defer context.AfterFunc(ctx, func() { _ = sh.client.Close() })()
	var dismissed atomic.Bool
	go func() {
		_, err := io.Copy(sh.input, stdin)
		dismissed.Store(err == nil)
		_ = sh.input.Close() // Wait says more
	}()
	err = sh.session.Wait()
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if lost := sh.client.Err(); lost != nil {
		return &backends.UnavailableError{Err: lost}
	}
	complaint := sh.complaint()
	_, _ = stderr.Write(complaint) // the error stands without it
	// The gateway may close the channel before it has passed the exit code on.
	if _, unknown := errors.AsType[*ssh.ExitMissingError](err); unknown && dismissed.Load() && len(complaint) == 0 {
		return nil
	}
	return err
}

// open tries again, since the gateway hangs up without a word, also on a sandbox whose SSH server is not up yet.
func (s service) open(ctx context.Context, id string, stdout io.Writer) (*shell, error) {
	for attempt := 1; ; attempt++ {
		gateway, err := s.access(ctx, id)
		if err != nil {
			return nil, err
		}
		client, err := gateway.Dial(ctx)
		if errors.Is(err, sshdial.ErrUnreachable) {
			return nil, &backends.UnavailableError{Err: err}
		} else if err != nil {
			return nil, err
		}
		sh := &shell{client: client}
		if err = sh.start(ctx, stdout); err == nil {
			return sh, nil
		}
		_ = client.Close() // err says more
		if attempt == logins {
			return nil, &backends.UnavailableError{Err: hint.Errorf("the gateway %s has hung up: %w", gateway.Name, err).
				Hint("try again in a few minutes")}
		}
		if err := backends.Pause(ctx, time.Duration(attempt)*time.Second); err != nil {
			return nil, err
		}
	}
}

// access asks for a token. It needs only a short life, since only the login is checked against it.
func (s service) access(ctx context.Context, id string) (sshdial.Gateway, error) {
	var access struct{ SSHCommand string }
	if err := s.call(ctx, "get SSH access to the sandbox", http.MethodPost, pathOf(id)+"/ssh-access?expiresInMinutes=2", nil, &access); err != nil {
		return sshdial.Gateway{}, err
	}
	return gatewayIn(access.SSHCommand, s.KnownHosts)
}

// gatewayIn reads a command for people to run, since nothing else names the gateway of the sandbox's region.
func gatewayIn(command, knownHosts string) (sshdial.Gateway, error) {
	parts := regexp.MustCompile(`^ssh (?:-p (\d{1,5}) )?([\w-]+)@\[?([A-Za-z0-9.:-]+)\]?$`).FindStringSubmatch(command)
	if parts == nil {
		return sshdial.Gateway{}, hint.Errorf("cannot tell from Daytona's answer where its SSH gateway is").
			Hint("a Daytona of your own needs SSH_GATEWAY_URL")
	}
	gateway := sshdial.Gateway{Name: parts[3], Token: parts[2], KnownHosts: knownHosts}
	gateway.Port, _ = strconv.Atoi(cmp.Or(parts[1], "22")) // it is digits
	var err error
	if gateway.Name == sharedGateway {
		gateway.Published, _, _, _, err = ssh.ParseAuthorizedKey([]byte(sharedGatewayKey))
	}
	return gateway, err
}

func (sh *shell) start(ctx context.Context, stdout io.Writer) (err error) {
	defer context.AfterFunc(ctx, func() { _ = sh.client.Close() })()
	if sh.session, err = sh.client.NewSession(); err != nil {
		return err
	}
	sh.session.Stdout = stdout
	sh.input, _ = sh.session.StdinPipe() // it fails only after the start
	return sh.session.Start("exec /bin/sh 2>" + complaintPath)
}

// complaint returns what the shell, or the guest in its place, has written to standard error, if that can be had.
func (sh *shell) complaint() []byte {
	defer time.AfterFunc(complaintLimit, func() { _ = sh.client.Close() }).Stop()
	session, err := sh.client.NewSession()
	if err != nil {
		return nil
	}
	output, _ := session.StdoutPipe() // it fails only after the start
	if session.Start(fmt.Sprintf("head -c %d %s", maxComplaint, complaintPath)) != nil {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(output, maxComplaint))
	return text
}
