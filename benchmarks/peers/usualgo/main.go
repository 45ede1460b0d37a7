// Command usualgo is an audit webhook built the usual way: k8s.io/apiserver's codec and
// clickhouse-go's batches. It acknowledges before anything is on disk, which favours it.
package main

import (
	"bytes"
	"context"
	"flag"
	"log"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/audit"
)

const (
	batchRows  = 100_000
	flushAfter = 2 * time.Second
)

func main() {
	listen, dsn := flag.String("listen", "", ""), flag.String("clickhouse", "", "")
	cert, key := flag.String("cert", "", ""), flag.String("key", "", "")
	flag.Parse()
	// The codec makes much garbage, so this trades memory for speed.
	debug.SetGCPercent(400)
	options, err := clickhouse.ParseDSN(*dsn)
	check(err)
	options.Settings = clickhouse.Settings{"async_insert": 0, "optimize_on_insert": 0}
	conn, err := clickhouse.Open(options)
	check(err)

	lists := make(chan []auditv1.Event, 8)
	go insert(conn, lists)
	server := http.Server{Addr: *listen, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, list := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead)), &auditv1.EventList{}
		_, err := body.ReadFrom(r.Body)
		if err == nil {
			_, _, err = audit.Codecs.UniversalDeserializer().Decode(body.Bytes(), nil, list)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		lists <- list.Items
	})}
	check(server.ListenAndServeTLS(*cert, *key))
}

func insert(conn driver.Conn, lists <-chan []auditv1.Event) {
	for {
		batch, err := conn.PrepareBatch(context.Background(), "INSERT INTO events")
		check(err)
		for open := true; open && batch.Rows() < batchRows; {
			select {
			case events := <-lists:
				for i := range events {
					appendEvent(batch, &events[i])
				}
			case <-time.After(flushAfter):
				open = false
			}
		}
		check(batch.Send())
	}
}

func appendEvent(batch driver.Batch, e *auditv1.Event) {
	if e.Stage == auditv1.StageRequestReceived {
		return
	}
	object, code := e.ObjectRef, uint16(0)
	if object == nil {
		object = &auditv1.ObjectReference{}
	}
	if e.ResponseStatus != nil {
		code = uint16(e.ResponseStatus.Code)
	}
	check(batch.Append(e.RequestReceivedTimestamp.Time, e.StageTimestamp.Time, string(e.AuditID), string(e.Stage),
		e.User.Username, e.User.Groups, e.UserAgent, e.Verb,
		object.APIGroup, object.Resource, object.Subresource, object.Namespace, object.Name, code))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
