package handler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// sessionTrials test what several functions rely on. One function is enough to run them.
func sessionTrials() []job.Trial {
	return []job.Trial{{
		Name: "transactions", Do: tryTransactions,
		Assumes: "a failed statement aborts its whole transaction, and logging out undoes an open one and frees its locks",
	}, {
		Name: "error numbers", Do: tryErrors,
		Assumes: "errors have the numbers that firn acts on, and those that quote data lie between 100000 and 199999",
	}, {
		Name: "column types", Do: tryTypes,
		Assumes: "DESCRIBE and SHOW COLUMNS give each type as it was declared",
	}, {
		Name: "large result", Do: tryLargeResult,
		Assumes: "a result that comes in parts arrives whole, with every digit",
	}, {
		Name: "change token", Do: tryChangeToken,
		Assumes: "SYSTEM$LAST_CHANGE_COMMIT_TIME moves with every change of a table's rows, and not when it is read",
	}}
}

func tryTransactions(ctx context.Context, s *job.Scratch) (err error) {
	if err := s.Exec(ctx, `CREATE TABLE {scratch}.COUNTER AS SELECT 0::NUMBER AS N`); err != nil {
		return err
	}
	other := *s
	other.Session, err = s.Run.Connect(ctx)
	if err != nil {
		return err
	}
	if err := other.Exec(ctx, `BEGIN; UPDATE {scratch}.COUNTER SET N = N + 10`); err != nil {
		return err
	}
	// The first of these is meant to fail, and the second may. The counter tells whether anything was kept.
	_ = other.Exec(ctx, `INSERT INTO {scratch}.COUNTER SELECT 'not a number'`)
	_ = other.Exec(ctx, `COMMIT`)
	if err := other.Exec(ctx, `ROLLBACK; BEGIN; UPDATE {scratch}.COUNTER SET N = N + 100`); err != nil {
		return err
	}
	other.Session.Close()

	err = s.Exec(ctx, `ALTER SESSION SET LOCK_TIMEOUT = 20; UPDATE {scratch}.COUNTER SET N = N + 1`)
	if snowflake.Is(err, snowflake.CodeLockTimeout) {
		return errors.New("a table stayed locked after its session had logged out")
	} else if err != nil {
		return err
	}
	return s.Expect(ctx, `SELECT N FROM {scratch}.COUNTER`, "1")
}

func tryErrors(ctx context.Context, s *job.Scratch) error {
	if err := s.Exec(ctx, `CREATE TABLE {scratch}.NARROW (N NUMBER(2,0) NOT NULL, S VARCHAR(1))`); err != nil {
		return err
	}
	isNoColumn := func(err error) bool { return snowflake.Is(err, snowflake.CodeInvalidIdentifier) }
	hidesValue := func(err error) bool { return strings.HasPrefix(err.Error(), "Snowflake error 1") }
	for _, c := range []struct {
		statement  string
		recognised func(error) bool
	}{
		{`DESCRIBE TABLE {scratch}.GONE`, snowflake.NotFound},
		{`SELECT 1 FROM {scratch}.GONE`, snowflake.NotFound},
		{`SHOW OBJECTS IN SCHEMA SNOWFLAKE.GONE`, snowflake.NotFound},
		{`SELECT GONE FROM {scratch}.NARROW`, isNoColumn},
		{`INSERT INTO {scratch}.NARROW SELECT NULL, 'a'`, hidesValue},
		{`INSERT INTO {scratch}.NARROW SELECT 7654321, 'a'`, hidesValue},
		{`INSERT INTO {scratch}.NARROW SELECT 1, 'too long'`, hidesValue},
		{`INSERT INTO {scratch}.NARROW SELECT 'not a number', 'a'`, hidesValue},
	} {
		err := s.Exec(ctx, c.statement)
		if err == nil {
			return fmt.Errorf("%s did not fail", s.Fill(c.statement))
		}
		if !c.recognised(err) {
			return fmt.Errorf("%s gave %w", s.Fill(c.statement), err)
		}
	}
	return nil
}

func tryTypes(ctx context.Context, s *job.Scratch) error {
	const types = "NUMBER NUMBER(9,2) FLOAT VARCHAR VARCHAR(5) BOOLEAN DATE TIME TIMESTAMP_LTZ(3) TIMESTAMP_NTZ TIMESTAMP_TZ VARIANT OBJECT ARRAY"
	var declared []sqltext.Column
	for i, text := range strings.Fields(types) {
		t, err := sqltext.ParseType(text)
		if err != nil {
			return err
		}
		declared = append(declared, sqltext.Column{Name: sqltext.Ident(fmt.Sprint("C", i)), Type: t})
	}
	if err := s.Exec(ctx, "CREATE TABLE {scratch}.TYPED ("+sqltext.List(declared, sqltext.Column.String)+")"); err != nil {
		return err
	}
	described, describeErr := s.Session.Describe(ctx, s.Schema.With("TYPED"))
	shown, showErr := s.Session.DescribeSchema(ctx, s.Schema)
	if err := errors.Join(describeErr, showErr); err != nil {
		return err
	}
	for _, got := range [][]sqltext.Column{described, shown["TYPED"]} {
		if !slices.Equal(got, declared) {
			return fmt.Errorf("%v came back as %v", declared, got)
		}
	}
	return nil
}

// tryLargeResult also shows that the function can reach the cloud storage from which the driver fetches the parts.
func tryLargeResult(ctx context.Context, s *job.Scratch) error {
	const rows, exact = 20_000, "12345678901234567890123456789.123456789"
	seen := map[string]bool{}
	err := s.Session.Each(ctx, func(row snowflake.Row) error {
		if row.Text("EXACT") != exact {
			return fmt.Errorf("%s came back as %s", exact, row.Text("EXACT"))
		}
		seen[row.Text("ID")] = true
		return nil
	}, sqltext.Fill(`
		SELECT UUID_STRING() AS ID, {exact}::NUMBER(38,9) AS EXACT
		FROM TABLE(GENERATOR(ROWCOUNT => {rows}))`, sqltext.Parts{"exact": sqltext.Literal(exact), "rows": rows}))
	if err == nil && len(seen) != rows {
		return fmt.Errorf("%d of %d rows arrived", len(seen), rows)
	}
	return err
}

func tryChangeToken(ctx context.Context, s *job.Scratch) error {
	table := sqltext.Literal(s.Schema.With("CHANGED").String())
	var last int64
	for _, statement := range []string{
		`CREATE TABLE {scratch}.CHANGED AS SELECT 1::NUMBER AS N`,
		`INSERT INTO {scratch}.CHANGED VALUES (2)`,
		`SELECT SUM(N) FROM {scratch}.CHANGED`,
		`UPDATE {scratch}.CHANGED SET N = 3 WHERE N = 2`,
		`DELETE FROM {scratch}.CHANGED WHERE N = 3`,
		`TRUNCATE TABLE {scratch}.CHANGED`,
	} {
		if err := s.Exec(ctx, statement); err != nil {
			return err
		}
		token, err := snowflake.One(ctx, s.Session, func(row snowflake.Row) int64 { return row.Int("TOKEN") },
			"SELECT SYSTEM$LAST_CHANGE_COMMIT_TIME("+table+") AS TOKEN")
		if err != nil {
			return err
		}
		if onlyRead := strings.HasPrefix(statement, "SELECT"); onlyRead != (token == last) {
			return fmt.Errorf("%s took it from %d to %d", s.Fill(statement), last, token)
		}
		last = token
	}
	return nil
}
