package guest

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"time"
)

// reachLimit is long for a connection inside a cluster. A firewall that drops packets costs that much.
const reachLimit = time.Second

// printReached asks again after a moment, since a new pod may run before its firewall is set.
func printReached(out io.Writer, addresses []string) error {
	reached := reachAny(addresses)
	if reached != "" {
		time.Sleep(reachLimit)
		reached = reachAny(addresses)
	}
	// The host takes nothing but this word for a closed network.
	_, err := fmt.Fprintln(out, cmp.Or(reached, "nothing"))
	return err
}

func reachAny(addresses []string) string {
	results := make(chan string, len(addresses))
	for _, address := range addresses {
		go func() {
			if conn, err := net.DialTimeout("tcp", address, reachLimit); err != nil {
				address = ""
			} else {
				_ = conn.Close() // nothing was sent
			}
			results <- address
		}()
	}
	for range addresses {
		if address := <-results; address != "" {
			return address
		}
	}
	return ""
}
