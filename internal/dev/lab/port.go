package lab

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// FreePort returns a port of the loopback that nothing listens on. It lies below
// those that the kernel hands out, so that no connection takes it meanwhile.
func FreePort() (port int, err error) {
	const first, count = 12000, 18000
	for range 100 {
		port = first + rand.IntN(count)
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}
