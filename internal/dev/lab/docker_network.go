package lab

import "net"

// Dial connects to a TCP address, given in numbers, in the engine's own network.
func (d *Docker) Dial(address string) (conn net.Conn, err error) {
	err = d.inNetwork(func() error {
		conn, err = net.Dial("tcp", address)
		return err
	})
	return conn, err
}

// Listen listens on a TCP address, given in numbers, in the engine's own
// network. A container on the network "host" finds it there.
func (d *Docker) Listen(address string) (listener net.Listener, err error) {
	err = d.inNetwork(func() error {
		listener, err = net.Listen("tcp", address)
		return err
	})
	return listener, err
}
