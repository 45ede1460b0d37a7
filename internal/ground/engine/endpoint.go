package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// User is the ClickHouse user that DSN logs in as.
const User = "kubetoll"

const (
	endpointVersion = 1
	probeTimeout    = 5 * time.Second
)

// endpoint tells other commands how to reach the engine. Port and password
// last from launch to launch, so that a DSN stays good across a restart.
type endpoint struct {
	Version  int    `json:"version"`
	Port     int    `json:"port"`
	Password string `json:"password"`
	// Launch tells this engine from one that runs on a copy of the folder.
	Launch string `json:"launch"`
	PID    int    `json:"pid"`
}

func (f folder) readEndpoint() (endpoint, error) {
	var saved endpoint
	text, err := os.ReadFile(f.endpointFile())
	if err != nil {
		return endpoint{}, err
	}
	if err := json.Unmarshal(text, &saved); err != nil {
		return endpoint{}, fmt.Errorf("%s: %w", f.endpointFile(), err)
	}
	return saved, nil
}

// writeEndpoint needs no fsync and no rename: a reader tries again, and a damaged file is made anew.
func (f folder) writeEndpoint(p endpoint) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return overwrite(f.endpointFile(), text)
}

// nextEndpoint chooses where the next launch listens.
func (e *Engine) nextEndpoint() (endpoint, error) {
	next := e.endpoint
	if server := e.options.Server; server != nil {
		next.Port, next.Password = server.HTTPPort, server.Password
	} else if next.Port == 0 {
		next, _ = e.folder.readEndpoint()
		if next.Port == 0 || !portIsFree(next.Port) {
			port, err := FreePort()
			if err != nil {
				return endpoint{}, err
			}
			next.Port, next.Password = port, rand.Text()
		}
	}
	next.Version, next.Launch = endpointVersion, rand.Text()
	return next, nil
}

// FreePort returns an unused loopback port below the range that outgoing
// connections draw from, so that none takes it while its server restarts.
func FreePort() (int, error) {
	const first, last, tries = 12000, 32767, 200
	for range tries {
		if port := first + mathrand.IntN(last-first+1); portIsFree(port) {
			return port, nil
		}
	}
	return 0, errors.New("found no free port on 127.0.0.1")
}

func portIsFree(port int) bool {
	listener, err := net.Listen("tcp", loopback(port))
	return err == nil && listener.Close() == nil
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func (p endpoint) url(path string) *url.URL {
	return &url.URL{Scheme: "http", User: url.UserPassword(User, p.Password), Host: loopback(p.Port), Path: "/" + path}
}

// answers reports whether this very launch is serving queries.
func (p endpoint) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url("").String(), strings.NewReader("SELECT displayName()"))
	if err != nil {
		return false
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 256))
	return err == nil && strings.TrimSpace(string(answer)) == p.Launch
}
