package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/berth/berth/backends/ssh"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/stage"
)

// delay is what the relay adds to each round trip.
const delay = 50 * time.Millisecond

// measureSSH works on a real sshd, behind a relay that makes it seem far away.
func measureSSH(s *stage.Stage, r report) error {
	r.heading("ssh, 50 ms away", "times a round trip")
	if err := lab.SSHMissing(); err != nil {
		return r.skip("an SSH host", err)
	}
	server, err := lab.StartSSH(lab.SSHOptions{})
	if err != nil {
		return err
	}
	defer server.Close()
	relay, err := lab.StartRelay(server.Addr(), delay)
	if err != nil {
		return err
	}
	defer relay.Close()
	login, err := server.Through(relay)
	if err != nil {
		return err
	}
	s.Set("BERTH_TERMINAL_BACKEND=ssh", "BERTH_TERMINAL_SSH_HOST="+lab.SSHAlias, "BERTH_TERMINAL_SSH_CONFIG="+login)
	if err := measureRoundTrips(s, r, login); err != nil {
		return err
	}
	return measureTransfer(s, r, relay)
}

func measureRoundTrips(s *stage.Stage, r report, login string) error {
	backend := ssh.New(ssh.Options{
		Login: ssh.Login{Host: lab.SSHAlias, Config: login, Environ: []string{"HOME=" + s.Dir}},
		Root:  "commands", Place: ssh.Place{Session: "bench", Confine: "require", Network: "allowlist"},
	}, guests(s))
	var trips, commands []time.Duration
	err := withEcho(func(roundTrip func() error) (err error) {
		trips, commands, err = compareTrue(backend, 2, 5, roundTrip)
		return err
	})
	if err != nil {
		return err
	}
	s.Set("BERTH_TERMINAL_SSH_WORKSPACE_ROOT=commands")
	watch, err := timeRun(s, "echo line >> notes.txt", 30)
	if err != nil {
		return err
	}
	// A second round trip would be far beyond the half that is allowed for the work itself.
	trip := percentile(trips, 50)
	r.times("a bare round trip", trips, trip, 0)
	r.times("true on the host", commands, trip, trip*3/2)
	r.times("a step that changes a file", watch.steps(), trip, trip*3/2)
	return nil
}

// withEcho passes on a function that sends a byte through such a relay and back.
func withEcho(use func(roundTrip func() error) error) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.Copy(conn, conn) // the sender sees a failure
		}
	}()
	relay, err := lab.StartRelay(listener.Addr().String(), delay)
	if err != nil {
		return err
	}
	defer relay.Close()
	conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(relay.Port()))
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(func() error {
		_, sent := conn.Write([]byte{0})
		_, received := conn.Read([]byte{0})
		return errors.Join(sent, received)
	})
}

// measureTransfer counts the bytes, both ways, of sessions on a repository made from Go's standard library.
func measureTransfer(s *stage.Stage, r report, relay *lab.Relay) error {
	const (
		makeLibrary = `cp -RH "$(go env GOROOT)/src/." .; chmod -R u+w .; git add -A; git -c gc.auto=0 commit -qm Library`
		makeChange  = `for file in fmt/*.go; do echo >>"$file"; done; git -c gc.auto=0 commit -qam Change`
	)
	r.row("", "", "", "", "")
	r.row("a session on 11,000 files", "bytes", "time", "share of the first", "target")
	s.Set("BERTH_TERMINAL_SSH_WORKSPACE_ROOT=transfer") // which has no guest yet
	var first int64
	for _, session := range [][2]string{{"first", makeLibrary}, {"second", ""}, {"third, after a commit to a package", makeChange}} {
		if err := s.Run("sh", "-ec", session[1]); err != nil {
			return err
		}
		before, begin := relay.Sent()+relay.Received(), time.Now()
		if err := s.Run("berth", "exec", "test -f fmt/print.go && echo >>fmt/doc.go"); err != nil {
			return err
		}
		bytes, goal := relay.Sent()+relay.Received()-before, ""
		if first == 0 {
			first = bytes
		} else {
			goal = verdict(bytes*50 < first, "2%")
		}
		r.row(session[0], strconv.FormatInt(bytes, 10), fmt.Sprintf("%.1f s", time.Since(begin).Seconds()), fmt.Sprintf("%.2f%%", 100*float64(bytes)/float64(first)), goal)
	}
	return nil
}
