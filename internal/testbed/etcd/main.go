// Command etcd is a current etcd for the test bed. It is a module of its own, so that kubetoll does not depend on etcd.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
