package sshdial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/hint"
)

var (
	errTimeout = errors.New("no answer")
	errHungUp  = errors.New("the host closed the connection")
)

// refusal is a verdict on a host key or a login. Its text is complete.
type refusal struct{ error }

func lost(name string, cause error) error {
	return unreachable{fmt.Errorf("lost the connection to %s: %w", name, cause)}
}

// dropped is the error of a shell whose connection has ended for no known cause.
func dropped(name string) error {
	return unreachable{fmt.Errorf("the connection to %s has dropped", name)}
}

// explain words a failure, and decides whether another try may help.
func (a *attempt) explain(err error) error {
	if verdict, ok := errors.AsType[refusal](err); ok {
		return verdict.error
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		offer := printable(strings.Join(mismatch.RequestedAlgorithms, ", "))
		return unsupported{fmt.Sprintf("every %s algorithm that %s offers (%s)", mismatch.What, a.title(), offer)}
	}
	switch {
	case errors.Is(context.Cause(a.ctx), errTimeout):
		return a.cannotReach(fmt.Errorf("%w in %v%s", errTimeout, a.clock.limit, a.wire.complaints()))
	case a.wire == nil:
		return a.explainOpening(err)
	case strings.Contains(err.Error(), "Too many authentication failures"):
		if a.handsOver && a.sets("pkcs11provider") {
			return a.lacks("pkcs11provider")
		}
		return hint.Errorf("%s hung up after too many failed tries to log in", a.title()).
			Hint("name the right key in terminal.ssh_key, or set IdentitiesOnly yes")
	}
	broken := a.wire.failure()
	switch {
	case broken == nil:
		return fmt.Errorf("cannot connect to %s: %w", a.title(), err)
	case errors.Is(broken, errNoProxy):
		return hint.Errorf("cannot reach %s: %w", a.title(), broken).Hint("install the program, or correct the ProxyCommand")
	}
	return a.cannotReach(broken)
}

func (a *attempt) explainOpening(err error) error {
	// A name that has worked is no typing mistake.
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound && !a.reached[a.host] {
		return hint.Errorf("cannot reach %s: %w", a.title(), lookup).Hint("check the host's name")
	}
	if denial, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		if denial.Reason == ssh.Prohibited {
			return hint.Errorf("cannot reach %s: the jump host forbids it", a.title()).
				Hint("see AllowTcpForwarding and PermitOpen in its sshd_config")
		}
		err = fmt.Errorf("the jump host says: %s", printable(denial.Message))
	}
	return a.cannotReach(plainCause(err))
}

func (a *attempt) cannotReach(cause error) error {
	return unreachable{hint.Errorf("cannot reach %s: %w", a.title(), cause).
		Hint("check that the host is up, and its name and port")}
}

// plainCause strips a network error of the addresses, which are said elsewhere.
func plainCause(err error) error {
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err
	}
	if errors.Is(err, io.EOF) {
		return errHungUp
	}
	return err
}

// printable keeps another machine's words from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsPrint(r) {
			return r
		}
		return -1
	}, text)
}
