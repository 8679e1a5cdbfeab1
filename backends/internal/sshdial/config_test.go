package sshdial

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/dev/expect"
)

func target(d *Dialer) *host { return d.route[len(d.route)-1] }

// Each configuration is resolved for every name, here and by OpenSSH.
func TestConfigAgreesWithOpenSSH(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"first value wins": "User first\nHost box\nUser second\nPort 2\nHost *\nPort 3\nHostName any.test",
		"patterns":         "Host b?x !web*\nPort 2\nHost *.test !web.*\nPort 3\nHost !box\nPort 4\nHost box,other\nPort 5\nHost *b*.*t\nUser stars",
		"spelling":         "  hOsT=box # note\r\n\tHOSTNAME = Real.Test\r\nUser \"two words\" # note\r\nPort\t=2\r\nHost 'other'\r\nUser a\\ b#c\\d\r\n",
		"host name tokens": "HostName %h.inner.test\nHostKeyAlias Pinned",
		"times":            "Host box\nConnectTimeout 1m30s\nServerAliveInterval 0\nServerAliveCountMax 7\nHost other\nServerAliveInterval 2M5",
		"identities":       "Host box\nIdentityFile /a\nIdentityFile \"/b c\"\nIdentitiesOnly true\nHost *\nIdentityFile /a",
		"path tokens":      "HostName real\nUser me\nPort 2\nUserKnownHostsFile /%h/%n/%p/%r/%u/%i/%k/%l/%L/%%/%C ${HOME}/x",
		"include":          "Include @/conf.d/*.conf @/absent\nUser after\nHost other\nInclude @/nested\nPort 9",
		"include in block": "Host box\nInclude @/conf.d/[!a].conf\nUser inside\nHost *\nPort 8",
		"match host":       "Host box\nHostName real.test\nMatch host box\nPort 2\nMatch host *.TEST,!web.*\nPort 3\nMatch originalhost BOX\nUser orig",
		"match user":       "Host box\nUser me\nMatch user me,you host box\nPort 2\nMatch !user me localuser *\nPort 3\nMatch all\nHostName all",
		"match exec":       "Match exec \"test %h = box\"\nPort 2\nMatch !exec \"test %p = 2\" host other\nUser notbox",
		"match final":      "Host box\nHostName real.test\nMatch final host real.test\nPort 2\nHost real.test\nUser second\nMatch canonical all\nPort 3",
		"no final pass":    "Host box\nHostName real.test\nMatch canonical\nPort 2\nHost real.test\nUser second",
		"canonical pass":   "CanonicalizeHostname no\nCanonicalDomains corp.test\nMatch canonical\nPort 2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.write("conf.d/a.conf", "Host box", "Port 11", "Host nothing")
			d.write("conf.d/b.conf", "Port 12", "Host other", "HostName from.b")
			d.write("conf.d/.hidden.conf", "Port 13")
			d.write("nested", "Include "+d.path("deeper"))
			d.write("deeper", "HostKeyAlias deep")
			file := d.write("config", strings.ReplaceAll(config, "@", d.path("")),
				"Host *", "ConnectTimeout 5", "ServerAliveInterval 6", "IdentityFile /last", "UserKnownHostsFile /known")
			for _, alias := range []string{"box", "Box", "other", "you@box", "web.test", "db.test", "::1"} {
				dialer := d.dialerWith(Options{Host: alias, Config: file})
				expect.NoError(t, dialer.findRoute(func(command string) (bool, error) { return dialer.resolver.run(t.Context(), command) }))
				got := asPrinted(target(dialer))
				want := slices.DeleteFunc(strings.Split(d.run("ssh", "-G", "-F", file, alias), "\n"), func(line string) bool {
					keyword, _, _ := strings.Cut(line, " ")
					return keyword != "hostkeyalias" && !slices.ContainsFunc(got, func(ours string) bool { return strings.HasPrefix(ours, keyword+" ") })
				})
				slices.Sort(got)
				slices.Sort(want)
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s (-ssh +ours):\n%s", alias, diff)
				}
			}
		})
	}
}

// asPrinted returns the lines that ssh -G would have.
func asPrinted(h *host) []string {
	lines := []string{
		"hostname " + h.name, "user " + h.user, fmt.Sprint("port ", h.port),
		fmt.Sprint("connecttimeout ", h.timeout.Seconds()), fmt.Sprint("serveraliveinterval ", h.aliveInterval.Seconds()),
		fmt.Sprint("serveralivecountmax ", h.aliveCount), "userknownhostsfile " + strings.Join(h.userFiles, " "),
		"identitiesonly " + map[bool]string{true: "yes", false: "no"}[h.identitiesOnly],
	}
	if h.keyAlias != "" {
		lines = append(lines, "hostkeyalias "+h.keyAlias)
	}
	for _, path := range h.identities {
		lines = append(lines, "identityfile "+path)
	}
	return lines
}

