// Command google serves fake-gcs-server at its first argument and pstest at its second. It is a module of its own, so
// that kubetoll does not depend on Google's client libraries.
package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"

	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func main() {
	host, portText, _ := net.SplitHostPort(os.Args[1])
	port, _ := strconv.Atoi(portText)
	if _, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: host, Port: uint16(port)}); err != nil {
		log.Fatal(err)
	}
	s := &pstest.NewServerWithAddress(host + ":0").GServer
	// pstest speaks only gRPC, so Google's own mapping to JSON is put in front.
	routes := map[string]http.HandlerFunc{
		"topics": route("name", s.CreateTopic), "topics:publish": route("topic", s.Publish),
		"subscriptions": route("name", s.CreateSubscription), "subscriptions:pull": route("subscription", s.Pull),
		"subscriptions:acknowledge": route("subscription", s.Acknowledge), "subscriptions:modifyAckDeadline": route("subscription", s.ModifyAckDeadline),
	}
	http.HandleFunc("/v1/projects/{project}/{kind}/{name}", func(w http.ResponseWriter, r *http.Request) {
		key := r.PathValue("kind")
		if _, method, found := strings.Cut(r.PathValue("name"), ":"); found {
			key += ":" + method
		}
		routes[key](w, r)
	})
	log.Fatal(http.ListenAndServe(os.Args[2], nil))
}

// route puts the path's resource into the request's field of the given name.
func route[Request, Answer proto.Message](field protoreflect.Name, call func(context.Context, Request) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var none Request
		request := none.ProtoReflect().New()
		body, _ := io.ReadAll(r.Body)
		if err := protojson.Unmarshal(body, request.Interface()); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		resource, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1/"), ":")
		request.Set(request.Descriptor().Fields().ByName(field), protoreflect.ValueOfString(resource))
		switch answer, err := call(r.Context(), request.Interface().(Request)); status.Code(err) {
		case codes.OK:
			_, _ = io.WriteString(w, protojson.Format(answer))
		case codes.NotFound:
			http.Error(w, err.Error(), http.StatusNotFound)
		default:
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}
}
