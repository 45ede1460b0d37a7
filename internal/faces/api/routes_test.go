package api

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// sight is what a team gets from a call.
type sight int

const (
	// ownPart is an answer that names teams, cut down to one.
	ownPart sight = iota
	// common is an answer that is about no other team.
	common
	// nothing is left of an answer that is all another's.
	nothing
	refused
	// adminOnly is refused to a viewer of all teams too.
	adminOnly
)

const rivalsCalls = "namespace=lair&component=spy&verb=list&resource=widgets"

type sample struct {
	query string
	sight
}

// samples has calls that succeed for an admin. A route without one fails the test.
func (s *site) samples() map[string][]sample {
	closed, running := "month="+string(s.closed), "month="+string(s.today[:7])
	year := string(s.closed[:4])
	return map[string][]sample{
		"report": {
			{"", ownPart}, {closed + "&by=team,cost_center,namespace,user,resource,hour", ownPart}, {running + "&by=component", ownPart},
			{closed + "&bill=100&by=namespace,driver&limit=20000", ownPart},
			{"period=" + year + "-Q1&by=parent,team", ownPart}, {running + "&by=namespace,user&compare=" + string(s.closed), ownPart},
		},
		"explain": {
			{closed + "&namespace=store&namespace=lair", ownPart}, {running + "&namespace=store&namespace=lair", ownPart},
			{running + "&namespace=store&namespace=lair&compare=" + year, ownPart},
		},
		"findings":    {{"", ownPart}, {closed, ownPart}},
		"health":      {{"", refused}},
		"size":        {{"", ownPart}, {"nodes=50", common}},
		"statements":  {{"", refused}, {closed, ownPart}, {running, ownPart}, {"month=" + year, ownPart}},
		"export":      {{closed, ownPart}, {running, ownPart}, {"month=" + year + "-Q1", ownPart}},
		"adjustments": {{"", refused}},
		"bills":       {{"", refused}, {closed, refused}},
		"rejects":     {{"", refused}},
		"usage/days":  {{"", common}},
		"usage":       {{"date=" + string(s.today), ownPart}},
		"metrics":     {{"", ownPart}},
		"clusters":    {{"", common}},

		"handovers":        {{closed, ownPart}, {"", ownPart}},
		"health/fleet":     {{"", refused}},
		"findings/history": {{"", ownPart}},
		"top":              {{"by=requests", ownPart}},
		"budgets":          {{"", ownPart}, {closed, ownPart}},

		"requests":       {{closed + "&namespace=store&component=till&verb=list&resource=pods", common}, {closed + "&" + rivalsCalls, nothing}},
		"pipeline":       {{"", refused}},
		"coverage":       {{"", refused}},
		"config/show":    {{"", adminOnly}},
		"config/history": {{"", adminOnly}},
		"me":             {{"", common}},
	}
}

var (
	ofRival = regexp.MustCompile(`rival|lair|spy|widgets|cc-covert|syndicate`)
	echo    = regexp.MustCompile(`"subject": {[^}]*}`)
	ofShop  = regexp.MustCompile(`shop|store|till`)
)