func TestConfigComesFromTheGivenHome(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.home += "/odd [home] %h"
	d.environ = append(d.environ, "HOME="+d.home)
	d.write("config", "\ufeffInclude conf.d/* ~/.ssh/tilde", "IdentityFile ~/one", "IdentityFile %d/two")
	d.write("conf.d/work", "Host box", "HostName real.test", "Include relative")
	d.write("relative", "Port 2")
	d.write("tilde", "User me")
	dialer := d.dialerWith(Options{Host: "box"})
	expect.Equal(t, "host", dialer.String(), "me@real.test:2")
	expect.Equal(t, "keys", strings.Join(target(dialer).identities[:2], ","), d.home+"/one,"+d.home+"/two")

	expect.NoError(t, os.Chmod(d.path("relative"), 0o666))
	_, err := New(Options{Host: "box", Environ: d.environ})
	d.failed(err, false, "other users can change "+d.path("relative"))
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	h := target(newDesk(t).dialer())
	expect.Equal(t, "limits", [3]time.Duration{h.timeout, h.aliveInterval, time.Duration(h.aliveCount)}, [3]time.Duration{20 * time.Second, 10 * time.Second, 3})

	homeless, err := New(Options{Host: "box", Config: "none"})
	expect.NoError(t, err)
	h = target(homeless)
	expect.Equal(t, "taken from the process", strings.Join(slices.Concat(h.identities, h.userFiles), "")+h.agent, "")
}

func TestOptionsBeatTheConfig(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("config", "User config", "Port 2", "Match user option", "HostName matched")
	for want, options := range map[string]Options{
		"config@box:2":          {Host: "box"},
		"a@b@box:2":             {Host: "a@b@box"},
		"option@matched:4":      {Host: "named@box:3", User: "option", Port: 4},
		"me@[::1]:2":            {Host: "me@[::1]"},
		"config@[::1]:3":        {Host: "[::1]:3"},
		"config@[fe80::1%En]:2": {Host: "FE80::1%En"},
		"me@box:3":              {Host: "ssh://me@box:3/"},
	} {
		options.Config = "~/.ssh/config"
		expect.Equal(t, options.Host, d.dialerWith(options).String(), want)
	}
}

func TestNewerMatchCriteria(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	dialer := d.dialer("User me", "Tag work", "UseKeychain yes",
		"Match tagged work localnetwork 127.0.0.0/8", "Port 2",
		"Match !localnetwork 127.0.0.1", "HostName wrong",
		"Match host other sessiontype shell", "HostName wrong",
		`Match host other exec "touch %d/ran"`, "HostName wrong")
	expect.Equal(t, "host", dialer.String(), "me@box:2")
	_, err := os.Stat(d.home + "/ran")
	expect.Equal(t, "another host's command was left alone", os.IsNotExist(err), true)
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	const hosts = "Host a\nHostName a.test\nPort 2\nProxyJump gate\nHost b\nUser bee\nProxyJump ignored\nHost *\nUser me"
	for config, want := range map[string]string{
		"Host box\nProxyJump a,b":                           "me@gate:22 me@a.test:2 bee@b:22 me@box:22",
		"Host box\nProxyJump ssh://you@gate:3,[::1]:4":      "you@gate:3 me@[::1]:4 me@box:22",
		"Host box\nProxyJump %r@%h-gate":                    "me@box-gate:22 me@box:22",
		"Host gate\nProxyJump none\nHost *\nProxyJump gate": "me@gate:22 me@box:22",
		"Host box\nProxyCommand none\nProxyJump a":          "me@box:22",
		"Host box\nProxyCommand x  '%h' %p\nProxyJump a":    "me@box:22x  'box' 22",
		"Host box\nProxyJump gate\nProxyCommand x":          "me@gate:22 me@box:22",
	} {
		var hops []string
		for _, h := range newDesk(t).dialer(config, hosts).route {
			hops = append(hops, h.String()+h.proxyCommand)
		}
		expect.Equal(t, config, strings.Join(hops, " "), want)
	}
}

func TestMistakesInTheConfig(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"\nPort 70000":                `config:2: port: "70000" is not a port`,
		"HostName":                    "the value is missing",
		"HostName a b":                `"b" follows the value`,
		"HostName %p":                 "a token other than %h",
		`User "open`:                  "a quote is not closed",
		"ConnectTimeout soon":         "not a length of time",
		"ServerAliveCountMax -1":      "not a number",
		"StrictHostKeyChecking maybe": "not one of ask, yes",
		"IdentityFile ${UNSET}/key":   "UNSET is not set",
		"IdentityFile %z":             "lacks the token %z",
		"Include config":              "without end",
		"Match host":                  "host needs an argument",
		"ProxyJump gate":              "loop: box through gate through gate",
		"ProxyJump a,,b":              "not a host name",
		"CanonicalizeHostname yes\nCanonicalDomains a.test": "lacks CanonicalDomains",
	} {
		d := newDesk(t)
		_, err := New(Options{Host: "box", Config: d.write("config", config), Transport: Builtin, Environ: d.environ})
		d.failed(err, false, want)
	}
}

func TestMistakesInTheOptions(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for want, options := range map[string]Options{
		"terminal.ssh_host":                 {},
		"terminal.ssh_port":                 {Host: "box", Port: 70000},
		"terminal.ssh_transport":            {Host: "box", Transport: "other"},
		"terminal.ssh_key":                  {Host: "box", Key: "~/absent"},
		"cannot read the SSH configuration": {Host: "box", Config: "~/absent"},
	} {
		options.Environ = d.environ
		_, err := New(options)
		d.failed(err, false, want)
	}
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, name := range []string{"-v", "a b", "a;b", "$(b)", "`b`", "a'b", "a\nb", "a*", "~a", `a\b`} {
		_, err := New(Options{Host: name, Config: "none"})
		d.failed(err, false, "is not a host name")
		for _, config := range []string{"ProxyCommand echo %r", `Match exec "echo %r"`} {
			_, err = New(Options{Host: "box", User: name, Config: d.write("config", config)})
			d.failed(err, false, "cannot be put in a command")
		}
		expect.Equal(t, "outside a command", d.dialerWith(Options{Host: "box", User: name, Config: "none"}).String(), name+"@box:22")
	}
}
