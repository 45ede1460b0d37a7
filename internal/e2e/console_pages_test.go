package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/testbed"
	"github.com/kubetoll/kubetoll/internal/testbed/script"
)

// fleetPages is a test's visit to a fleetSite.
type fleetPages struct {
	*testing.T
	site *fleetSite
	b    *chromium
}

// open goes to a page, and checks that it can be read at both widths.
func (p fleetPages) open(path string) {
	p.Helper()
	if status := p.b.load(p.T, chromedp.Navigate(p.site.url+path)); status != http.StatusOK {
		p.Fatalf("%s answers %d: %s", path, status, p.text("main"))
	}
	p.readable()
}

func (p fleetPages) readable() {
	p.Helper()
	for _, width := range []int64{phoneWidth, desktopWidth} {
		p.b.do(p.T, chromedp.EmulateViewport(width, screenHeight))
		p.b.expectReadable(p.T)
	}
}

// text joins what the matching elements say with " | ".
func (p fleetPages) text(selector string) string {
	p.Helper()
	return p.b.eval(p.T, "[...document.querySelectorAll(`"+selector+"`)].map((e) => e.textContent.trim().replace(/\\s+/g, ' ')).join(' | ')")
}

func (p fleetPages) is(selector, want string) {
	p.Helper()
	if got := p.text(selector); got != want {
		p.Errorf("on %s, %s reads %q, want %q", p.b.eval(p.T, "location"), selector, got, want)
	}
}

func (p fleetPages) lacking(selector string, wanted ...string) error {
	got := p.text(selector)
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			return fmt.Errorf("on %s, %s lacks %q: %s", p.b.eval(p.T, "location"), selector, want, got)
		}
	}
	return nil
}

func (p fleetPages) has(selector string, wanted ...string) {
	p.Helper()
	if err := p.lacking(selector, wanted...); err != nil {
		p.Error(err)
	}
}

func (p fleetPages) holds(condition string) {
	p.Helper()
	if p.b.eval(p.T, "!!("+condition+")") != "true" {
		p.Errorf("on %s, this is false: %s", p.b.eval(p.T, "location"), condition)
	}
}

func (p fleetPages) click(selector string) { p.b.do(p.T, chromedp.Click(chromedp.CSS(selector))) }

func (p fleetPages) costs() {
	p.open("/?month=2025-03&cluster=prod")
	p.is("#total, #change, #previous", "$2,200.00 | +$1,200.00 +120.0% | $1,000.00")
	p.has("title, .title", "prod · kubetoll", "Cluster prod")
	p.has(".marks", "Mar 15, 2025: search went from storefront to discovery", "Mar 10, 2025: Fixed: trainer")
	p.holds("document.querySelectorAll('.pins').length == 3")
	if rows := p.text("#rows tbody th"); strings.Contains(rows, "archive") {
		p.Errorf("a team that owns nothing has a row: %s", rows)
	}
	p.has("#gone", "archive")
	p.open("/?month=2025-03&team=archive")
	p.is("main table", "")
	p.b.follow(p.T, "Why?")
	p.is("#total", "$0.00")

	p.open("/explain?month=2025-03&team=storefront&cluster=prod")
	p.has("#owner b, #bill b", "−$", "+$")
	p.has("#prices", "API requests", "of the bill, divided by everyone's", "That part rose by")
	p.has("#callers", script.AccountOf("shared", "proxy"))
	p.has("#range, #owners", "nine times in ten", "Mar 1, 2025 to Mar 14, 2025", "70%")

	p.open("/?month=2025-Q1&cluster=prod")
	p.is("#total", "$3,200.00")
	p.has("[name=month] [selected]", "2025 Q1")
	p.open("/?month=2025-02&cluster=prod&compare=2025-03")
	p.is("#previous, [name=compare] [selected]", "vs March 2025 | $2,200.00")
	// The month before is in two currencies.
	p.visit("/?month=2025-02")
	p.is("#total, #change", "$1,002.50")
	p.open("/budgets?month=2025-03")
	p.is("#rows .chip", "over budget | within budget")
}

func (p fleetPages) requests() {
	const place = "/requests?month=2025-03&cluster=prod&team=storefront&verb=get"
	p.open(place + "&namespace=shared&component=proxy&resource=services")
	p.is("#count, #share", "235 | 70.0% is charged here, which counts as 165")
	p.has("#rows tbody tr:first-child", " kB", "s", "70.0%", "$")
	p.b.load(p.T, chromedp.Click(chromedp.CSS("#rows a")))
	p.has("main", "for a share of 70.0%")
	p.readable()
	// These lie in 62 different hours.
	p.open(place + "&namespace=web&component=app&resource=configmaps")
	p.holds("document.querySelectorAll('[data-row]').length == 50")
	p.b.follow(p.T, "Older")
	p.holds("document.querySelectorAll('[data-row]').length == 12 && !document.querySelector('[rel=next]')")
}

