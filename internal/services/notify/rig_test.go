package notify_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/notify"
	"github.com/kubetoll/kubetoll/internal/services/notify/wire"
	"github.com/kubetoll/kubetoll/internal/services/servicetest"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

const secretPath = "/T0/s3cret/"

// rig has a server that takes posts for any variable that a target names.
type rig struct {
	*servicetest.Rig
	notifier notify.Notifier
	server   *httptest.Server

	mutex  sync.Mutex
	status int
	bodies map[string][]string
}

func newRig(t *testing.T, now model.Micros, targets ...model.Target) *rig {
	t.Parallel()
	r := &rig{Rig: servicetest.New(t, now), status: http.StatusOK, bodies: map[string][]string{}}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		name := strings.TrimPrefix(request.URL.Path, secretPath)
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.bodies[name] = append(r.bodies[name], string(body))
		w.WriteHeader(r.status)
	}))
	t.Cleanup(r.server.Close)
	r.Config.Set(servicetest.CentConfig())
	r.configure(func(c *model.Config) { c.Notify = targets })
	r.restart()
	return r
}

func (r *rig) configure(change func(*model.Config)) {
	config := *r.Config.Get()
	change(&config)
	r.Config.Set(&config)
	r.Must(r.Config.Save(r.T.Context()))
}

func (r *rig) setBudgets(amounts map[string]string) {
	r.configure(func(c *model.Config) {
		c.Teams = map[string]model.Team{}
		for team, amount := range amounts {
			c.Teams[team] = model.Team{Budget: new(decimal.RequireFromString(amount))}
		}
	})
}

func (r *rig) restart() {
	r.notifier = r.Notify.NewNotifier(func(name string) string { return r.server.URL + secretPath + name })
}

func (r *rig) answerWith(status int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.status = status
}

func (r *rig) passAfter(wait model.Micros) {
	r.T.Helper()
	r.Clock += wait
	r.Must(r.notifier.Pass(r.T.Context()))
}

func (r *rig) load(w *script.Workload) {
	r.Write(w.Requests)
	r.Settle()
}

// take returns what a target has been posted since the last call.
func (r *rig) take(target string) (messages []wire.Message) {
	r.T.Helper()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, body := range r.bodies[target] {
		messages = append(messages, wire.Message{})
		r.Must(json.Unmarshal([]byte(body), &messages[len(messages)-1]))
	}
	delete(r.bodies, target)
	slices.SortFunc(messages, func(a, b wire.Message) int { return strings.Compare(a.Text, b.Text) })
	return messages
}

// expect wants one post for each text, which holds that text.
func (r *rig) expect(target string, texts ...string) []wire.Message {
	r.T.Helper()
	got := r.take(target)
	missing := slices.ContainsFunc(texts, func(text string) bool {
		return !slices.ContainsFunc(got, func(m wire.Message) bool { return strings.Contains(m.Text, text) })
	})
	if missing || len(got) != len(texts) {
		r.T.Fatalf("%s got %+v, want %q", target, got, texts)
	}
	return got
}

func getsBy(namespace, name string) model.Request {
	return script.Request(script.AccountOf(namespace, name), "get", "configmaps", namespace+"/flags")
}

// tenDays has a request each hour by each team, which costs it 2.40.
func tenDays() *script.Workload {
	w := script.NewWorkload(1, 10*model.Day)
	for _, team := range []string{"ops", "shop", "web"} {
		w.Between(0, w.Length, model.Hour, getsBy(team, "app"))
	}
	return w
}
