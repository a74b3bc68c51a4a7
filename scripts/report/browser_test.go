//go:build outside

package report

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// browserVariable names the browser, if it is not chromium on PATH.
const browserVariable = "FIRN_CHROMIUM"

// tab is a saved report in headless Chromium. Any request, console message, exception or dialog fails the test.
type tab struct {
	t       testing.TB
	ctx     context.Context
	address string

	mu     sync.Mutex
	noises []string
}

func newTab(t testing.TB, r *Report) *tab {
	t.Helper()
	browser, err := exec.LookPath(cmp.Or(os.Getenv(browserVariable), "chromium"))
	if err != nil {
		t.Fatalf("install Chromium, or name it in %s: %v", browserVariable, err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := r.Save(path); err != nil {
		t.Fatal(err)
	}
	// chromedp turns off background networking and sync, and Chromium's sandbox for root alone.
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.StartTimeout(time.Minute),
		chromedp.Flag("lang", "en-US"), chromedp.Env("LANGUAGE=en_US"))...)
	t.Cleanup(stop)
	ctx, cancel := chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &tab{t: t, ctx: ctx, address: (&url.URL{Scheme: "file", Path: path}).String()}
	if err := chromedp.Listen(ctx, b.hear); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, noise := range b.heard() {
			t.Error(noise)
		}
	})
	b.do(chromedp.EmulateViewport(1280, 900))
	return b
}

func openTab(t testing.TB, r *Report) *tab {
	t.Helper()
	b := newTab(t, r)
	b.do(chromedp.Navigate(b.address))
	return b
}

func (b *tab) hear(event any) {
	var noise string
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL == b.address || strings.HasPrefix(e.Request.URL, "data:") {
			return
		}
		noise = "request: " + e.Request.URL
	case *log.EventEntryAdded:
		noise = "log: " + e.Entry.Text
	case *runtime.EventConsoleAPICalled:
		noise = fmt.Sprint("console: ", e.Type)
	case *runtime.EventExceptionThrown:
		noise = "exception: " + e.ExceptionDetails.Exception.Description
	case *page.EventJavascriptDialogOpening:
		noise = "dialog: " + e.Message
	default:
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.noises = append(b.noises, noise)
}

// heard returns the noises since the last call.
func (b *tab) heard() (noises []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	noises, b.noises = b.noises, nil
	return noises
}

func result[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err, b.heard())
	}
	return value
}

// do acts, and waits until the page has drawn what follows.
func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	result(b, chromedp.Steps(steps...))
	b.eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
}

func (b *tab) eval(expression string) string {
	b.t.Helper()
	return result(b, chromedp.Evaluate[string](fmt.Sprintf("Promise.resolve(%s).then(String)", expression), chromedp.EvalAwaitPromise))
}

func (b *tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b *tab) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

// text joins the texts of all the elements that match.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf("[...document.querySelectorAll(%q)].map((element) => element.textContent).join('|')", selector))
}

// tabTo presses Tab until an element that matches has the focus, which must show.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	for range 150 {
		if b.press("\t"); b.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			expect(b.t, "the outline of "+selector, b.eval("getComputedStyle(document.activeElement).outlineStyle"), "solid")
			return
		}
	}
	b.t.Fatalf("Tab does not reach %s", selector)
}

// keep saves a screenshot or a PDF, which `go test -artifacts` leaves for a person to look at.
func (b *tab) keep(name string, content []byte) {
	b.t.Helper()
	if err := os.WriteFile(filepath.Join(b.t.ArtifactDir(), name), content, 0o600); err != nil {
		b.t.Fatal(err)
	}
}

// print returns the page as a PDF, and the PDF's text with a form feed after each page.
func (b *tab) print() ([]byte, string) {
	b.t.Helper()
	pdf := result(b, chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4)))
	b.keep("report.pdf", pdf)
	reader := exec.CommandContext(b.t.Context(), "pdftotext", "-layout", "-", "-")
	reader.Stdin = bytes.NewReader(pdf)
	text, err := reader.Output()
	if err != nil {
		b.t.Fatalf("pdftotext, of poppler-utils: %v", err)
	}
	return pdf, string(text)
}
