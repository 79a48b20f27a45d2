// Gauntlet finds out which of your chat models people prefer.
package main

import (
	"os"

	"gauntlet/internal/cli"
)

func main() { os.Exit(cli.Main()) }
