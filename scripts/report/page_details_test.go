//go:build outside

package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// inView reports whether an element lies wholly within the window.
func (b *tab) inView(selector string) bool {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`(({ left, right, top, bottom, width }) =>
		width > 0 && left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight
	)(document.querySelector(%q).getBoundingClientRect())`, selector)) == "true"
}

func TestOutsidePageLeadsToDetails(t *testing.T) {
	b := openTab(t, newLapsedAccount(t).report())

	expect(t, "a state runs into its link", b.eval(`[...document.querySelectorAll(".remarks a")].some((remark) =>
		remark.children[0].getBoundingClientRect().left + remark.children[0].scrollWidth >= remark.children[1].getBoundingClientRect().left)`),
		"false")

	b.click(".remarks a[href='#quarantine']")
	expect(t, "the quarantined files are in view", b.inView("#quarantine"), true)
	b.click(".remarks a[href^='#rule-']")
	expect(t, "the rule's row is in view", b.inView("#rules tr:target"), true)
	b.click("[data-view=LOGIN_HISTORY] .lost")
	expect(t, "the gap's row is in view", b.inView("#gaps tr:target"), true)

	b.eval(`(day.value = "2001-01-01", day.dispatchEvent(new Event("input")))`)
	expect(t, "a day outside", b.text("#coverage .span"), "On 2001-01-01|not in the archive|not in the archive")
	expect(t, "the count beside it", b.text("#coverage thead .figure"), "Rows in all")

	b.do(chromedp.EmulateViewport(390, 800))
	for _, row := range []string{"#gaps tbody tr", "#quarantine tbody tr"} {
		b.eval(fmt.Sprintf("document.querySelector(%q).scrollIntoView({ block: 'center' })", row))
		expect(t, row+" fits a phone", b.inView(row), true)
	}

	b.do(chromedp.EmulateViewport(1280, 900, chromedp.EmulateScale(2)), chromedp.Reload())
	expect(t, "the labels' size on a dense screen",
		b.eval(`document.querySelector("#check-deck canvas").getContext("2d").font.split(" ")[0]`), "22px")

	_, text := b.print()
	pages := strings.Split(strings.TrimSuffix(text, "\f"), "\f")
	expectIn(t, strings.Join(strings.Fields(text), " "), "SELECT * FROM")
	expectIn(t, pages[len(pages)-1], "Evidence", "Written by")
}

func TestOutsideSearchAndAddresses(t *testing.T) {
	a := newShop(t)
	a.flow("SHOP.PUBLIC.ORDERS", "ID", "SHOP.AD_HOC.GONE", "ID")
	a.flow("SHOP.AD_HOC.GONE", "OTHER", "SHOP.AD_HOC.BUSY", "OTHER")
	a.tag("ORDERS", "ID", "id")
	a.Exec(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.TABLES (TABLE_ID, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, CREATED, DELETED)
		VALUES (7, 'SHOP', 'AD_HOC', 'GONE', '2026-01-01', '2026-03-02 11:00')`)
	a.run()
	b := openTab(t, a.report())

	b.click("#find")
	b.press("pii")
	expect(t, "live objects first", b.text("#found a"), "SHOP.MARTS.REVENUE ◇|SHOP.PUBLIC.ORDERS ◆|SHOP.AD_HOC.GONE ⊘")

	visit := func(name string) {
		b.eval(fmt.Sprintf("new Promise((done) => { addEventListener('hashchange', done); location.hash = 'object=%s' })", name))
	}
	visit("shop.ad_hoc.busy")
	expect(t, "a name in lower case", b.text("#chosen h3"), "SHOP.AD_HOC.BUSY table")
	visit("nothing")
	expect(t, "the message is in view", b.inView("#not-found"), true)
	expectIn(t, b.text("#not-found"), "no object called nothing")
}
