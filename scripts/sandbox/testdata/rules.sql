-- The rules of Snowflake that the sandbox keeps, as statements and their results.
--
-- "-- # rule (page)" starts a rule, and names its page under docs.snowflake.com/en/.
-- "-- => a | b / c | d" gives the rows of the statement before it; "-- => error 904" its failure.
-- Each rule runs in an empty schema of its own, here and on a real account.

-- # unquoted names fold to upper case, and quoted ones keep theirs (sql-reference/identifiers-syntax)
CREATE TABLE t (id INT, "id" INT, "a^""b" INT);
INSERT INTO t VALUES (1, 2, 3);
SELECT Id, "ID", "id", "a^""b" FROM T;
-- => 1 | 1 | 2 | 3
SELECT "Id" FROM t;
-- => error 904
SELECT * FROM "t";
-- => error 2003

-- # reserved words need quotes, and a few fail even with them (sql-reference/reserved-keywords)
CREATE TABLE t (rows INT);
-- => error 1003
CREATE TABLE t ("CURRENT_DATE" INT);
-- => error
CREATE TABLE t ("ROWS" INT, "ORDER" INT, at INT, limit INT, end INT, user INT, timestamp INT);
INSERT INTO t VALUES (1, 2, 3, 4, 5, 6, 7);
SELECT "ROWS", "ORDER", at, t.limit, t.end, user, timestamp FROM t LIMIT 1;
-- => 1 | 2 | 3 | 4 | 5 | 6 | 7

-- # a backslash is an escape, and is dropped before a letter that has none (sql-reference/data-types-text)
SELECT LENGTH('a\tb'), 'C:\\', '\d', 'it\'s', 'it''s', '\u00e9\x41\101', $$a\b$$, LENGTH('a\0b');
-- => 3 | C:\ | d | it's | it's | éAA | a\b | 3

-- # a value is rounded into a NUMBER's scale, and refused past its precision (sql-reference/data-types-numeric)
CREATE TABLE t (n NUMBER(38,0), m NUMBER(3,1));
INSERT INTO t VALUES (10.49, 1.25), (10.5, -1.25), (99999999999999999999999999999999999999, 0);
SELECT n, m FROM t ORDER BY n;
-- => 10 | 1.3 / 11 | -1.3 / 99999999999999999999999999999999999999 | 0.0
INSERT INTO t (m) VALUES (100);
-- => error
SELECT 86400 * 365 * 1000, 'U' || 7 % 4, 2 * 3 || 'x' || 1.0::FLOAT;
-- => 31536000000 | U3 | 6x1
SELECT 1 / (n - n) FROM t;
-- => error 100051

-- # text that is too long is refused, not cut (sql-reference/data-types-text)
CREATE TABLE t (s VARCHAR(3));
INSERT INTO t VALUES ('äöü');
INSERT INTO t SELECT s || 'x' FROM t;
-- => error 100078

-- # keys are not enforced, and NOT NULL is (sql-reference/constraints-overview)
CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL DEFAULT 7, UNIQUE (n));
INSERT INTO t (id) VALUES (1), (1);
SELECT COUNT(*), SUM(n) FROM t;
-- => 2 | 14
INSERT INTO t VALUES (2, NULL);
-- => error 100072

-- # DDL commits the open transaction, even for a temporary table (sql-reference/transactions)
CREATE TABLE t (n INT);
BEGIN;
INSERT INTO t VALUES (1);
CREATE TEMPORARY TABLE scratch (n INT);
ROLLBACK;
BEGIN;
INSERT INTO t VALUES (2);
ROLLBACK;
SELECT n FROM t;
-- => 1

-- # with TRANSACTION_ABORT_ON_ERROR a failed statement undoes its transaction (sql-reference/parameters)
CREATE TABLE t (n INT);
BEGIN;
INSERT INTO t VALUES (1);
INSERT INTO t VALUES ('x');
-- => error 100038
ROLLBACK;
SELECT COUNT(*) FROM t;
-- => 0

-- # MERGE inserts the source's duplicates, and fails where two rows would update one (sql-reference/sql/merge)
CREATE TABLE t (k INT, v INT);
MERGE INTO t USING (SELECT * FROM VALUES (1, 1), (1, 2), (2, 3), (3, 4) AS s (k, v)) s ON t.k = s.k
  WHEN NOT MATCHED THEN INSERT (k, v) VALUES (s.k, s.v);
