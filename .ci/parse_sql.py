"""Parse, as Snowflake SQL, every statement that firn sent to the sandbox in the tests.

The sandbox is firn's own reading of Snowflake's grammar; sqlglot is someone else's.
usage: parse_sql.py FILE    (the file that FIRN_TRACE named)
"""

import json
import logging
import re
import sys
from collections import Counter
from pathlib import Path

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

# Forms that sqlglot does not read, each with its page under docs.snowflake.com/en/.
UNPARSED: dict[str, str] = {
    r"ALTER (TABLE|ICEBERG TABLE|VIEW) \S+ (ADD|DROP|MODIFY) DATA METRIC FUNCTION ": "sql-reference/sql/alter-table",
    # The page lacks this clause: docs/assumptions.md lists it.
    r"ALTER ICEBERG TABLE \S+ (SET|UNSET) DATA_METRIC_SCHEDULE": "sql-reference/sql/alter-iceberg-table",
    r"ALTER RESOURCE MONITOR \S+ SET ": "sql-reference/sql/alter-resource-monitor",
    r"ALTER STORAGE INTEGRATION \S+ SET ": "sql-reference/sql/alter-storage-integration",
    r"ALTER USER \S+ SET ": "sql-reference/sql/alter-user",
    r"ALTER WAREHOUSE \S+ SET ": "sql-reference/sql/alter-warehouse",
    r"CREATE DATA METRIC FUNCTION ": "sql-reference/sql/create-data-metric-function",
    r"CREATE RESOURCE MONITOR ": "sql-reference/sql/create-resource-monitor",
    r"CREATE ROLE ": "sql-reference/sql/create-role",
    r"CREATE USER ": "sql-reference/sql/create-user",
    r"DESCRIBE INTEGRATION ": "sql-reference/sql/desc-integration",
    r"DROP FUNCTION IF EXISTS \S+\(TABLE\(": "sql-reference/sql/drop-function-dmf",
    r"DROP INTEGRATION ": "sql-reference/sql/drop-integration",
    r"DROP RESOURCE MONITOR ": "sql-reference/sql/drop-resource-monitor",
    r"DROP USER ": "sql-reference/sql/drop-user",
    r"GRANT APPLICATION ROLE ": "sql-reference/sql/grant-application-role",
    r"GRANT DATABASE ROLE ": "sql-reference/sql/grant-database-role",
    r"GRANT MONITOR ON RESOURCE MONITOR ": "sql-reference/sql/grant-privilege",
    r"GRANT ROLE ": "sql-reference/sql/grant-role",
    r"GRANT (SELECT ON (ALL|FUTURE)|USAGE ON INTEGRATION) ": "sql-reference/sql/grant-privilege",
    r"REVOKE DATABASE ROLE ": "sql-reference/sql/revoke-database-role",
    r"REVOKE ROLE ": "sql-reference/sql/revoke-role",
    r"REVOKE (SELECT|USAGE) ON (ALL|FUTURE) ": "sql-reference/sql/revoke-privilege",
    r"SHOW GRANTS TO ROLE ": "sql-reference/sql/show-grants",
    r"SHOW PARAMETERS LIKE ": "sql-reference/sql/show-parameters",
    r"SHOW RESOURCE MONITORS LIKE ": "sql-reference/sql/show-resource-monitors",
    r"SHOW SEMANTIC VIEWS IN SCHEMA ": "sql-reference/sql/show-semantic-views",
}

KNOWN_BAD = [
    "SELECT a FROM t WHERE (b = 1",
    "MERGE INTO t USING s ON t.k = s.k WHEN MATCHED THEN UPDATE SET a = 1 + ",
    "SELECT 'C:\\' AS path",
    "CREATE TABLE t (a INT) WITH NONSENSE",
]

PARSED, REFUSED = "parsed", "refused"


def judge(statement: str) -> str:
    """Return PARSED, REFUSED, or the form in UNPARSED that excuses the statement."""
    # sqlglot reads ?:: as an operator of another dialect.
    spaced = statement.replace("?::", "? ::")
    try:
        if not isinstance(sqlglot.parse_one(spaced, dialect="snowflake"), exp.Command):
            return PARSED
    except SqlglotError:
        pass
    one_line = " ".join(statement.split())
    return next((form for form in UNPARSED if re.match(form, one_line)), REFUSED)


def own_statements(trace: Path) -> set[str]:
    """Return the statements that firn wrote, and not a person or a test."""
    with trace.open(encoding="utf-8") as lines:
        return {line["sql"] for line in map(json.loads, lines) if line["tag"].startswith("firn:")}


def main(trace: Path) -> int:
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    for statement in KNOWN_BAD:
        if judge(statement) != REFUSED:
            print(f"the check cannot fail: it accepted {statement}")
            return 1

    statements = own_statements(trace)
    verdicts = {statement: judge(statement) for statement in sorted(statements)}
    counts = Counter(verdicts.values())
    for statement, verdict in verdicts.items():
        if verdict == REFUSED:
            print(f"REFUSED: {statement[:600]}\n")
    for form, page in UNPARSED.items():
        print(f"{counts[form]:6} unparsed  {form}  docs.snowflake.com/en/{page}")
    print(f"sqlglot parsed {counts[PARSED]} of {len(statements)} distinct statements, and refused {counts[REFUSED]}")
    return 1 if counts[REFUSED] or not counts[PARSED] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
