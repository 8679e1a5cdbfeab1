package daytona

import (
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/hint"
)

// dockerfile adds a /berth that anybody can write to. It takes two stages to
// act as root and still keep the image's user, whose name is not known here.
const dockerfile = `FROM %[1]s AS berth-folder
USER 0
RUN mkdir -p /berth-folder/berth && chmod 777 /berth-folder/berth
FROM %[1]s
COPY --from=berth-folder /berth-folder/ /
`

// leastIdle leaves room for the gateway, which reports an open connection as activity every 45 seconds.
const leastIdle = 2 * time.Minute

// order is the API's CreateSandbox.
type order struct {
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels"`
	Target    string            `json:"target,omitempty"`
	BuildInfo struct {
		Dockerfile string `json:"dockerfileContent"`
	} `json:"buildInfo"`
	Cores   int  `json:"cpu,omitempty"`
	GiB     int  `json:"memory,omitempty"`
	Public  bool `json:"public"`
	Blocked bool `json:"networkBlockAll"`
	// These are minutes. A StopAfter of zero is never, and a DeleteAfter of zero is on stopping.
	StopAfter   int `json:"autoStopInterval"`
	DeleteAfter int `json:"autoDeleteInterval"`
	MaxLife     int `json:"ttlMinutes"`
}

// name is what the sandbox is found by, since Daytona's lists lag behind. It can have only one of a name.
func (o Options) name() string { return "berth-" + o.Session }

func (o Options) order(spec string) (order, error) {
	if plain, _ := regexp.MatchString(`^[A-Za-z0-9][\w.:/@-]*$`, o.Image); !plain { // it becomes part of a Dockerfile
		return order{}, hint.Errorf("%.200q is not the name of an image", o.Image).
			Hint("set terminal.daytona_image to one like python:3.13")
	}
	if o.MaxLife <= 0 {
		return order{}, hint.Errorf("the Daytona sandbox would have no limit on its life").Hint("set terminal.cloud_max_seconds")
	}
	wanted := order{
		Name: o.name(), Labels: map[string]string{remote.SessionLabel: o.Session, remote.SpecLabel: spec}, Target: o.Account.Target,
		Cores: roundUp(o.CPUs), GiB: roundUp(float64(o.Memory) / 1024), Blocked: o.blocked(), MaxLife: roundUp(o.MaxLife.Minutes()),
	}
	wanted.BuildInfo.Dockerfile = fmt.Sprintf(dockerfile, o.Image)
	wanted.StopAfter = o.stopAfter()
	return wanted, nil
}

// stopAfter returns the minutes for which a sandbox that owes no result may be idle. Zero is for ever.
func (o Options) stopAfter() int {
	if o.Lifetime == 0 {
		return 0
	}
	return roundUp(max(o.Lifetime, leastIdle).Minutes())
}

func roundUp(amount float64) int { return int(math.Ceil(amount)) }

// shortfall says what a sandbox lacks that Berth promises. A server passes over fields that it does not know.
func (o Options) shortfall(made sandbox) error {
	switch {
	case o.blocked() && !made.blocked():
		return hint.Errorf("the daytona backend cannot enforce terminal.network: Daytona has not blocked the sandbox's network").
			Hint("see the organization's network limits in Daytona's dashboard, or set terminal.network to open")
	case made.AutoDestroyAt == "" && made.AutoStopInterval == 0:
		return hint.Errorf("this Daytona has set no limit on the sandbox's life").Hint("set terminal.lifetime_seconds above 0")
	}
	return nil
}
