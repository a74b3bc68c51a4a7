//go:build outside

package report

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"firn/shared/config"
	"firn/shared/sqltext"
)

var hostileTable = "SHOP.PUBLIC." + sqltext.Ident(hostile).String()

func TestOutsideVendoredFilesAreThoseOfNpm(t *testing.T) {
	origins := map[string]string{
		"uPlot.iife.min.js": "uplot/dist/uPlot.iife.min.js", "uPlot.min.css": "uplot/dist/uPlot.min.css", "uPlot.LICENSE": "uplot/LICENSE",
		"dagre.min.js": "@dagrejs/dagre/dist/dagre.min.js", "dagre.LICENSE": "@dagrejs/dagre/LICENSE",
	}
	vendored, err := fs.ReadDir(files, "page/vendor")
	expect(t, fmt.Sprint("files ", err), len(vendored), len(origins))
	for name, origin := range origins {
		ours, _ := files.ReadFile("page/vendor/" + name)
		theirs, err := os.ReadFile("../../node_modules/" + origin)
		if err != nil {
			t.Fatalf("run npm ci: %v", err)
		}
		if !bytes.Equal(ours, theirs) {
			t.Errorf("run: cp node_modules/%s scripts/report/page/vendor/%s", origin, name)
		}
	}
}

func TestOutsideBrowser(t *testing.T) {
	a := newTroubledShop(t)
	for i := range 13 {
		a.Exec(fmt.Sprintf("CREATE TABLE SHOP.PUBLIC.T%02d AS SELECT 1 AS ID", i))
	}
	a.Advance(8 * config.Day)
	a.run()
	r := a.report()

	t.Run("hostile names stay text", func(t *testing.T) {
		b := openTab(t, r)
		for _, place := range []string{".remarks", ".card", "#rules", "[aria-label=Quarantine]", "#found", "#chosen", ".node title", "[aria-label='Tagged columns']"} {
			expectIn(t, b.text(place), hostile)
		}
		expect(t, "images and scripts", b.eval("[document.images.length, document.scripts.length]"), "0,3")
		b.click("#found li:nth-child(2) a")
		b.click(".card.attention a")
		expect(t, "the object that its card leads to", b.text("#chosen h3"), hostileTable+" table")
	})

	t.Run("the policy refuses requests and markup", func(t *testing.T) {
		b := openTab(t, r)
		expect(t, "fetch", b.eval("fetch('other.html').catch(() => 'refused')"), "refused")
		expect(t, "innerHTML", b.eval("(async () => { document.body.innerHTML = '<b>' })().catch(() => 'refused')"), "refused")
		b.do()
		expectIn(t, strings.Join(b.heard(), "\n"), "default-src 'none'")
	})

	t.Run("search and click through", func(t *testing.T) {
		b := openTab(t, r)
		expect(t, "failing and tagged, spread to, and spread on", b.eval(`[".node.attention .tagged", ".node .exposed"].map((s) => document.querySelectorAll(s).length)`), "1,1")
		b.click("#found button")
		expect(t, "after Show more", b.text("#found-count"), "16 of 18 objects")
		b.click("#find")
		b.press("pii note")
		expect(t, "found by tag and column", b.text("#found a"), "SHOP.PUBLIC.ORDERS ◇")
		b.click("#found a")
		expectIn(t, b.text("#chosen"), "SHOP.PUBLIC.ORDERS table", "Made from: 1", "pass NULL_COUNT(ID)", "NOTE has SHOP.GOVERNANCE.PII data from")
		b.click(".node[aria-label='SHOP.MARTS.REVENUE']")
		expect(t, "after a click in the graph", b.text("#chosen h3"), "SHOP.MARTS.REVENUE table")
		b.eval("new Promise((done) => { addEventListener('hashchange', done); history.back() })")
		expect(t, "after Back", b.text("#chosen h3"), "SHOP.PUBLIC.ORDERS table")
		b.do(chromedp.Reload())
		expect(t, "from the address alone", b.text("#chosen h3"), "SHOP.PUBLIC.ORDERS table")
		// chromedp would send the character apart from its key, which a keyboard does not.
		if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}); err != nil {
			t.Fatal(err)
		}
		b.press("unheard of")
		expect(t, "after the key that leads to the search", b.eval("document.activeElement.value")+": "+b.text("#found-count"), "unheard of: 0 objects")
	})

	t.Run("a click asks about a day", func(t *testing.T) {
		b := openTab(t, r)
		b.click("[data-view=LOGIN_HISTORY] .strip > svg")
		expectIn(t, b.text("#coverage .span"), "On 2025-08-2", "|archived, and still in Snowflake|", "|not in the archive")
	})

	t.Run("keyboard alone", func(t *testing.T) {
		b := openTab(t, r)
		b.tabTo("#day")
		b.press("03052025") // month first, in en-US
		expectIn(t, b.text("#coverage .span"), "On 2025-03-05|only in the archive|")

		b.tabTo("#check-deck input")
		expect(t, "first page", b.text("#check-deck [role=status]"), "1–12 of 15 rules")
		b.press("\t\t\r")
		expect(t, "next page", b.text("#check-deck .card .name"), "SHOP.PUBLIC.T10|SHOP.PUBLIC.T11|SHOP.PUBLIC.T12")
		b.do(chromedp.KeyEvent("\t\t", chromedp.KeyModifiers(kb.ModifierShift)))
		b.press("fail")
		expect(t, "filtered", b.text("#check-deck .card .name"), hostileTable)
		b.tabTo("#check-deck [aria-pressed=false]")
		b.press(" ")
		b.tabTo(".plot")
		b.press(kb.End)
		expect(t, "last point", b.text("#check-deck figcaption"), "2026-03-10 13:00: fail, value 1, expected 0")
		b.press(kb.ArrowLeft)
		expect(t, "the one before", b.text("#check-deck figcaption"), "2026-03-02 15:00: measuring stopped")

		b.tabTo("#checks > details > summary")
		b.press("\r")
		expect(t, "the table of rules shows", b.eval("document.querySelector('#rules').checkVisibility()"), "true")
		b.tabTo("#load-deck .plot")
		b.press(kb.Home)
		expect(t, "a load's first day", b.text("#load-deck figcaption"), "2026-03-02: 3 records, 2 quarantined, 2 values unmapped")

		b.tabTo("#find")
		b.press("orders" + kb.ArrowDown + "\r")
		expect(t, "the focus", b.eval("document.activeElement.matches('.node[aria-current]') && document.activeElement.ariaLabel"), "SHOP.PUBLIC.ORDERS, holds tagged data")
		b.tabTo(".node[aria-label='SHOP.MARTS.REVENUE']")
		b.press("\r")
		expect(t, "after Enter in the graph", b.text("#chosen h3"), "SHOP.MARTS.REVENUE table")
		b.tabTo("#jobs .scroll")
	})

	t.Run("it fits any width, with its plots drawn", func(t *testing.T) {
		b := openTab(t, r)
		for _, width := range []int64{360, 800, 1600} {
			b.do(chromedp.EmulateViewport(width, 900))
			expect(t, fmt.Sprint("overflow at ", width), b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"), "0")
			expect(t, "the failure's red and the range's blue", b.eval(`(() => {
				const canvas = document.querySelector(".card.attention canvas");
				const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
				copy.drawImage(canvas, 0, 0);
				const pixels = new Uint32Array(copy.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
				return [pixels.includes(0xff1f28c0), pixels.includes(0xfff4ebd9), canvas.clientWidth === canvas.closest(".plot").clientWidth];
			})()`), "true,true,true")
			b.keep(fmt.Sprint(width, ".png"), result(b, chromedp.FullScreenshot(100)))
		}
	})

	t.Run("print", func(t *testing.T) {
		b := openTab(t, r)
		pdf, text := b.print()
		// T12 is on no card of the first page, and Masked by is in a folded table.
		expectIn(t, text, "Needs attention", "Snowflake has forgotten", "SHOP.PUBLIC.T12", "Masked by", "REVENUE", "on schedule", "1 of ")
		expect(t, "controls on paper", strings.Contains(text, "Filter rules") || strings.Contains(text, "Previous"), false)
		expect(t, "plots on paper", bytes.Count(pdf, []byte("/Subtype /Image")) > 0, true)
		expect(t, "the one table that was unfolded before", b.text("details[open] summary"), "Tagged data in columns with neither the tag nor a mask")
	})

	t.Run("without scripts the tables remain", func(t *testing.T) {
		b := newTab(t, r)
		if _, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
			t.Fatal(err)
		}
		result(b, chromedp.Navigate(b.address))
		expectIn(t, result(b, chromedp.Evaluate[string]("document.body.innerText")), "need JavaScript", "LOGIN_HISTORY", "14 of 15 rules pass", "invalid JSON")
	})

	t.Run("an account with no data", func(t *testing.T) {
		b := openTab(t, newShop(t).report())
		expect(t, "tiles", b.text(".tile .state"), strings.Repeat("Incomplete|", 5)+"Not in use|Not in use")
		expect(t, "backticks", strings.Contains(b.eval("document.body.innerText"), "`"), false)
	})
}
