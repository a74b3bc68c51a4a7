package demo

import (
	"context"
	"fmt"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/lineage"
)

func (d *demo) lineage(ctx context.Context) error {
	d.heading("Lineage")
	asOf := d.present.AddDate(0, -18, 0).Format(time.DateOnly)
	then, err := ledger.ParsePeriod("", asOf)
	if err != nil {
		return err
	}
	d.say("Where had customers' e-mail addresses gone by %s? Snowflake knows nothing of the table in between:", asOf)
	const mentions = `SELECT '%s' AS HOLDER, COUNT(*) AS "WRITES TO SHOP.STAGING.CUSTOMER_EMAILS" FROM %s.ACCOUNT_USAGE.ACCESS_HISTORY
		WHERE OBJECTS_MODIFIED[0]:objectName::VARCHAR = 'SHOP.STAGING.CUSTOMER_EMAILS'`
	if err := d.show(ctx, fmt.Sprintf(mentions+" UNION ALL "+mentions+" ORDER BY 2", "Snowflake", "SNOWFLAKE", "firn", "FIRN")); err != nil {
		return err
	}
	email, orders := lineage.Ref{Object: "SHOP.RAW.CUSTOMERS", Column: "EMAIL"}, lineage.Ref{Object: "SHOP.RAW.ORDERS"}
	if err := d.impact(ctx, "firn follows the column through it, although it was dropped since:", email, then); err != nil {
		return err
	}
	if err := d.impact(ctx, "And what would a change to the orders' table touch today?", orders, ledger.Period{}); err != nil {
		return err
	}
	d.suggest(fmt.Sprintf("impact %s --as-of %s", email, asOf))
	d.suggest("lineage SHOP.MARKETING.AUDIENCE --format mermaid")
	return nil
}

func (d *demo) impact(ctx context.Context, introduction string, start lineage.Ref, period ledger.Period) error {
	answer, err := lineage.Reader{Session: d.session, Env: d.Env, Now: d.now()}.Ask(ctx, lineage.Question{Start: start, Period: period})
	if err != nil {
		return err
	}
	d.say("\n%s", introduction)
	for _, line := range answer.Lines() {
		d.say("  %s", line)
	}
	return nil
}
