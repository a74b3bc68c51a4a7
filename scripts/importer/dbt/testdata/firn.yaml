# Imported from dbt. docs/dbt.md says how to go on.
# Checks run every hour unless quality.schedule says otherwise, and need a quality.role that can read these tables.

checks:
  - table: ANALYTICS."marts"."Customers"
    owner: crm@example.com
    rules:
      - metric: DBT_G_EXPRESSION
        sql: SELECT COUNT(*) FROM (SELECT 1 FROM {table} WHERE (lower(email)) IS NOT NULL GROUP BY lower(email) HAVING COUNT(*) > 1)
        expect: VALUE = 0
  - table: ANALYTICS.MARTS.FCT_ORDERS
    owner: payments
    rules:
      - {metric: DUPLICATE_COUNT, column: ID, where: (day > '2020-01-01') AND (id IS NOT NULL), expect: VALUE = 0}
      - {metric: NULL_COUNT, column: '"Order Id"', expect: VALUE <= 100}
      - {metric: NULL_COUNT, column: '"Order Id"', expect: VALUE <= 0, severity: warn}
      - {metric: NULL_COUNT, column: COUPON, expect: NOT (VALUE between 5 and 9), severity: warn, owner: marketing}
      - {metric: ACCEPTED_VALUES, column: STATUS, accept: 'status IN (''new'', ''won''''t pay'', ''1.5'', ''True'')', expect: VALUE = 0}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: CUSTOMER_ID, references: {table: ANALYTICS.MARTS.CUSTOMERS_V1, column: ID}, expect: VALUE = 0}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: CUSTOMER_ID, references: {table: ANALYTICS."marts"."Customers", column: ID}, expect: VALUE = 0}
      - metric: DBT_I_SINGULAR
        sql: SELECT COUNT(*) FROM (select * from analytics.marts.fct_orders where total < 0)
        expect: VALUE = 0
        owner: finance
      - metric: DBT_J_OWN_UNIQUE
        sql: SELECT COALESCE(sum(n), 0) FROM (select id, n from ids LIMIT 10)
        expect: VALUE = 0
  - table: RAW.STRIPE."event"
    owner: billing
    rules:
      - metric: DBT_FRESHNESS
        sql: DATEDIFF(SECOND, MAX(to_timestamp(created))::TIMESTAMP_LTZ, CURRENT_TIMESTAMP())
        expect: VALUE <= 1800
  - table: RAW.STRIPE.CHARGE
    owner: billing
    rules:
      - {metric: FRESHNESS, column: _SYNCED, where: live, expect: VALUE <= 2d}
      - {metric: FRESHNESS, column: _SYNCED, where: live, expect: VALUE <= 12h, severity: warn}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: ORDER_ID, references: {table: ANALYTICS.MARTS.FCT_ORDERS, column: ID}, expect: VALUE = 0}
  - table: RAW.STRIPE.PAYOUT
    owner: billing
    rules:
      - {metric: FRESHNESS, expect: VALUE <= 90m, severity: warn}

## Not carried over:
##   freshness of stripe.refunds: firn has no counterpart of loaded_at_query: write a rule with sql
##   l_ephemeral: the model steps is ephemeral, so Snowflake has no table for it
##   m_jinja: its max_value holds Jinja, and the manifest has no compiled SQL for it: run `dbt compile`, and import again
##   n_unknown: firn has no counterpart of dbt_expectations.expect_column_to_exist, and the manifest has no compiled SQL for it: run `dbt compile`, and import again
##   o_argument: firn has no counterpart of its argument condition, and the manifest has no compiled SQL for it: run `dbt compile`, and import again
##   p_unclosed: its values has a ' that is never closed, and the manifest has no compiled SQL for it: run `dbt compile`, and import again
##   q_threshold: its expect "NOT (VALUE > (select 1))" is not an expectation such as VALUE < 5 AND VALUE >= 0: expected a number but found (
##   r_elementary: it needs Elementary's own tables: write a rule with anomaly: true, or SCHEMA_CHANGE_COUNT
##   s_two lines: the manifest does not say which table ref('gone') is, and the manifest has no compiled SQL for it: run `dbt compile`, and import again
##   rounding: a unit test runs on made-up rows, not on a table
## Carried over, with a difference:
##   freshness of stripe.payouts: without loaded_at_field, firn goes by the table's last DML, and dbt by LAST_ALTERED
##   j_own_unique: it runs the SQL that dbt compiled, in which any variable or date stays as it was then