-- => 4
MERGE INTO t USING (SELECT * FROM VALUES (2, 5), (2, 6) AS s (k, v)) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET t.v = s.v;
-- => error 100090
MERGE INTO t USING (SELECT * FROM VALUES (1, 7), (2, 0), (9, 9) AS s (k, v)) s ON t.k = s.k
  WHEN MATCHED AND s.v = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT VALUES (s.k, s.v);
-- => 1 | 2 | 1
MERGE INTO t USING (SELECT 1 AS k) s ON t.k = s.k WHEN NOT MATCHED BY SOURCE THEN DELETE;
-- => error 1003

-- # NULL equals nothing but under EQUAL_NULL, and sorts last (sql-reference/functions/equal_null)
SELECT NULL = NULL, EQUAL_NULL(NULL, NULL), 1 IS DISTINCT FROM NULL;
-- => NULL | true | true
SELECT column1 FROM VALUES (1), (NULL), (2) ORDER BY 1 DESC;
-- => NULL / 2 / 1

-- # one NULL argument makes these NULL (sql-reference/functions/concat_ws)
SELECT CONCAT_WS(',', 'a', NULL), CONCAT('a', NULL), GREATEST(1, NULL), CONCAT_WS(',', 'a', 1), HASH(NULL) IS NULL;
-- => NULL | NULL | NULL | a,1 | false

-- # a recursive CTE takes UNION ALL only (user-guide/queries-cte)
WITH r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT SUM(n) FROM r;
-- => 6
WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 3) SELECT SUM(n) FROM r;
-- => error

-- # DuckDB's own functions and forms are refused (sql-reference/functions-all)
SELECT strftime(CURRENT_DATE, '%Y');
-- => error 2140
SELECT * FROM range(3);
-- => error
SELECT COUNT(*) FILTER (WHERE TRUE);
-- => error
SELECT 7 // 2 AS n;
-- => 7

-- # VALUES takes no semi-structured value, and a VARIANT column no text (sql-reference/constructs/values)
CREATE TABLE t (v VARIANT);
INSERT INTO t VALUES (PARSE_JSON('1'));
-- => error 2014
INSERT INTO t SELECT '{}';
-- => error 2023
INSERT INTO t SELECT PARSE_JSON(column1) FROM VALUES ('1'), (NULL);
-- => 2

-- # PARSE_JSON keeps decimals exact, ignores the order of keys and refuses a repeated one (sql-reference/functions/parse_json)
SELECT PARSE_JSON('{"b":1, "a":2}') = PARSE_JSON('{"a":2,"b":1}'), PARSE_JSON(' '), TYPEOF(PARSE_JSON('null')), TRY_PARSE_JSON('{');
-- => true | NULL | NULL_VALUE | NULL
SELECT PARSE_JSON('{"n":0.1234567890123456789012}'):n::VARCHAR, TYPEOF(PARSE_JSON('1e2')), TYPEOF(PARSE_JSON('1.5')), TYPEOF(TO_VARIANT('1'));
-- => 0.1234567890123456789012 | DOUBLE | DECIMAL | VARCHAR
SELECT PARSE_JSON('{"a":1,"a":2}');
-- => error 100069

-- # a path is case-sensitive, and a cast unwraps its value (user-guide/querying-semistructured)
CREATE TABLE t AS SELECT PARSE_JSON('{"a":{"B":[{"c":"x"},7]},"a b":null,"t":"2024-03-01T10:00:00+01:00"}') AS v;
SELECT v:a.B[0].c::VARCHAR, v:a.b, t.v:a.B[1]::INT + 1, v:"a b"::VARCHAR, v['a']['B'][1]::INT, v:t::TIMESTAMP_TZ, AS_VARCHAR(v:a.B[1]) FROM t;
-- => x | NULL | 8 | NULL | 7 | 2024-03-01T09:00:00Z | NULL
SELECT COUNT(*) FROM t WHERE v:a.B[0].c = 'x' AND v:a.B[1] > 6 AND v:a.B[0].c IN ('x', 'y');
-- => 1

-- # OBJECT_CONSTRUCT leaves out a NULL (sql-reference/functions/object_construct)
SELECT TO_JSON(OBJECT_CONSTRUCT('b', 0.5, 'a', NULL, 'c', ARRAY_CONSTRUCT('x', TRUE))), TO_JSON(OBJECT_CONSTRUCT_KEEP_NULL('a', NULL)), TO_JSON({'k': [1]});
-- => {"b":0.5,"c":["x",true]} | {"a":null} | {"k":[1]}
SELECT TO_JSON(OBJECT_DELETE(OBJECT_INSERT(OBJECT_CONSTRUCT('a', 1), 'b', 2), 'a')), ARRAY_SIZE(OBJECT_KEYS(OBJECT_CONSTRUCT())), ARRAY_CONTAINS('x'::VARIANT, ['x']), ARRAY_SIZE([]);
-- => {"b":2} | 0 | true | 0