func (p fleetPages) findings() {
	p.open("/findings?month=2025-03&q=SECRETS")
	p.has(".finding", "trainer", "hot-get")
	p.click(".finding summary")
	p.has(".finding details[open]", "kubectl apply -f flowcontrol.yaml", "kind: FlowSchema")
	p.readable()
	if _, file := p.site.get(p.T, p.site.admin, p.b.eval(p.T, "document.querySelector('.snippet a').getAttribute('href')")); file != p.b.text(p.T, ".snippet pre") {
		p.Errorf("the download is not what the page shows:\n%s", file)
	}
	p.open("/findings?month=2025-01&cluster=paris&q=trainer")
	p.has(".price b", "€")
	p.open("/findings?month=2025-01&q=trainer")
	p.has(".price b", "€", "$")
	p.open("/findings/history?month=2025-03&q=trainer")
	p.has("#rows", "fixed", "Mar 10, 2025")
}

func (p fleetPages) size() {
	const writeRate = "parseFloat([...document.querySelectorAll('.narrow tr')].find((row) => row.innerText.includes('writes per second')).cells[1].innerText)"
	p.open("/size?from=2025-03-10&through=2025-03-10")
	ofADay := p.b.eval(p.T, writeRate)
	p.open("/size?month=2025-03")
	p.is("h1", "Size of prod")
	p.holds(writeRate + " >= " + ofADay)
	p.click("#helm [data-copy]")
	p.holds("String(getSelection()).startsWith('controlPlane:')")
	p.open("/size?month=2023-01")
	p.is("main h2, main table", "There is nothing to size from in January 2023")
}

func (p fleetPages) health() {
	p.open("/health?month=2024-12..2025-03")
	p.has("#rows tbody th", "prod | rated | abandoned")
	p.is("#cluster, #score", "Score of prod | 29")
	p.has("#breaches", "2024-12-05 09:00", "2025-03-31 21:00", "batch:hog cause of 429s", "web:app victim")
	p.is("#breaches .time .chip", "")
	p.b.follow(p.T, "rated")
	p.is("#cluster, #score, #rows", "Score of rated | 100")
}

func (p fleetPages) statements() {
	p.open("/statements?month=2025-01")
	p.is("#status, .downloads dd", "closed | €300.00 | $102.50 | $500.00 | $397.50")
	p.has(".downloads dt, #clusters", "Shortfall", "2025-01-paris", "2025-01-rated", "−$397.50")
	if status, file := p.site.get(p.T, p.site.admin, p.b.eval(p.T, "document.querySelector('.downloads a').getAttribute('href')")); status != http.StatusOK || strings.Contains(file, "USD") {
		p.Errorf("the download in euros answers %d:\n%s", status, file)
	}
	p.open("/statements?month=2025-03")
	p.is("#status.fair", "partly closed")
	p.has("#clusters tbody tr:last-child", "2025-03-rated", "open")
	p.open("/statements?month=2025-03&team=ml")
	p.has("#lines", "correction of 2025-02", "on behalf of the ml team", " / request")
	p.open("/statements?month=2025-02&team=discovery")
	p.has(".empty", "discovery owned nothing that used the control plane")
}

func (p fleetPages) live() {
	p.site.postNow(p.T, script.AccountOf("web", "steady"), 3, -5*time.Second)
	testbed.Eventually(p.T, "the first caller", func() error {
		p.b.load(p.T, chromedp.Navigate(p.site.url+"/live?cluster=busy"))
		return p.lacking("#rows", "web:steady")
	})
	p.b.do(p.T, chromedp.Evaluate[chromedp.Void]("window.sameDocument = true; document.querySelector('[data-row]').focus()"))
	p.site.postNow(p.T, script.AccountOf("batch", "flood"), 500, -2*time.Second)
	testbed.Eventually(p.T, "the page to follow by itself", func() error { return p.lacking("#rows tbody tr:first-child", "batch:flood", "ml", "500") })
	p.holds("window.sameDocument && document.activeElement.textContent.endsWith('steady')")
	p.readable()

	p.open("/live?until=2025-03-31T21:00:00Z")
	p.has("#throttling", "caused by"+script.AccountOf("batch", "hog"), "victims are"+script.AccountOf("web", "app"))
	p.b.follow(p.T, script.AccountOf("batch", "hog"))
	p.is("#throttled", "300")
	p.has(".snippet", "kind: FlowSchema", `name: "hog"`)
	p.readable()
}

