#!/usr/bin/env bash
# Has a released firn look after an account, and keeps what it stored and what it answered, for upgrade.txtar.
# usage: record.sh [COMMAND]    (without COMMAND it builds the release, which needs the full Git history)
set -euo pipefail
release=2878557
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

released=${1:-$work/firn}
if [ $# = 0 ]; then
  mkdir "$work/source"
  git -C "$(git -C "$here" rev-parse --show-toplevel)" archive $release | tar -x -C "$work/source"
  go build -C "$work/source" -o "$released" ./scripts/firn
fi
mkdir "$work/account"
cd "$work/account"

# run STATUS ARGUMENT... runs the released command, which must exit with STATUS.
run() {
  local want=$1 got=0
  shift
  "$released" "$@" || got=$?
  [ "$got" = "$want" ] || { echo "firn $* exited $got, not $want" >&2; exit 1; }
}

cat > firn.yaml <<'YAML'
archive:
  schedule: 0 1 * * * UTC
  views: [LOGIN_HISTORY, ACCESS_HISTORY, WAREHOUSE_METERING_HISTORY, GRANTS_TO_USERS, GRANTS_TO_ROLES, OBJECT_DEPENDENCIES]
watch:
  - {name: emails, reads: SHOP.RAW.CUSTOMERS.EMAIL, allow: DBT}
checks:
  - table: SHOP.RAW.ORDERS
    schedule: 0 * * * * UTC
    timestamp: CREATED_AT
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
      - {metric: ROW_COUNT, anomaly: true}
      - {metric: REVENUE, sql: SUM(TOTAL), anomaly: true}
loads:
  - {name: web, key: id}
  - {name: clicks, mode: direct, format: json}
  - {name: live, mode: stream}
YAML

# day.sql adds a day's activity to ACCOUNT_USAGE, and takes away what Snowflake would have forgotten.
cat > day.sql <<'SQL'
USE SCHEMA SNOWFLAKE.ACCOUNT_USAGE;
INSERT INTO LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, IS_SUCCESS)
SELECT DATE_PART(EPOCH_SECOND, CURRENT_TIMESTAMP()), DATEADD(HOUR, -5, CURRENT_TIMESTAMP()), 'ANALYST', '192.0.2.1', 'NO';

INSERT INTO WAREHOUSE_METERING_HISTORY (START_TIME, END_TIME, WAREHOUSE_ID, WAREHOUSE_NAME, CREDITS_USED)
SELECT DATEADD(HOUR, -5, CURRENT_TIMESTAMP()), DATEADD(HOUR, -4, CURRENT_TIMESTAMP()), 1, 'SHOP_WH', 0.5;

INSERT INTO ACCESS_HISTORY (QUERY_ID, QUERY_START_TIME, USER_NAME, DIRECT_OBJECTS_ACCESSED, BASE_OBJECTS_ACCESSED, OBJECTS_MODIFIED)
SELECT CURRENT_DATE()::VARCHAR, DATEADD(HOUR, -5, CURRENT_TIMESTAMP()), 'ANALYST', [SOURCE], [SOURCE], [TARGET]
FROM (SELECT
  PARSE_JSON('{"objectDomain": "Table", "objectId": 1, "objectName": "SHOP.RAW.CUSTOMERS", "columns": [{"columnName": "EMAIL"}]}') AS SOURCE,
  PARSE_JSON('{"objectDomain": "Table", "objectId": 2, "objectName": "SHOP.MARTS.AUDIENCE", "columns": [{"columnName": "ADDRESS",
    "directSources": [{"objectDomain": "Table", "objectId": 1, "objectName": "SHOP.RAW.CUSTOMERS", "columnName": "EMAIL"}]}]}') AS TARGET);

DELETE FROM LOGIN_HISTORY WHERE EVENT_TIMESTAMP < DATEADD(DAY, -365, CURRENT_TIMESTAMP());
DELETE FROM WAREHOUSE_METERING_HISTORY WHERE START_TIME < DATEADD(DAY, -365, CURRENT_TIMESTAMP());
DELETE FROM ACCESS_HISTORY WHERE QUERY_START_TIME < DATEADD(DAY, -365, CURRENT_TIMESTAMP());
SQL