-- # Arrays overlap if they have an element in common (sql-reference/functions/arrays_overlap)
SELECT ARRAYS_OVERLAP(SPLIT('a"b', '"'), ARRAY_CONSTRUCT('b', 'c')), ARRAYS_OVERLAP(['1'], [1]), ARRAYS_OVERLAP([], ['a']);
-- => true | false | false

-- # FLATTEN drops an empty input unless OUTER (sql-reference/functions/flatten)
CREATE TABLE t AS SELECT column1 AS id, PARSE_JSON(column2) AS v FROM VALUES (1, '[{"c":["x","y"]},{"c":[]}]'), (2, '[]'), (3, '5');
SELECT id, o.index, c.value::VARCHAR FROM t, LATERAL FLATTEN(INPUT => v) o, LATERAL FLATTEN(INPUT => o.value, PATH => 'c', OUTER => TRUE) c ORDER BY 1, 2, 3;
-- => 1 | 0 | x / 1 | 0 | y / 1 | 1 | NULL
SELECT key, index, value::INT FROM TABLE(FLATTEN(PARSE_JSON('{"a":1}')));
-- => a | NULL | 1

-- # aggregates of nothing (sql-reference/functions/count_if)
SELECT COUNT_IF(column1 > 5), LISTAGG(IFF(FALSE, 'x', NULL)), TO_JSON(ARRAY_AGG(NULLIF(column1, 1)) WITHIN GROUP (ORDER BY column1 DESC)) FROM VALUES (1), (2), (3);
-- => NULL |  | [3,2]

-- # timestamps (sql-reference/date-time-input-output)
SELECT '2024-03-01T10:00:00+01:00'::TIMESTAMP_LTZ, '2024-03-01T10:00:00+01:00'::TIMESTAMP_NTZ, TO_TIMESTAMP(1709287200), TRY_TO_TIMESTAMP('2024-02-30'), '0001-01-01 00:00:00.5'::TIMESTAMP_NTZ;
-- => 2024-03-01T09:00:00Z | 2024-03-01T10:00:00Z | 2024-03-01T10:00:00Z | NULL | 0001-01-01T00:00:00.5Z
SELECT DATEADD(MILLISECOND, 3000000000, column1::TIMESTAMP), DATEADD(QUARTER, -1, DATEADD(WEEK, 1, DATEADD(YEAR, 1, column1::TIMESTAMP))) FROM VALUES ('2024-01-01');
-- => 2024-02-04T17:20:00Z | 2024-10-08T00:00:00Z
SELECT '2024-03-01T10:00:60'::TIMESTAMP;
-- => error 100035
SELECT DATEADD(month, 1, '2024-01-31'::DATE)::VARCHAR, DATEDIFF(day, '2024-01-01 23:59:00', '2024-01-02 00:01:00'), DATE_PART(EPOCH_SECOND, '2024-03-01'::DATE), TO_CHAR(DATE_TRUNC('MONTH', '2024-03-09'::DATE), 'YYYY-MM-DD');
-- => 2024-02-29 | 1 | 1709251200 | 2024-03-01

-- # DATEDIFF counts the boundaries between two times (sql-reference/functions/datediff)
SELECT DATEDIFF(hour, '2024-01-01 10:59:59', '2024-01-01 11:00:00'), DATEDIFF(hour, '2024-01-01 10:00:00', '2024-01-01 10:59:59'), DATEDIFF(hour, '1970-01-01 00:30:00', '1969-12-31 23:30:00'), DATEDIFF(hour, '2024-01-01'::DATE, NULL::TIMESTAMP);
-- => 1 | 0 | -1 | NULL

-- # BITSHIFTRIGHT drops the low bits of an integer (sql-reference/functions/bitshiftright)
SELECT BITSHIFTRIGHT(65504, 1), BITSHIFTRIGHT(NULL::INT, 1), BITSHIFTRIGHT(DATE_PART(EPOCH_MICROSECOND, column1::TIMESTAMP_LTZ), 32)
FROM VALUES ('1970-01-01T01:11:34.967295+00:00'), ('1970-01-01T01:11:34.967296+00:00') ORDER BY 3;
-- => 32752 | NULL | 0 / 32752 | NULL | 1