func (p fleetPages) pipeline() {
	p.site.postNow(p.T, "punctual", 1, 0)
	p.site.postNow(p.T, "early", 1, time.Hour)
	hook, stranger := p.site.hook, *p.site.hook
	hook.postTo(hook.addr, "kt_wrong", auditList()).must(p.T, http.StatusUnauthorized)
	hook.post([]byte("<html>")).must(p.T, http.StatusBadRequest)
	stranger.cluster = "typo"
	stranger.postTo(hook.addr, "", auditList()).must(p.T, http.StatusUnauthorized)
	if err := p.site.services.Writer.Write(p.Context(), model.Batch{Cluster: "garbled", Rejects: []model.Reject{{Reason: "not JSON: " + strings.Repeat("x", 200)}}}); err != nil {
		p.Fatal(err)
	}
	testbed.Eventually(p.T, "the refusals", func() error {
		p.b.load(p.T, chromedp.Navigate(p.site.url+"/pipeline?cluster=busy"))
		return p.lacking(".arrivals", "1 with 401", "1 with 400")
	})
	p.is(".arrivals h2", "busy receiving")
	p.readable()
	p.open("/pipeline")
	p.is("[data-cluster=dead] :is(h2, .chart, .void)", "dead silent for 36 days | No requests in the last hour")
	p.has("[data-cluster=garbled]", "nothing received", "Rejected events1")
	p.has("#strays, #rejects", "typo", "401", "not JSON")
	p.b.follow(p.T, "Next")
	p.is("[data-cluster=unheard] h2", "unheard nothing received")
}

func (p fleetPages) asATeam() {
	p.b.signIn(p.T, p.site.url+"/", p.site.team)
	defer p.b.signIn(p.T, p.site.url+"/", p.site.admin)
	for path, want := range map[string]string{"/?month=2025-03": "search went to another team", "/explain?month=2025-03": "The bill"} {
		p.open(path)
		p.has("main", want, "response bytes are modelled")
		for _, foreign := range []string{"discovery", "trainer", "2,200", "500.00"} {
			if strings.Contains(p.text("main"), foreign) {
				p.Errorf("%s shows a team %q", path, foreign)
			}
		}
	}
}

// controls uses the pickers, panels and tooltips at one width.
func (p fleetPages) controls(width int64) {
	load := func(step chromedp.Action[chromedp.Void]) int { return p.b.load(p.T, step) }
	p.b.do(p.T, chromedp.EmulateViewport(width, screenHeight))
	load(chromedp.Navigate(p.site.url + "/?month=2025-03&cluster=prod&team=storefront"))
	for name, other := range map[string]string{"month": "2025-02", "cluster": "rated"} {
		picker := "document.querySelector('select[name=" + name + "]')"
		shown := p.b.eval(p.T, picker+".value")
		load(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("{const s = %s; s.focus(); s.value = %q; s.dispatchEvent(new Event('change'))}", picker, other)))
		p.holds(fmt.Sprintf("document.activeElement == %s && location.search.includes(%q)", picker, other))
		p.b.do(p.T, chromedp.Evaluate[chromedp.Void]("history.back()"))
		testbed.Eventually(p.T, "Back to show the earlier choice", func() error {
			got, err := chromedp.Run(p.b.ctx, chromedp.Evaluate[string]("document.querySelector('.scripted #total') && "+picker+".value + ' ' + new URL(location).searchParams.get('"+name+"')"))
			if err == nil && got != shown+" "+shown {
				err = fmt.Errorf("the picker and the address say %s", got)
			}
			return err
		})
	}
	// The driver loses track of the elements of a page that Back has restored.
	load(chromedp.Reload())
	for _, column := range []string{"at(0)", "at(14)", "at(-1)"} {
		p.b.do(p.T, chromedp.Evaluate[chromedp.Void]("[...document.querySelectorAll('.column')]."+column+".focus()"))
		p.holds("document.querySelector('.column:focus .tip').checkVisibility()")
		p.b.expectReadable(p.T)
	}

	p.click(".picker summary")
	p.b.do(p.T, chromedp.Focus(chromedp.CSS("[type=date]")), chromedp.KeyEvent(kb.Escape))
	p.holds("!document.querySelector('details[open]') && document.activeElement.matches('summary')")
	p.click(".picker summary")
	p.b.do(p.T, chromedp.Evaluate[chromedp.Void]("document.querySelector('[type=date][name=from]').value = '2025-04-02'"))
	if status := load(chromedp.Click(chromedp.CSS(".picker .primary"))); status != http.StatusBadRequest {
		p.Errorf("From after Through answers %d", status)
	}
	p.has("[role=alert], .title", "2025-04-02 comes after 2025-03-31", "This page shows March 2025", "storefront", "Cluster prod")
	p.holds("document.querySelector('details[open] [name=from]').value == '2025-04-02' && document.querySelector('#total')")
	p.b.expectReadable(p.T)

	p.b.follow(p.T, "Health")
	p.b.follow(p.T, "Statements")
	p.has(".title", "March 2025", "Cluster prod", "Team storefront")
	link := p.b.eval(p.T, "location")
	load(chromedp.Click(chromedp.CSS(`[action="/logout"] button`)))
	load(chromedp.Navigate(link))
	load(chromedp.Click(chromedp.JSPath("[...document.getElementsByName('theme')].find((button) => button.checkVisibility())")))
	p.b.expectReadable(p.T)
	load(chromedp.SendKeys(chromedp.CSS("[name=token]"), p.site.admin+"\r"))
	p.holds(fmt.Sprintf("location == %q && document.querySelector('#lines')", link))
}
