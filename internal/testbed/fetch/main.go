// Command fetch gets what the tests need ahead of time, so that downloads overlap
// with compiling, and prints each one's path.
//
//	fetch [engine | kafka | TOOL]...
package main

import (
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

func main() {
	names := os.Args[1:]
	if len(names) == 0 {
		names = append([]string{"engine", "kafka"}, testbed.Tools()...)
	}
	var downloads errgroup.Group
	for _, name := range names {
		downloads.Go(func() error {
			err := testbed.Run(func(t testbed.T) { fmt.Println(fetch(t, name)) })
			if err != nil {
				fmt.Fprintln(os.Stderr, err)
			}
			return err
		})
	}
	if downloads.Wait() != nil {
		os.Exit(1)
	}
}

func fetch(t testbed.T, name string) string {
	switch name {
	case "engine":
		return testbed.Library(t)
	case "kafka":
		return testbed.KafkaJars(t)
	}
	return testbed.Tool(t, name)
}