-- # GENERATOR makes rows, and QUALIFY filters on a window (sql-reference/functions/generator)
SELECT n FROM (SELECT ROW_NUMBER() OVER (ORDER BY SEQ4()) n FROM TABLE(GENERATOR(ROWCOUNT => 5))) QUALIFY RANK() OVER (PARTITION BY n % 2 ORDER BY n DESC) = 1 ORDER BY n;
-- => 4 / 5

-- # a column can only be widened (sql-reference/sql/alter-table-column)
CREATE TABLE t (s VARCHAR(3), n NUMBER(5,2));
ALTER TABLE t ALTER COLUMN s SET DATA TYPE VARCHAR(10);
ALTER TABLE t ALTER COLUMN n SET DATA TYPE NUMBER(9,2);
ALTER TABLE t ALTER COLUMN n SET DATA TYPE NUMBER(9,3);
-- => error
ALTER TABLE t ALTER COLUMN n SET DATA TYPE VARCHAR;
-- => error
ALTER TABLE t ADD COLUMN IF NOT EXISTS s FLOAT, IF NOT EXISTS b BOOLEAN;
ALTER TABLE t ADD COLUMN b BOOLEAN;
-- => error 1430
INSERT INTO t VALUES ('0123456789', 1234567.891, 'yes');
SELECT * FROM t;
-- => 0123456789 | 1234567.89 | true

-- # a view reads its tables by name, and a temporary table hides a permanent one (user-guide/tables-temp-transient)
CREATE TABLE t AS SELECT 1 AS n;
CREATE VIEW v (m) AS SELECT n + 1 FROM t;
CREATE OR REPLACE TABLE t AS SELECT n * 10 AS n FROM t;
SELECT m FROM v;
-- => 11
CREATE TEMPORARY TABLE t (n INT);
SELECT COUNT(*) FROM t;
-- => 0
DROP TABLE t;
ALTER TABLE t RENAME TO u;
SELECT m FROM v;
-- => error

-- # UPDATE and DELETE can join (sql-reference/sql/update)
CREATE TABLE t AS SELECT column1 AS k, 'a' AS v FROM VALUES (1), (2), (3);
UPDATE t SET v = s.v FROM (SELECT 2 AS k, 'b' AS v) s WHERE t.k = s.k;
-- => 1 | 0
DELETE FROM t USING (SELECT 3 AS k) s WHERE t.k = s.k;
SELECT LISTAGG(v, '') WITHIN GROUP (ORDER BY k) FROM t WHERE v RLIKE '[ab]' AND v NOT ILIKE 'C%';
-- => ab

-- # INSERT OVERWRITE reads the table before it empties it (sql-reference/sql/insert)
CREATE TABLE t AS SELECT column1 AS n FROM VALUES (1), (2);
INSERT OVERWRITE INTO t SELECT SUM(n) FROM t;
SELECT n FROM t;
-- => 3

-- # DECODE matches NULL, and COUNT of several columns skips a row with any (sql-reference/functions/count)
SELECT COUNT(DISTINCT column1, column2), MAX(DECODE(column2, NULL, 'none', 'a', 'A')), PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY column1)::FLOAT, POSITION('a' IN 'ba')
FROM VALUES (1, 'a'), (1, 'a'), (2, 'a'), (3, NULL);
-- => 2 | none | 1.5 | 2

-- # days can be added to a date (sql-reference/data-types-datetime)
CREATE TABLE t AS SELECT '2024-02-28'::DATE AS d, 2::NUMBER(38,0) AS n;
SELECT (d + 2)::VARCHAR, LAST_DAY(d)::VARCHAR, d + 1 - d, TIMESTAMP_FROM_PARTS(2024, 1, n, 3, 4, 5), NORMAL(0, 1, RANDOM()) < 99 FROM t;
-- => 2024-03-01 | 2024-02-29 | 1 | 2024-01-02T03:04:05Z | true

-- # INFORMATION_SCHEMA calls VARCHAR TEXT (sql-reference/info-schema/columns)
CREATE TABLE t (s STRING NOT NULL, n DECIMAL(5,2));
SELECT column_name, data_type, is_nullable, numeric_scale, table_type FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
WHERE table_schema = CURRENT_SCHEMA() ORDER BY ordinal_position;
-- => S | TEXT | NO | NULL | BASE TABLE / N | NUMBER | YES | 2 | BASE TABLE
