package tunnel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"slices"

	"github.com/berth/berth/policy/network"
)

// The numbers of SOCKS 5, from RFC 1928 and RFC 1929.
const (
	socksVersion                    = 5
	socksOpen, socksPassword        = 0, 2
	socksPasswordVersion            = 1
	socksConnect                    = 1
	socksIPv4, socksName, socksIPv6 = 1, 3, 4
)

func askSOCKS(conn io.ReadWriter, user *url.Userinfo, target network.Target) error {
	if err := greetSOCKS(conn, user); err != nil {
		return err
	}
	address := append([]byte{socksName}, counted(target.Host)...)
	if addr, err := netip.ParseAddr(target.Host); err == nil && addr.Is4() {
		address = append([]byte{socksIPv4}, addr.AsSlice()...)
	} else if err == nil {
		address = append([]byte{socksIPv6}, addr.AsSlice()...)
	}
	// The reply ends in an address and a port. Its fifth byte begins that address.
	reply, err := exchange(conn, binary.BigEndian.AppendUint16(append([]byte{socksVersion, socksConnect, 0}, address...), target.Port), 5)
	if err != nil {
		return err
	}
	rest, known := map[byte]int64{socksIPv4: 3, socksIPv6: 15, socksName: int64(reply[4])}[reply[3]]
	if reply[1] != 0 || !known {
		return fmt.Errorf("it answered with the code %d", reply[1])
	}
	_, err = io.CopyN(io.Discard, conn, rest+2)
	return err
}

func greetSOCKS(conn io.ReadWriter, user *url.Userinfo) error {
	methods := []byte{socksOpen}
	if user != nil {
		methods = append(methods, socksPassword)
	}
	reply, err := exchange(conn, append([]byte{socksVersion}, counted(string(methods))...), 2)
	if err == nil && reply[1] == socksPassword && user != nil {
		password, _ := user.Password()
		reply, err = exchange(conn, slices.Concat([]byte{socksPasswordVersion}, counted(user.Username()), counted(password)), 2)
	}
	if err == nil && reply[1] != 0 {
		err = errors.New("it does not accept the credentials")
	}
	return err
}

func counted(text string) []byte {
	text = text[:min(len(text), 255)]
	return append([]byte{byte(len(text))}, text...)
}

func exchange(conn io.ReadWriter, request []byte, replySize int) ([]byte, error) {
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	reply := make([]byte, replySize)
	_, err := io.ReadFull(conn, reply)
	return reply, err
}