# The archive: three nights, with over a year between the first two, which leaves a gap.
export FIRN_NOW=2025-01-10T01:00:00Z
run 0 sql "USE SCHEMA SNOWFLAKE.ACCOUNT_USAGE;
  INSERT INTO GRANTS_TO_USERS (ROLE, GRANTED_TO, GRANTEE_NAME, CREATED_ON)
  VALUES ('REPORTING', 'USER', 'ANALYST', '2025-01-01'), ('REPORTING', 'USER', 'CONTRACTOR', '2025-01-02');
  INSERT INTO GRANTS_TO_ROLES (PRIVILEGE, GRANTED_ON, NAME, TABLE_CATALOG, TABLE_SCHEMA, GRANTED_TO, GRANTEE_NAME, CREATED_ON)
  VALUES ('SELECT', 'TABLE', 'CUSTOMERS', 'SHOP', 'RAW', 'ROLE', 'REPORTING', '2025-01-01');
  INSERT INTO OBJECT_DEPENDENCIES SELECT 'SHOP', 'RAW', 'CUSTOMERS', 1, 'TABLE', 'SHOP', 'MARTS', 'CONTACTS', 3, 'VIEW', 'BY_NAME'"
run 0 sql -f day.sql
run 0 archive
FIRN_NOW=2026-03-01T01:00:00Z
run 0 sql -f day.sql
run 0 sql "UPDATE SNOWFLAKE.ACCOUNT_USAGE.GRANTS_TO_USERS SET DELETED_ON = '2025-06-01' WHERE GRANTEE_NAME = 'CONTRACTOR'"
run 0 archive
FIRN_NOW=2026-03-02T01:00:00Z
run 0 sql -f day.sql
run 0 archive

# Checks: a table that has had an order every hour for a week, and one order with no id.
FIRN_NOW=2026-03-02T09:00:00Z
run 0 sql "CREATE DATABASE SHOP; CREATE SCHEMA SHOP.RAW;
  CREATE TABLE SHOP.RAW.ORDERS AS
  SELECT NULLIF(SEQ4(), 5) AS ID, 10 AS TOTAL, DATEADD(MINUTE, -60 * SEQ4() - 30, CURRENT_TIMESTAMP()) AS CREATED_AT
  FROM TABLE(GENERATOR(ROWCOUNT => 168))"
for hour in 10 11 12; do
  FIRN_NOW=2026-03-02T$hour:00:00Z
  run 0 sql "INSERT INTO SHOP.RAW.ORDERS SELECT 1000 + $hour, 10, DATEADD(MINUTE, -30, CURRENT_TIMESTAMP())"
  run 1 check
done

# Loads: in each mode a file that loads, a bad one, and one that an outage leaves pending.
printf '{"id": 1, "user": {"plan": "free"}}\n{"id": 2, "user": {"plan": "team"}}\n' > loaded.json
printf '{"id": 3\n' > bad.json
printf '{"id": 4, "coupon": "SPRING"}\n' > pending.json
deliver() {
  run "$1" load web "$2"
  run "$1" load clicks "$2"
  run "$1" send live "$2"
}
deliver 0 loaded.json
deliver 1 bad.json
run 0 sql "ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = FALSE; ALTER WAREHOUSE FIRN_WH SUSPEND"
deliver 2 pending.json
run 0 sql "ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = TRUE"
run 0 pause loader --reason upgrade

# record FILE adds the answer to each command on standard input, under the command's own words.
record() {
  local words
  while read -r -a words; do
    [ "${words[0]}" != SELECT ] || words=(sql "${words[*]}")
    echo "-- ${words[*]} --"
    { "$released" "${words[@]}" --json || [ $? = 1 ]; } | jq -c .
  done > "$1"
}
record "$here/answers" <<'COMMANDS'
status
quarantine
impact SHOP.RAW.CUSTOMERS.EMAIL
impact SHOP.RAW.CUSTOMERS --as-of 2025-01-31
lineage SHOP.MARTS.AUDIENCE
audit reads SHOP.RAW.CUSTOMERS.EMAIL
audit writes SHOP.MARTS.AUDIENCE
audit logins
audit grants SHOP.RAW.CUSTOMERS --as-of 2025-01-31
SELECT * FROM QUALITY.LATEST ORDER BY RULE_ID
COMMANDS
for table in ACCOUNT_USAGE.{LOGIN_HISTORY,ACCESS_HISTORY,WAREHOUSE_METERING_HISTORY,GRANTS_TO_USERS,GRANTS_TO_ROLES,OBJECT_DEPENDENCIES} \
  ARCHIVE.{BATCHES,GAPS} LINEAGE.{EDGE_DAYS,READS,PROGRESS} QUALITY.{RESULTS,SERIES} LOADS.{FILES,QUARANTINE} PUBLIC.{WEB,CLICKS,LIVE}; do
  echo "SELECT * FROM $table"
done | record rows.txt

tar -czf "$here/account.tar.gz" --owner=0 --group=0 --numeric-owner .
