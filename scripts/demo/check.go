package demo

import (
	"context"
	"strings"
	"time"

	"firn/shared/config"
)

const checkConfig = `
checks:
  - table: SHOP.RAW.ORDERS
    timestamp: CREATED_AT
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
      - {metric: DUPLICATE_COUNT, column: ID, expect: VALUE = 0}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: CUSTOMER_ID, references: {table: CUSTOMERS, column: ID}, expect: VALUE = 0}
      - {metric: FRESHNESS, column: CREATED_AT, anomaly: true}
      - {metric: ROW_COUNT, anomaly: true}
  - table: SHOP.MARTS.*
    rules:
      - {metric: ROW_COUNT, expect: VALUE > 0}
`

const (
	openShop = `
		CREATE DATABASE IF NOT EXISTS SHOP; CREATE SCHEMA IF NOT EXISTS SHOP.RAW; CREATE SCHEMA IF NOT EXISTS SHOP.MARTS;
		CREATE TABLE SHOP.RAW.CUSTOMERS AS
		SELECT SEQ4() AS ID, 'customer' || SEQ4() || '@example.com' AS EMAIL, IFF(SEQ4() % 3 = 0, 'DE', 'US') AS COUNTRY
		FROM TABLE(GENERATOR(ROWCOUNT => 500));
		CREATE TABLE SHOP.RAW.ORDERS (ID NUMBER, CUSTOMER_ID NUMBER, TOTAL NUMBER(10,2), CREATED_AT TIMESTAMP_LTZ)`

	// placeOrders makes those of the last three weeks: up to one in 20 seconds, most of them around noon.
	placeOrders = `
		CREATE TABLE DEMO.SIMULATION.ORDERS AS
		SELECT (SECOND / 20)::NUMBER AS ID, ABS(HASH(SECOND, 'customer')) % 500 AS CUSTOMER_ID,
			5 + ABS(HASH(SECOND, 'total')) % 20000 / 100 AS TOTAL, TO_TIMESTAMP_LTZ(SECOND) AS CREATED_AT
		FROM (
			SELECT (FLOOR(DATE_PART(EPOCH_SECOND, CURRENT_TIMESTAMP()) / 20) - SEQ4())::NUMBER * 20 AS SECOND
			FROM TABLE(GENERATOR(ROWCOUNT => 90720))
		)
		WHERE ABS(HASH(SECOND)) % 100000 > ABS(SECOND % 86400 - 43200) * 1.6;
		CREATE TABLE SHOP.MARTS.REVENUE AS SELECT CREATED_AT::DATE AS DAY, SUM(TOTAL) AS AMOUNT FROM DEMO.SIMULATION.ORDERS GROUP BY 1`

	// deliverOrders adds those that have been placed by now, and that the table lacks.
	deliverOrders = `
		INSERT INTO SHOP.RAW.ORDERS SELECT * FROM DEMO.SIMULATION.ORDERS
		WHERE CREATED_AT <= CURRENT_TIMESTAMP() AND ID > (SELECT COALESCE(MAX(ID), 0) FROM SHOP.RAW.ORDERS)`

	deliverTwice = `INSERT INTO SHOP.RAW.ORDERS SELECT * FROM SHOP.RAW.ORDERS ORDER BY ID DESC LIMIT 3`
)

func (d *demo) check(ctx context.Context) error {
	d.heading("Check data quality")
	d.setNow(d.present)
	if err := d.exec(ctx, openShop+";"+placeOrders); err != nil {
		return err
	}
	const hours, stalled = 20, 8
	var heard int
	for ago := hours; ago >= 0; ago-- {
		script := deliverOrders
		switch ago {
		case stalled:
			script = ""
		case 0:
			script += ";" + deliverTwice
			heard = len(d.Cloud.Published())
		}
		d.setNow(d.present.Add(-time.Duration(ago) * time.Hour))
		if err := d.exec(ctx, script); err != nil {
			return err
		}
		if err := d.Tick(ctx, config.Checker); err != nil {
			return err
		}
	}

	d.say("The checker has run hourly for %d hours, and learnt at once what is usual from the orders' timestamps.", hours)
	d.say("Deliveries stalled for an hour, %d hours ago, as the report will show. In the last hour some orders were delivered twice.", stalled)
	err := d.show(ctx, `
		SELECT TABLE_NAME AS "table", METRIC AS "metric", VALUE::NUMBER AS "value", STATUS AS "status",
			COALESCE(EXPECTATION, IFF(METRIC = 'ROW_COUNT', 'growth (' || OBSERVED::NUMBER || ') of ', 'an age of ')
				|| EXPECTED_LOW::NUMBER || ' to ' || EXPECTED_HIGH::NUMBER) AS "expected"
		FROM QUALITY.LATEST ORDER BY 1, 2`)
	for _, message := range d.Cloud.Published()[heard:] {
		d.say("The alert:\n%s", strings.TrimSpace(message.Body))
	}
	d.suggest("check")
	d.suggest("check --suggest SHOP.RAW.CUSTOMERS")
	return err
}