func TestEveryRoute(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	document := readDocument(t, s.handler)
	t.Run("the pages of requests hold each once", func(t *testing.T) {
		ids, total := map[string]int{}, ""
		for link := "requests?limit=120&month=" + string(s.closed) + "&" + rivalsCalls; link != ""; {
			answer := get(s.handler, "rival", link)
			page := decoded[struct {
				Rows []struct {
					ID string `json:"audit_id"`
				}
				Next string
			}](t, answer.Body.Bytes())
			for _, row := range page.Rows {
				ids[row.ID]++
			}
			link, total = page.Next, answer.Header().Get("X-Total-Count")
		}
		if len(ids) != 301 || total != "301" || slices.Max(slices.Collect(maps.Values(ids))) != 1 {
			t.Errorf("the pages hold %d requests of %s", len(ids), total)
		}
	})
	for _, r := range routes() {
		if len(s.samples()[r.name]) == 0 {
			t.Errorf("%s has no sample, so nothing shows what a team sees of it", r.name)
		}
		call := func(t *testing.T, token, query string) (int, string) {
			t.Helper()
			answer := get(s.handler, token, r.name+"?"+query)
			document.hold(t, r.name, answer)
			return answer.Code, textOf(t, answer)
		}
		t.Run(r.name+" shows a team nothing of another", func(t *testing.T) {
			for _, sample := range s.samples()[r.name] {
				for _, format := range r.formats {
					if strings.Contains(sample.query, "limit=") && format.name != "json" {
						continue
					}
					query := sample.query + "&format=" + format.name
					// Those who see more go first, so that their answers wait in every cache.
					for _, token := range []string{"admin", "viewer", "shop+rival"} {
						status, text := call(t, token, query)
						want := http.StatusOK
						if sample.sight == refused && token == "shop+rival" || sample.sight == adminOnly && token != "admin" {
							want = http.StatusForbidden
						}
						if telling := sample.sight == nothing || sample.sight == ownPart && format.name != "helm"; status != want || telling && !ofRival.MatchString(text) {
							t.Errorf("%s gets %d for %s, and nothing that could leak: %.500s", token, status, query, text)
						}
					}
					status, text := call(t, "shop", query)
					if (status == http.StatusForbidden) != (sample.sight >= refused) || sample.sight == ownPart && format.name != "helm" && !ofShop.MatchString(text) {
						t.Errorf("the team gets %d for %s: %.500s", status, query, text)
					}
					if leak := ofRival.FindString(echo.ReplaceAllString(text, "")); leak != "" || strings.Contains(text, wholeBill) {
						t.Errorf("%s shows the team %q or the bill: %.3000s", query, leak, text)
					}
				}
			}
		})
		t.Run(r.name+" gives nothing away for another's name", func(t *testing.T) {
			names := map[string]string{
				"team": "rival", "name": "rival", "namespace": "lair", "target-namespace": "lair", "component": "spy", "resource": "widgets",
				"cost-center": "cc-covert", "parent": "syndicate", "user": script.AccountOf("lair", "spy"), "caller": script.AccountOf("lair", "spy"),
			}
			for _, parameter := range r.parameters().names() {
				if names[parameter] == "" {
					continue
				}
				values, _ := url.ParseQuery(s.samples()[r.name][0].query)
				if values.Set(parameter, names[parameter]); parameter == "name" {
					values.Del("namespace")
				}
				status, text := call(t, "shop", values.Encode())
				values.Set(parameter, "nobody")
				unknownStatus, unknown := call(t, "shop", values.Encode())
				if status != unknownStatus || status >= http.StatusInternalServerError || strings.ReplaceAll(text, names[parameter], "nobody") != unknown {
					t.Errorf("%s=%s gives %d %s\nand a name that nobody has gives %d %s", parameter, names[parameter], status, text, unknownStatus, unknown)
				}
			}
		})
		t.Run(r.name+" needs a token and refuses bad values", func(t *testing.T) {
			if status, _ := call(t, "", s.samples()[r.name][0].query); status != http.StatusUnauthorized {
				t.Errorf("without a token it answers %d", status)
			}
			for _, parameter := range append(r.parameters().names(), "unheard-of") {
				for _, value := range []string{"-1", `' OR "1`, "\xff", "9999-12", "1e999"} {
					values, _ := url.ParseQuery(s.samples()[r.name][0].query)
					values.Set(parameter, value)
					// Any text is a name, and to look for each would take long.
					if r.parameters().Lookup(parameter) != nil && r.parameters().Lookup(parameter).Value.Type() == "stringArray" && !strings.Contains(value, "'") {
						continue
					}
					if status, text := call(t, "admin", values.Encode()); status >= http.StatusInternalServerError {
						t.Errorf("%s=%q gives %d %s", parameter, value, status, text)
					}
				}
			}
		})
	}
}

// served is the OpenAPI document, as a client reads it.
type served struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*jsonschema.Schema }
}

func readDocument(t *testing.T, handler http.Handler) served {
	t.Helper()
	document := decoded[served](t, get(handler, "", documentName).Body.Bytes())
	for _, schema := range document.Components.Schemas {
		forbidOtherFields(schema)
	}
	return document
}

func forbidOtherFields(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	for _, inner := range slices.Concat(slices.Collect(maps.Values(schema.Properties)), schema.AnyOf, []*jsonschema.Schema{schema.Items, schema.AdditionalProperties}) {
		forbidOtherFields(inner)
	}
	if schema.Properties != nil {
		schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
}

// hold fails unless the document has the answer's status, its type, and each field of its JSON.
func (d served) hold(t *testing.T, route string, answer *httptest.ResponseRecorder) {
	t.Helper()
	mediaType, _, _ := strings.Cut(answer.Header().Get("Content-Type"), ";")
	described, found := d.Paths["/"+route]["get"].Responses[strconv.Itoa(answer.Code)].Content[mediaType]
	if !found {
		t.Errorf("the document has no %d of type %s for %s", answer.Code, mediaType, route)
	}
	if described.Schema != nil {
		schema, err := d.Components.Schemas[path.Base(described.Schema.Ref)].Resolve(nil)
		must(t, err)
		if err := schema.Validate(decoded[any](t, answer.Body.Bytes())); err != nil {
			t.Errorf("%s breaks the document: %v\n%.2000s", route, err, answer.Body)
		}
	}
}
