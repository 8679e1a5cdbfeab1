// Peers measures the berth program that its argument names beside Codex and pi,
// which it installs from npm. All three take turns against one scripted model,
// in a network of their own. It reports, and never fails on a figure.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

var (
	rounds  = flag.Int("rounds", 5, "how often each program has its turn")
	only    = flag.String("only", "steps,start,memory,long,ls,large,early,hosted", "the `parts` to measure")
	offline = flag.String("offline", "", "the `folder` with the peers, once this process has its own network")
)

var parts = map[string]func(*race) error{
	"steps": (*race).steps, "start": (*race).start, "memory": (*race).memory, "long": (*race).long, "ls": (*race).ls, "large": (*race).large,
	"early": (*race).early, "hosted": (*race).hosted,
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func run() error {
	chosen := strings.Split(*only, ",")
	if flag.NArg() != 1 || *rounds < 1 || slices.ContainsFunc(chosen, func(name string) bool { return parts[name] == nil }) {
		return fmt.Errorf("usage: peers [-rounds N] [-only %s] PROGRAM", flag.Lookup("only").DefValue)
	}
	if *offline == "" {
		return runOffline(slices.Contains(chosen, "hosted"))
	}
	r, err := newRace(flag.Arg(0), *offline)
	if err != nil {
		return err
	}
	defer r.Close()
	fmt.Printf("%s/%s, %d cores, %d rounds; %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds, strings.Join(packages, ", "))
	for _, name := range chosen {
		if err := errors.Join(parts[name](r), r.table.Flush()); err != nil {
			return err
		}
	}
	return nil
}

// runOffline installs the peers, and runs this program again where loopback is all the network.
func runOffline(hosted bool) error {
	peers, err := install()
	if err == nil && hosted {
		err = installHosted(flag.Arg(0), peers)
	}
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := []string{"--net", "sh", "-ec", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up; exec "$@"`, "sh"}
	if os.Geteuid() != 0 { // who is root only to set the network up
		args = slices.Concat([]string{"--map-root-user"}, args, []string{"unshare", fmt.Sprint("--map-user=", os.Geteuid()), fmt.Sprint("--map-group=", os.Getegid())})
	}
	cmd := exec.Command("unshare", slices.Concat(args, []string{self, "-offline", peers}, os.Args[1:])...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w\nhint: this needs Linux, with bubblewrap, unshare and ip", err)
	}
	return nil
}
