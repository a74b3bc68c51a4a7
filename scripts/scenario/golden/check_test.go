package golden_test

import (
	"testing"
	"time"

	"firn/shared/config"
)

func checkTables(t *testing.T) *transcript {
	r := newTranscript(t, `
checks:
  - table: SHOP.RAW.ORDERS
    timestamp: CREATED_AT
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
      - {metric: DUPLICATE_COUNT, column: ID, expect: VALUE = 0}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: CUSTOMER_ID, references: {table: CUSTOMERS, column: ID}, expect: VALUE = 0}
      - {metric: NULL_PERCENT, column: CUSTOMER_ID, where: TOTAL > 100, window: 1d, expect: VALUE < 20}
      - {metric: REVENUE, sql: SUM(TOTAL), anomaly: true}
      - {metric: FRESHNESS, column: CREATED_AT, anomaly: true}
      - {metric: ROW_COUNT, anomaly: true}
      - {metric: MIN, column: TOTAL, group_by: CUSTOMER_ID, expect: VALUE > 0}
  - table: SHOP.MARTS.*
    rules:
      - {metric: ROW_COUNT, expect: VALUE > 0}
  - table: SHOP.RAW.CUSTOMERS
    engine: native
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}`)
	r.Exec(`
		CREATE DATABASE SHOP; CREATE SCHEMA SHOP.RAW; CREATE SCHEMA SHOP.MARTS;
		CREATE TABLE SHOP.RAW.CUSTOMERS AS SELECT 1 AS ID;
		CREATE TABLE SHOP.RAW.ORDERS (ID NUMBER, CUSTOMER_ID NUMBER, TOTAL NUMBER(10,2), CREATED_AT TIMESTAMP_LTZ);
		CREATE TABLE SHOP.MARTS.REVENUE AS SELECT 120 AS AMOUNT`)
	for _, title := range []string{"The first run", "An hour later, when an order has come twice"} {
		r.Exec("INSERT INTO SHOP.RAW.ORDERS SELECT 1, 1, 120, CURRENT_TIMESTAMP()")
		r.step(title, func() { r.TickAfter(time.Hour, config.Checker) })
	}
	return r
}
