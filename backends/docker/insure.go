package docker

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/berth/berth/backends/internal/jail"
)

// janitor takes a request, and an open connection as descriptor 3. Unless it is
// dismissed with a line, it sends the request a few times, since the engine may
// still be making the container. It then stays for the last one to be served.
const janitor = `read -r dismissed && exit
for pause in 1 1 2 4; do sleep $pause; printf %s "$1" >&3; done; sleep 2`

// insure has a container removed if Berth is killed before release is called.
// The engine removes only one that has been started, and no single request both
// makes and starts one. A shell cannot speak TLS or SSH, so there tidy has to do.
func (b *Backend) insure(name string) (release func()) {
	connection := b.rawConnection()
	if connection == nil {
		return func() {}
	}
	defer connection.Close()
	request := "DELETE /v" + b.engine.ClientVersion() + "/containers/" + name + "?force=1&v=1 HTTP/1.1\r\nHost: docker\r\n\r\n"
	cmd := exec.Command("/bin/sh", "-c", janitor, "berth-janitor", request)
	cmd.ExtraFiles = []*os.File{connection}
	return jail.Insure(cmd, os.Getenv("PATH"))
}

func (b *Backend) rawConnection() *os.File {
	network, address, _ := strings.Cut(b.options.Address.Host, "://")
	if b.options.Address.TLS || network != "unix" && network != "tcp" {
		return nil
	}
	conn, err := net.DialTimeout(network, address, 5*time.Second)
	if err != nil {
		return nil
	}
	defer conn.Close()
	file, _ := conn.(interface{ File() (*os.File, error) }).File() // nil is as good as any error
	return file
}
