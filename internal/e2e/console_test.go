package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/kubetoll/kubetoll/internal/recordings"
	"github.com/kubetoll/kubetoll/internal/testbed"
)

const (
	consoleConfig = `
clusters: {prod: {bill: {per_month: "1873.20"}}}
owners:
  rules:
    - {namespace: clinic, team: care}
    - {namespace: "*", team: others-inc}
`
	markupAgent = `<img src=x onerror="document.title='broken'"><script>document.title='broken'</script>`
	markupName  = `'"><b id=injected>\@x?`
)

// consoleSite is a running console over the operators recording.
type consoleSite struct {
	cli              *testbed.CLI
	url, admin, team string
}

// markupLog is a loop of failures, long enough for a finding, by a caller whose every name holds markup.
// Its month is long over, and so can be closed.
func markupLog() string {
	var log strings.Builder
	for i := range 120 {
		at := fmt.Sprintf("2024-03-05T04:%d:%02d.000000Z", 34+i/60, i%60)
		fmt.Fprintf(&log, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"id-%d","stage":"ResponseComplete",`+
			`"requestURI":"/api/v1/namespaces/clinic/secrets/x","verb":"get","user":{"username":%q},"userAgent":%q,`+
			`"objectRef":{"resource":"secrets","namespace":"clinic","name":%[2]q,"apiVersion":"v1"},"responseStatus":{"code":404},`+
			`"requestReceivedTimestamp":%[4]q,"stageTimestamp":%[4]q}`+"\n", i, markupName, markupAgent, at)
	}
	return log.String()
}

func startConsole(t *testing.T) *consoleSite {
	t.Helper()
	cli, address := testbed.Kubetoll(t), testbed.FreeAddr(t)
	site := &consoleSite{cli: cli, url: "http://" + address}
	site.admin = strings.TrimSpace(cli.Run("token", "create", "--admin"))
	site.team = strings.TrimSpace(cli.Run("token", "create", "--team", "care"))
	config := cli.File("config.yaml", consoleConfig)
	cli.Start("serve", "--config", config, "--listen", testbed.FreeAddr(t), "--console", address).WaitForOutput(t, "serving the console")
	cli.Run("import", "--metrics", recordings.Path("operators", "metrics"), recordings.Path("operators", "audit.log.gz"), cli.File("markup.log", markupLog()))
	return site
}

func (s *consoleSite) get(t *testing.T, token, path string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, html.UnescapeString(string(content))
}

func TestConsole(t *testing.T) {
	site, b := startConsole(t), startChromium(t)
	t.Run("the drill-down ends at one request", func(t *testing.T) { consoleDrillsDown(t, site, b) })
	t.Run("a download equals the export", func(t *testing.T) { consoleDownloads(t, site, b) })
	t.Run("markup stays text", func(t *testing.T) { consoleEscapes(t, site, b) })
	t.Run("keys and themes work", func(t *testing.T) { consoleAdapts(t, site, b) })
	t.Run("a team is refused another's pages", func(t *testing.T) { consoleRefusesOtherTeams(t, site, b) })
	t.Run("no page of a team's names another", func(t *testing.T) { consoleLeaksNothing(t, site) })
	t.Run("bad links and tokens are refused", func(t *testing.T) { consoleRefusesBadInput(t, site) })
	b.expectNoComplaints(t)
}

func consoleDrillsDown(t *testing.T, site *consoleSite, b *chromium) {
	b.signIn(t, site.url+"/", site.admin)
	if total := b.text(t, "#total"); total != "$1,873.20" {
		t.Errorf("the month costs %s, want the bill", total)
	}
	if drawn := b.eval(t, "document.querySelector('.chart rect.c0').getBoundingClientRect().height > 20"); drawn != "true" {
		t.Error("the chart shows no bar for the dearest team")
	}
	b.follow(t, "care")
	var report struct{ Total struct{ Cost string } }
	if err := json.Unmarshal([]byte(site.cli.Run("report", "--month", "2026-12", "--team", "care", "--format", "json")), &report); err != nil {
		t.Fatal(err)
	}
	if total := b.text(t, "#total"); total != "$"+report.Total.Cost {
		t.Errorf("the team costs %s, and %s in its report", total, report.Total.Cost)
	}
	for _, step := range []string{"clinic", "cert-waiter", "get secrets", "Older"} {
		b.follow(t, step)
	}
	b.load(t, chromedp.Click(chromedp.CSS("#rows a")))
	shared := b.eval(t, "location")
	b.signIn(t, shared, site.team)
	if page := b.text(t, "main"); b.eval(t, "location") != shared || !strings.Contains(page, "clinic/bridge-tls") || !strings.Contains(page, "kube-rs/1.1.0") {
		t.Errorf("the shared link %s does not show its request after signing in:\n%s", shared, page)
	}
}

func consoleDownloads(t *testing.T, site *consoleSite, b *chromium) {
	site.cli.Run("close", "2024-03", "--force")
	b.signIn(t, site.url+"/statements?month=2024-03", site.admin)
	b.do(t, chromedp.Click(chromedp.CSS(`a[href*="format=csv"]`)))
	var got []byte
	testbed.Eventually(t, "the download", func() (err error) {
		got, err = os.ReadFile(filepath.Join(b.downloads, "kubetoll-2024-03.csv"))
		return err
	})
	exported := filepath.Join(t.TempDir(), "export.csv")
	site.cli.Run("export", "2024-03", "--format", "csv", "--out", exported)
	if want, err := os.ReadFile(exported); err != nil || string(got) != string(want) {
		t.Errorf("the download differs from the export (%v):\n%s", err, got)
	}
}

func consoleEscapes(t *testing.T, site *consoleSite, b *chromium) {
	check := func(want string) {
		t.Helper()
		if !strings.Contains(b.text(t, "main"), want) {
			t.Errorf("%s does not show %s as text", b.eval(t, "location"), want)
		}
		if b.eval(t, "document.querySelector('main img, main script, #injected') || document.title == 'broken'") != "false" {
			t.Errorf("%s ran a client's markup", b.eval(t, "location"))
		}
	}
	b.signIn(t, site.url+"/findings?month=2024-03&q="+url.QueryEscape(markupName), site.admin)
	check(markupName)
	b.load(t, chromedp.Click(chromedp.CSS(".finding [data-row]")))
	check(markupName)
	b.follow(t, "get secrets")
	check(markupAgent)
	b.load(t, chromedp.Click(chromedp.CSS("#rows a")))
	check(markupAgent)
}

func consoleAdapts(t *testing.T, site *consoleSite, b *chromium) {
	b.signIn(t, site.url+"/", site.admin)
	second := b.text(t, "#rows tr:nth-child(2) a")
	b.load(t, chromedp.KeyEvent("jj\r"))
	if heading := b.text(t, "h1"); heading != second {
		t.Errorf("j, j and Enter open %q, want %q", heading, second)
	}
	b.load(t, chromedp.KeyEvent("u"))
	b.load(t, chromedp.KeyEvent("gh"))
	if b.eval(t, "location.pathname") != "/health" || b.text(t, "#score") == "" {
		t.Errorf("g and h open %s", b.eval(t, "location"))
	}
	const background = "getComputedStyle(document.body).backgroundColor"
	light := b.eval(t, background)
	b.load(t, chromedp.Click(chromedp.CSS("button[value=dark]")))
	if b.eval(t, background) == light || b.eval(t, "location.pathname") != "/health" {
		t.Error("the dark theme changes nothing, or leaves the page")
	}
}

func consoleRefusesOtherTeams(t *testing.T, site *consoleSite, b *chromium) {
	const theirs = "namespace=portal&component=wallboard&verb=list&resource=pods"
	b.signIn(t, site.url+"/requests?"+theirs, site.admin)
	theirRequest := b.eval(t, "document.querySelector('#rows a').getAttribute('href')")
	b.signIn(t, site.url+"/", site.team)
	if heading := b.text(t, "h1"); heading != "care" {
		t.Errorf("a team's first page is %q", heading)
	}
	for path, want := range map[string]int{
		"/?team=others-inc": 403, "/findings?team=others-inc": 403, "/statements?team=others-inc": 403, "/requests?team=others-inc&" + theirs: 403,
		"/statements/download?format=csv&team=others-inc": 403, "/health": 403, "/pipeline": 403,
		"/explain?team=others-inc": 403, "/live?team=others-inc": 403, "/budgets?team=others-inc": 403, "/size/values.yaml": 403, "/explain?namespace=portal": 200,
		"/live/caller?in=prod&user=system:serviceaccount:portal:wallboard": 404,
		theirRequest: 404, "/findings/flowcontrol.yaml?user=system:serviceaccount:portal:wallboard": 404,
		"/?namespace=portal": 200, "/requests?" + theirs: 200, "/findings?q=portal": 200,
	} {
		status := b.load(t, chromedp.Navigate(site.url+path))
		if shown := b.eval(t, "document.querySelectorAll('main table, main .chart, .finding').length"); status != want || shown != "0" {
			t.Errorf("%s answers a team %d with %s tables, charts or findings, want %d and none", path, status, shown, want)
		}
	}
}

// consoleLeaksNothing follows a team's links, one of each shape, and looks for what belongs to others.
func consoleLeaksNothing(t *testing.T, site *consoleSite) {
	links, foreign := regexp.MustCompile(`href="(/[^"]*)"`), regexp.MustCompile(`others-inc|portal|wallboard|freight|telemetry|housekeeping|1,?873`)
	values := regexp.MustCompile(`\b(at|id|component|verb|resource|user|q)=[^&]*`)
	choices := regexp.MustCompile(`\b(before|kind|until|minutes|rank|month|from|through|cluster|in|page)=[^&]*|&`)
	queue, shapes := []string{"/", "/?by=team", "/?team=care&team=others-inc&q=a"}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		status, body := site.get(t, site.team, queue[0])
		if leak := foreign.FindString(strings.ReplaceAll(body, "team=others-inc", "")); status != http.StatusOK || leak != "" {
			t.Errorf("%s answers %d, and shows %q", queue[0], status, leak)
		}
		for _, link := range links.FindAllStringSubmatch(body, -1) {
			shape := choices.ReplaceAllString(values.ReplaceAllString(link[1], "$1"), "")
			if !shapes[shape] && !strings.Contains(shape, "others-inc") && !strings.HasPrefix(shape, "/assets/") {
				shapes[shape], queue = true, append(queue, link[1])
			}
		}
	}
	for _, path := range []string{"/request?", "/size", "/explain", "/live/caller", "/findings/history", "/findings/flowcontrol.yaml", "format=focus"} {
		if !strings.Contains(fmt.Sprint(shapes), path) {
			t.Errorf("no link led to %s", path)
		}
	}
}

