package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

const desktopWidth, phoneWidth, screenHeight = 1280, 390, 900

// chromium is one tab of a real browser.
type chromium struct {
	ctx       context.Context
	downloads string

	mu sync.Mutex
	// complaints are script errors, and whatever the content security policy blocked.
	complaints []string
}

func startChromium(t *testing.T) *chromium {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testbed.Tool(t, "chromium")), chromedp.WindowSize(desktopWidth, screenHeight), chromedp.StartTimeout(testbed.Patience),
	}
	for flag := range strings.FieldsSeq("headless hide-scrollbars disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync") {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	b := &chromium{downloads: t.TempDir()}
	ctx, cancel := context.WithTimeout(context.Background(), 2*testbed.Patience)
	t.Cleanup(cancel)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	b.ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b.do(t, chromedp.Navigate("about:blank"))
	if _, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: b.downloads,
	}); err != nil {
		t.Fatal(err)
	}
	messages := chromedp.Console(b.ctx)
	go func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				b.mu.Lock()
				b.complaints = append(b.complaints, message.Text)
				b.mu.Unlock()
			}
		}
	}()
	return b
}

func (b *chromium) expectNoComplaints(t *testing.T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.complaints) > 0 {
		t.Errorf("the browser complained: %q", b.complaints)
	}
}

// unreadable lists what lies beyond the screen or its card, and the cells that are not shown.
const unreadable = `[...document.querySelectorAll("header *, main *")].filter((e) => {
	if (e.closest("svg, .unseen, pre, select, thead, .gauge, details:not([open])") || !e.textContent.trim()) return false;
	if (!e.checkVisibility()) return e.matches("td, th");
	const own = e.getBoundingClientRect(), around = (!e.closest(".tip") && e.parentElement.closest(".card") || document.body).getBoundingClientRect();
	return own.left < around.left - 1 || own.right > around.right + 1 || e.matches("td, th, dd") && e.scrollWidth > e.clientWidth + 1;
}).slice(0, 3).map((e) => e.outerHTML.slice(0, 200)).join("\n") || (document.documentElement.scrollWidth > innerWidth ? "the page" : "")`

// expectReadable checks the page at its present width. It keeps a picture if KUBETOLL_SCREENSHOTS names a folder.
func (b *chromium) expectReadable(t *testing.T) {
	t.Helper()
	where := b.eval(t, "innerWidth + location.pathname + location.search")
	if lost := b.eval(t, unreadable); lost != "" {
		t.Errorf("at %s, this is cut off or hidden:\n%s", where, lost)
	}
	if dir := os.Getenv("KUBETOLL_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		if err != nil {
			t.Fatal(err)
		}
		testbed.WriteFile(t, filepath.Join(dir, fmt.Sprintf("%.120s.png", regexp.MustCompile(`\W+`).ReplaceAllString(where, "-"))), string(picture))
	}
}

func (b *chromium) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

// load runs steps that lead to another page, and returns its status once its script has run.
func (b *chromium) load(t *testing.T, steps ...chromedp.Action[chromedp.Void]) int {
	t.Helper()
	response, err := chromedp.RunResponse(b.ctx, steps...)
	if err != nil {
		t.Fatal(err)
	}
	b.do(t, chromedp.WaitReady(chromedp.CSS("html.scripted")))
	return int(response.Status)
}

func (b *chromium) eval(t *testing.T, expression string) string {
	t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b *chromium) text(t *testing.T, selector string) string {
	t.Helper()
	return b.eval(t, "document.querySelector('"+selector+"').textContent")
}

// follow clicks the link with exactly this text.
func (b *chromium) follow(t *testing.T, text string) {
	t.Helper()
	link := "[...document.links].find(a => a.textContent == '" + text + "')"
	if b.eval(t, "!!"+link) != "true" {
		t.Fatalf("no link reads %q on this page:\n%s", text, b.text(t, "main"))
	}
	if status := b.load(t, chromedp.Click(chromedp.JSPath(link))); status != 200 {
		t.Fatalf("the link %q answers %d", text, status)
	}
}

// signIn opens an address, and gives the token to the form that it shows in place of the page.
func (b *chromium) signIn(t *testing.T, address, token string) {
	t.Helper()
	if status := b.load(t, chromedp.Navigate(address)); status != 401 {
		b.load(t, chromedp.Click(chromedp.CSS(`[action="/logout"] button`)))
		b.load(t, chromedp.Navigate(address))
	}
	b.load(t, chromedp.SendKeys(chromedp.CSS("[name=token]"), token+"\r"))
}
