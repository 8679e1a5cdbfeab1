package sshdial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/hint"
)

// overrides keep ssh to one plain stream, with nothing forwarded and nothing left running.
var overrides = []string{
	"ForwardAgent no", "ForwardX11 no", "ClearAllForwardings yes", "Tunnel no",
	"RequestTTY no", "EscapeChar none", "RemoteCommand none", "PermitLocalCommand no",
	"ControlMaster no", "ControlPersist no", "LogLevel INFO", "VisualHostKey no",
}

// newerOverrides are the overrides whose keywords some versions or builds of ssh would reject.
var newerOverrides = []string{
	"SessionType default", "StdinNull no", "ForkAfterAuthentication no", "ChannelTimeout none", "GSSAPIDelegateCredentials no",
}

// system is the system's ssh, set up for one host.
//
// ssh gets a configuration file of Berth's, in which the user's configuration
// follows the overrides. Options on the command line would not do, since ssh
// hands only -F on to the ssh that it starts for a jump host.
type system struct {
	*local
	program string
	// config and knownHosts are empty, or stand in for the usual files.
	config, knownHosts string
	// named is the target as Options.Host alone gives it.
	target, named destination

	// userConfig is the user's part of the file. hops holds the host and then
	// its jump hosts. resolve sets both.
	userConfig string
	hops       []*hop
}

// hop is a host as ssh -G describes it.
type hop struct {
	alias string
	// values are by keyword, in lower case.
	values map[string]string
}

func (h *hop) String() string {
	return h.values["user"] + "@" + net.JoinHostPort(h.values["hostname"], h.values["port"])
}

func (h *hop) number(keyword string, otherwise int) int {
	n, _ := strconv.Atoi(h.values[keyword]) // a word such as none is no limit, as 0 is
	return cmp.Or(n, otherwise)
}

func (h *hop) seconds(keyword string, otherwise time.Duration) time.Duration {
	return cmp.Or(time.Duration(h.number(keyword, 0))*time.Second, otherwise)
}

func (h *hop) timeout() time.Duration { return h.seconds("connecttimeout", defaultTimeout) }

func (h *hop) aliveInterval() time.Duration {
	return h.seconds("serveraliveinterval", defaultAliveInterval)
}

func (h *hop) aliveCount() int { return h.number("serveralivecountmax", 1) }

// hasMaster reports whether a ControlMaster listens for this host.
func (h *hop) hasMaster() bool {
	conn, err := net.Dial("unix", h.values["controlpath"])
	if err != nil {
		return false
	}
	_ = conn.Close() // nothing was written
	return true
}

// resolve has ssh read the configuration, unless it has done so.
func (s *system) resolve(ctx context.Context) error {
	if s.hops != nil {
		return nil
	}
	// Versions of ssh before 9.6 put the name in a ProxyCommand unchecked.
	if strings.ContainsAny(s.target.user, "'\"`$;&|<>(){}\n") {
		return hint.Errorf("%q is not a user's name that ssh may be given", s.target.user).Hint("correct terminal.ssh_user")
	}
	if err := s.loadUserConfig(ctx); err != nil {
		return err
	}
	target, err := s.describe(ctx, s.target, false)
	if err != nil {
		return err
	}
	if err := s.dropOtherMaster(ctx, target); err != nil {
		return err
	}
	hops := []*hop{target}
	// Only the first in a list of jump hosts is reached as its own configuration says.
	for h := target; h.values["proxyjump"] != ""; h = hops[len(hops)-1] {
		tokens := strings.NewReplacer("%%", "%", "%h", h.values["hostname"], "%n", h.alias, "%p", h.values["port"], "%r", h.values["user"])
		for _, text := range slices.Backward(strings.Split(tokens.Replace(h.values["proxyjump"]), ",")) {
			if len(hops) == maxHops {
				return jumpLoop([]string{hops[0].alias, hops[1].alias, hops[2].alias, hops[3].alias})
			}
			d, err := parseDestination(text)
			if err != nil {
				return fmt.Errorf("ProxyJump: %w", err)
			}
			jump, err := s.describe(ctx, d, true)
			if err != nil {
				return err
			}
			hops = append(hops, jump)
		}
	}
	s.hops = hops
	return nil
}

// dropOtherMaster forgets a ControlPath that does not change with Options.User
// or Options.Port, since its master would lead to another account or server.
func (s *system) dropOtherMaster(ctx context.Context, target *hop) error {
	if target.values["controlpath"] == "" || s.target.user == s.named.user && s.target.port == s.named.port {
		return nil
	}
	usual, err := s.describe(ctx, s.named, false)
	if err != nil {
		return err
	}
	if usual.String() != target.String() && usual.values["controlpath"] == target.values["controlpath"] {
		delete(target.values, "controlpath")
	}
	return nil
}

