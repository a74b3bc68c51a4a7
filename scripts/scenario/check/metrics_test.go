package check_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/quality"
	"firn/shared/sqltext"
)

// sample is a row of a random table. A nil is NULL.
type sample struct {
	key    *int
	text   *string
	amount *float64
	at     *time.Time
	kept   bool
}

func randomSamples(r *rand.Rand, n int, nulls float64, now time.Time) []sample {
	rows := make([]sample, n)
	for i := range rows {
		rows[i] = sample{
			key:    maybe(r, nulls, r.IntN(n)),
			text:   maybe(r, nulls, []string{"", "  ", "a", "A", " a", "it's", `b\`}[r.IntN(7)]),
			amount: maybe(r, nulls, float64(r.IntN(2000)-500)/100),
			at:     maybe(r, nulls, now.Add(time.Duration(r.IntN(9)-7)*30*time.Minute)),
			kept:   r.IntN(3) > 0,
		}
	}
	return rows
}

func maybe[T any](r *rand.Rand, nulls float64, value T) *T {
	if r.Float64() < nulls {
		return nil
	}
	return &value
}

func literalOrNull[T string | int | float64 | time.Time](value *T) string {
	if value == nil {
		return "NULL"
	}
	return sqltext.Literal(*value)
}

func createSamples(name string, rows []sample) string {
	script := fmt.Sprintf(`CREATE TABLE %s ("key" NUMBER, "Some text" VARCHAR, AMOUNT NUMBER(10,2), "at" TIMESTAMP_LTZ, KEPT BOOLEAN);`, name)
	if len(rows) == 0 {
		return script
	}
	return script + "INSERT INTO " + name + " VALUES " + sqltext.List(rows, func(s sample) string {
		return fmt.Sprintf("(%s, %s, %s, %s, %t)", literalOrNull(s.key), literalOrNull(s.text), literalOrNull(s.amount), literalOrNull(s.at), s.kept)
	}) + ";"
}

// modelMetrics works out each rule's value from Snowflake's definitions, without SQL. NaN stands for NULL.
func modelMetrics(rows, other []sample, now time.Time) map[string]float64 {
	count := func(match func(sample) bool) (n float64) {
		for _, s := range rows {
			if match(s) {
				n++
			}
		}
		return n
	}
	newest := func(rows []sample) float64 {
		latest := math.NaN()
		for _, s := range rows {
			if s.at != nil && !(float64(s.at.Unix()) <= latest) {
				latest = float64(s.at.Unix())
			}
		}
		return latest
	}
	keys, pairs := map[string]float64{}, map[string]float64{}
	var amounts []float64
	for _, s := range rows {
		keys[literalOrNull(s.key)]++
		pairs[literalOrNull(s.key)+"|"+literalOrNull(s.text)]++
		if s.amount != nil {
			amounts = append(amounts, *s.amount)
		}
	}
	repeated := func(copies map[string]float64) (values float64) {
		for _, n := range copies {
			values += min(n-1, 1)
		}
		return values
	}
	total, nulls := float64(len(rows)), keys["NULL"]
	single := count(func(s sample) bool { return s.key != nil && keys[literalOrNull(s.key)] == 1 })
	blank := count(func(s sample) bool { return s.text != nil && strings.Trim(*s.text, " ") == "" })
	negative := count(func(s sample) bool { return s.amount != nil && *s.amount < 0 })
	rejected := count(func(s sample) bool { return s.text != nil && *s.text != "a" && *s.text != "it's" })

	sum, squares, low, high, middle, n := math.NaN(), 0.0, math.NaN(), math.NaN(), math.NaN(), len(amounts)
	if slices.Sort(amounts); n > 0 {
		sum, low, high, middle = 0, amounts[0], amounts[n-1], (amounts[(n-1)/2]+amounts[n/2])/2
	}
	for _, a := range amounts {
		sum += a
	}
	for _, a := range amounts {
		squares += math.Pow(a-sum/float64(n), 2)
	}

	const key, text, at = `, column: '"key"'`, `, column: '"Some text"'`, `, column: '"at"'`
	const accept = `, accept: "\"Some text\" IN ('a', 'it''s')"`
	return map[string]float64{
		"ROW_COUNT":               total,
		"NULL_COUNT" + key:        nulls,
		"NULL_PERCENT" + key:      100 * nulls / total,
		"NOT_NULL_PERCENT" + key:  100 * (total - nulls) / total,
		"BLANK_COUNT" + text:      blank,
		"BLANK_PERCENT" + text:    100 * blank / total,
		"DUPLICATE_COUNT" + key:   repeated(keys),
		"DUPLICATE_PERCENT" + key: 100 * (total - nulls - single) / max(1, total-nulls),
		"UNIQUE_PERCENT" + key:    100 * single / max(1, total-nulls),
		"UNIQUE_COUNT" + key:      float64(len(keys)) - min(nulls, 1),

		`DUPLICATE_COUNT, columns: ['"key"', '"Some text"']`: repeated(pairs),

		"SUM, column: AMOUNT":              sum,
		"AVG, column: AMOUNT":              sum / float64(n),
		"MIN, column: AMOUNT":              low,
		"MAX, column: AMOUNT":              high,
		"MEDIAN, column: AMOUNT":           middle,
		"STDDEV, column: AMOUNT":           math.Sqrt(squares/float64(n-1)) + 0*sum,
		"NEGATIVE_COUNT, column: AMOUNT":   negative,
		"NEGATIVE_PERCENT, column: AMOUNT": 100 * negative / total,
		"DOUBLED, sql: 2 * SUM(AMOUNT)":    2 * sum,

		"HIGHEST, sql: 'SELECT MAX(AMOUNT) FROM {table}'": high,

		"ACCEPTED_VALUES" + text + accept:         rejected,
		"ACCEPTED_VALUES_PERCENT" + text + accept: 100 * rejected / total,

		"FRESHNESS" + at:              float64(now.Unix()) - newest(rows),
		"FUTURE_TIMESTAMP_COUNT" + at: count(func(s sample) bool { return s.at != nil && s.at.After(now) }),
		"ROWS_IN_PAST_HOUR_COUNT" + at: count(func(s sample) bool {
			return s.at != nil && !s.at.After(now) && now.Sub(*s.at) <= time.Hour
		}),

		"ROW_COUNT_DIFFERENCE, references: OTHER":   total - float64(len(other)),
		"SOURCE_TARGET_LAG, references: OTHER" + at: newest(other) - newest(rows),
		"REFERENTIAL_INTEGRITY_COUNT, references: OTHER" + key: count(func(s sample) bool {
			return s.key != nil && !slices.ContainsFunc(other, func(o sample) bool { return o.key != nil && *o.key == *s.key })
		}),
	}
}

func TestMetricsEqualAnIndependentModel(t *testing.T) {
	t.Parallel()
	r, now := rand.New(rand.NewPCG(5, 5)), sandboxtest.Start
	other := randomSamples(r, 12, 0.2, now)
	script, yaml := createSamples("OTHER", other), "checks:\n"
	var names []string
	var want []float64
	for i, shape := range []struct {
		rows  int
		nulls float64
	}{{0, 0}, {1, 0}, {5, 1}, {9, 0.5}, {40, 0}, {120, 0.2}} {
		table, rows := fmt.Sprintf(`"table %d"`, i), randomSamples(r, shape.rows, shape.nulls, now)
		script += createSamples(table, rows)
		for scope, within := range map[string]func(sample) bool{
			"":                                 func(sample) bool { return true },
			", where: KEPT OR AMOUNT > 14":     func(s sample) bool { return s.kept || s.amount != nil && *s.amount > 14 },
			", where: NOT KEPT, window: 2h30m": func(s sample) bool { return !s.kept && s.at != nil && now.Sub(*s.at) <= 150*time.Minute },
		} {
			yaml += fmt.Sprintf("- table: '%s'\n  timestamp: '\"at\"'\n  rules:\n", table)
			seen := slices.DeleteFunc(slices.Clone(rows), func(s sample) bool { return !within(s) })
			model := modelMetrics(seen, other, now)
			if strings.Contains(scope, "window") { // a row from the future would count in every window
				model["ROW_COUNT"] = float64(len(slices.DeleteFunc(seen, func(s sample) bool { return s.at.Sub(now) > time.Minute })))
			}
			for rule, value := range model {
				yaml += fmt.Sprintf("  - {metric: %s%s, expect: VALUE > -1e9}\n", rule, scope)
				names, want = append(names, table+" "+rule+scope), append(want, value)
			}
		}
	}
	a := sandboxtest.New(t, yaml)
	a.Exec(script)

	results := checkNow(t, a)
	if len(results) != len(want) {
		t.Fatalf("%d results for %d rules", len(results), len(want))
	}
	for i, result := range results {
		if math.IsNaN(want[i]) {
			if result.Status != quality.Error || result.Value != nil || !strings.Contains(result.Message, "NULL") {
				t.Errorf("%s: a NULL gave %+v", names[i], result)
			}
		} else if got := valueOf(result); !(math.Abs(got-want[i]) < 1e-6) {
			t.Errorf("%s: got %v %s, want %v", names[i], got, result.Message, want[i])
		}
	}
}

func valueOf(result quality.Result) float64 {
	if result.Value == nil {
		return math.NaN()
	}
	value, _ := result.Value.Float64()
	return value
}

// These values were printed by Snowflake's own DMFs on real accounts.
func TestMetricsGiveSnowflakesPublishedValues(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: READINGS
    rules:
      - {metric: AVG, column: X, expect: VALUE = 6.235}
      - {metric: MEDIAN, column: X, expect: VALUE = 4.2}
      - {metric: STDDEV, column: X, expect: VALUE BETWEEN 5.8355 AND 5.8365}
      - {metric: NULL_PERCENT, column: X, expect: VALUE BETWEEN 4.7618 AND 4.7620}
      - {metric: DUPLICATE_COUNT, column: ID, expect: VALUE = 1}
      - {metric: UNIQUE_COUNT, column: ID, expect: VALUE = 20}
  - table: PEOPLE
    rules:
      - {metric: DUPLICATE_COUNT, column: EMAIL, expect: VALUE = 31}`)
	var readings, emails []string
	for i, x := range strings.Fields("NULL 3.9 4.1 3.4 3.6 12.8 13.1 11.9 12.2 -2.4 -2.1 4.3 3.8 13.4 12.5 -1.9 -1.9 5.2 13.0 12.1 3.7") {
		readings = append(readings, fmt.Sprintf("(%d, %s)", i%20, x))
	}
	for i := range 60 {
		emails = append(emails, fmt.Sprintf("('%d@example.com')", i/2))
	}
	a.Exec(`CREATE TABLE READINGS (ID NUMBER, X NUMBER(4,1)); INSERT INTO READINGS VALUES ` + strings.Join(readings, ",") +
		`; CREATE TABLE PEOPLE (EMAIL VARCHAR); INSERT INTO PEOPLE VALUES ` + strings.Join(emails, ",") + strings.Repeat(",(NULL)", 40))
	wantStatuses(t, checkNow(t, a), "pass pass pass pass pass pass pass")
}

func TestMetricsOfTheTableItself(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: T
    rules:
      - {metric: SCHEMA_CHANGE_COUNT, expect: VALUE = 0}
      - {metric: FRESHNESS, expect: VALUE < 3600}
      - {metric: TABLE_SIZE_BYTES, expect: VALUE > 0}
      - {metric: MAX, column: A, expect: VALUE = 9007199254740993}
  - table: V
    rules:
      - {metric: FRESHNESS, expect: VALUE < 3600}
      - {metric: TABLE_SIZE_BYTES, expect: VALUE >= 0}`)
	a.Exec(`CREATE TABLE T (A NUMBER, B VARCHAR, C DATE, D FLOAT); INSERT INTO T (A) VALUES (9007199254740993); CREATE VIEW V AS SELECT A FROM T`)
	wantStatuses(t, checkNow(t, a), "pass pass pass pass error error")

	a.Advance(2 * time.Hour)
	if results := checkNow(t, a, "T"); valueOf(results[1]) != 7200 {
		t.Errorf("two hours after the last DML: %+v", results[1])
	}
	a.Exec(`CREATE OR REPLACE TABLE T (A NUMBER, RENAMED VARCHAR, D VARCHAR, ADDED BOOLEAN)`)
	a.Equal(checkNow(t, a, "T")[0].Message, "the value is 4, but the rule expects VALUE = 0: B was renamed to RENAMED, or dropped for it; "+
		"C was dropped; D changed from FLOAT to VARCHAR(16777216); ADDED was added as BOOLEAN")
	wantStatuses(t, checkNow(t, a, "T")[:1], "pass")

	a.Exec(`ALTER TABLE T ADD COLUMN "Order Date" DATE, "userId" VARCHAR`)
	wantStatuses(t, checkNow(t, a, "T")[:1], "fail")
	wantStatuses(t, checkNow(t, a, "T")[:1], "pass")
}

// Snowflake documents IN, EXISTS and correlated subqueries for WHERE clauses only.
func TestASubqueryInARuleStaysInAWhereClause(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    rules:
      - {metric: NULL_COUNT, column: ID, where: SHOP IN (SELECT CODE FROM FIRN.PUBLIC.SHOPS), expect: VALUE = 0}
      - {metric: ROW_COUNT, where: EXISTS (SELECT 1 FROM FIRN.PUBLIC.SHOPS WHERE CODE = ORDERS.SHOP), group_by: LAND, expect: VALUE > 0}
      - {metric: ACCEPTED_VALUES, column: SHOP, accept: SHOP IN (SELECT CODE FROM FIRN.PUBLIC.SHOPS), group_by: LAND, expect: VALUE = 0}
      - {metric: ACCEPTED_VALUES_PERCENT, column: SHOP, accept: SHOP IN (SELECT CODE FROM FIRN.PUBLIC.SHOPS), where: ID > 0, expect: VALUE = 0}`)
	a.Exec(`CREATE TABLE SHOPS AS SELECT 'a' AS CODE; CREATE TABLE ORDERS (ID NUMBER, SHOP VARCHAR, LAND VARCHAR);
		INSERT INTO ORDERS VALUES (1, 'a', 'DE'), (NULL, 'a', 'DE'), (2, 'a', 'FR'), (3, 'b', 'FR'), (NULL, 'b', 'FR'), (4, NULL, 'FR')`)
	results := checkNow(t, a)
	a.Equal(byGroup(results), []string{
		`=1:fail`, `{"LAND":"DE"}=2:pass`, `{"LAND":"FR"}=1:pass`, `{"LAND":"DE"}=0:pass`, `{"LAND":"FR"}=2:fail`, `=25:fail`,
	})
	a.Expect("SELECT COUNT(*) FROM ("+results[4].Query+")", "2")
	for _, sent := range a.Sent(config.Checker) {
		for _, rest := range strings.Split(sent.SQL, "CASE WHEN")[1:] {
			if condition, _, _ := strings.Cut(rest, " THEN "); strings.Contains(condition, "SELECT") {
				t.Errorf("a subquery is inside CASE: %s", sent.SQL)
			}
		}
	}
}