func consoleRefusesBadInput(t *testing.T, site *consoleSite) {
	for path, want := range map[string]int{
		"/?month=13": 400, "/?compare=soon": 400, "/explain?compare=2000..2099": 400, "/live?minutes=-1&until=x&rank=y": 200, "/?from=2026-12-26&through=2026-12-25": 400, "/?from=0001-01-01&through=9999-12-31": 400, "/requests": 400,
		"/request?at=x": 400, "/statements/download?format=pdf": 400, "/?cluster=nowhere": 404, "/sql": 404,
		"/statements/download?format=csv&month=2001-01": 404, "/?month=2001-01": 200, "/?page=-99&by=user": 200, "/findings?month=2001-01": 200,
		"/health?month=2001-01": 200, "/size?month=2001-01": 200, "/?from=2026-01-01&through=2026-12-31": 200,
		"/?namespace=" + url.QueryEscape(`' OR 1=1 --\`): 200, "/?q=" + strings.Repeat("x", 10_000): 414,
	} {
		if status, _ := site.get(t, site.admin, path); status != want {
			t.Errorf("%.80s answers %d, want %d", path, status, want)
		}
	}
	sender := strings.TrimSpace(site.cli.Run("token", "create", "--cluster", "prod"))
	site.cli.Run("token", "revoke", "--team", "care")
	for name, token := range map[string]string{"no": "", "a wrong": "kt_wrong", "a cluster's": sender, "a revoked": site.team} {
		if status, _ := site.get(t, token, "/"); status != http.StatusUnauthorized {
			t.Errorf("%s token gets %d", name, status)
		}
	}
}