// loadUserConfig copies the files whose mode ssh does not check, since it checks that of every file that it includes.
func (s *system) loadUserConfig(ctx context.Context) (err error) {
	s.userConfig = ""
	if s.config == "none" {
		return nil
	}
	if s.config != "" {
		s.userConfig, err = source{path: s.config}.load()
		return err
	}
	// The system's file lies beside the system's known hosts, wherever this ssh was built to look.
	defaults, err := s.describe(ctx, destination{alias: "defaults"}, false)
	if err != nil {
		return err
	}
	knownHosts, _, _ := strings.Cut(defaults.values["globalknownhostsfile"], " /")
	text, err := source{path: filepath.Dir(knownHosts) + "/ssh_config", optional: true}.load()
	s.userConfig = "Include ~/.ssh/config\n" + text
	return err
}

// describe returns what ssh -G says about a host.
func (s *system) describe(ctx context.Context, d destination, isJump bool) (*hop, error) {
	folder, err := newScratch(s.userConfig)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	// Match can depend on the kind of session, and on the command.
	// With BatchMode, Debian's ssh would report keep-alives of its own.
	args := slices.Concat([]string{s.program, "-G", "-F", folder + "/config", "-o", "RemoteCommand=none", "-o", "BatchMode=no"}, d.arguments(), []string{shellCommand})
	if isJump {
		args = slices.Insert(args[:len(args)-1], 1, "-W", "next:22")
	}
	stderr := &capture.Tail{Limit: wordsLimit}
	p, err := startProcess(args, s.environ, folder, stderr)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	defer context.AfterFunc(ctx, func() { _ = p.Close() })()
	output, err := io.ReadAll(io.LimitReader(p.in, 1<<20))
	if err != nil {
		return nil, err
	}
	if !p.awaitExit() || !p.cmd.ProcessState.Success() {
		words := strings.ReplaceAll(tidy(stderr.String()), folder+"/config", cmp.Or(s.config, "the configuration"))
		return nil, s.failure(d.alias, words, words, false)
	}
	h := &hop{alias: d.alias, values: map[string]string{}}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		h.values[keyword] = value
	}
	return h, nil
}

// arguments returns the end of ssh's command line, but for the remote command.
func (d destination) arguments() (args []string) {
	if d.user != "" {
		args = append(args, "-l", d.user)
	}
	if d.port != 0 {
		args = append(args, "-p", strconv.Itoa(d.port))
	}
	if d.key != "" {
		args = append(args, "-o", "IdentityFile="+quotePath(d.key))
	}
	return append(args, "--", d.alias)
}

// sshMode is what differs between the runs of ssh for one host.
type sshMode struct {
	useMaster bool
	// patient has ssh wait for a person. ssh has one limit for a silent host,
	// during the login and after it, so a dead link is then found as late.
	patient bool
}

// configText returns the file for ssh's -F. The first value for a keyword wins.
func (s *system) configText(mode sshMode, attended bool) string {
	lines := slices.Clone(overrides)
	for _, line := range newerOverrides {
		if keyword, _, _ := strings.Cut(line, " "); s.hops[0].values[strings.ToLower(keyword)] != "" {
			lines = append(lines, line)
		}
	}
	if !attended {
		lines = append(lines, "BatchMode yes")
	}
	if s.knownHosts != "" {
		lines = append(lines, "UserKnownHostsFile "+quotePath(s.knownHosts), "GlobalKnownHostsFile "+os.DevNull)
	}
	for _, h := range s.hops {
		strict := h.values["stricthostkeychecking"]
		if strict == "false" { // which lets a changed key pass
			strict = "accept-new"
		}
		count := h.aliveCount()
		if mode.patient {
			count = max(count, int(personLimit/h.aliveInterval()))
		}
		lines = append(lines, "Host "+h.alias, "StrictHostKeyChecking "+strict, fmt.Sprintf("ConnectTimeout %.0f", h.timeout().Seconds()),
			fmt.Sprintf("ServerAliveInterval %.0f", h.aliveInterval().Seconds()), fmt.Sprint("ServerAliveCountMax ", count))
		if !mode.useMaster || h.values["controlpath"] == "" {
			lines = append(lines, "ControlPath none")
		}
	}
	// SendEnv adds up, so it is cleared last.
	return strings.Join(append(lines, "Host *", s.userConfig, "Host *", "SendEnv -*", ""), "\n")
}

// newScratch returns a new private folder, whose file config holds text.
func newScratch(text string) (string, error) {
	// ssh puts the file's path in the command for a jump host, unquoted.
	parent := os.TempDir()
	if !filepath.IsAbs(parent) || !isPlain(parent) || strings.Contains(parent, "%") {
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(parent, "berth-ssh-")
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(folder+"/config", []byte(text), 0o600); err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	return folder, nil
}

// quote returns text as one word of a configuration file.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "").Replace(text) + `"`
}

// quotePath is quote for a keyword that expands tokens.
func quotePath(path string) string { return quote(strings.ReplaceAll(path, "%", "%%")) }
