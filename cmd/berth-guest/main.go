// Berth-guest runs inside a sandbox and serves Berth on its standard input and output.
package main

import (
	"os"

	"github.com/berth/berth/backends/guest"
)

func main() { os.Exit(guest.Main(os.Args[1:])) }
