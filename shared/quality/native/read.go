package native

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// associations reads what is attached, by key. Of the expectations it keeps the text by name.
func (t Table) associations(ctx context.Context, session *snowflake.Session) (map[string]*association, error) {
	byKey, byID := map[string]*association{}, map[string]*association{}
	err := session.Each(ctx, func(row snowflake.Row) error {
		a, err := readAssociation(row)
		byKey[a.key] = a
		byID[a.id] = a
		return err
	}, t.lookUp("DATA_METRIC_FUNCTION_REFERENCES"))
	if err != nil || len(byKey) == 0 {
		return byKey, err
	}
	return byKey, session.Each(ctx, func(row snowflake.Row) error {
		if a := byID[row.Text("REF_ID")]; a != nil {
			a.expectations[sqltext.Ident(row.Text("EXPECTATION_NAME"))] = row.Text("EXPECTATION_EXPRESSION")
		}
		return nil
	}, t.lookUp("DATA_METRIC_FUNCTION_EXPECTATIONS"))
}

// lookUp selects every column, as their names differ between the documentation and real accounts.
func (t Table) lookUp(function string) string {
	return fmt.Sprintf("SELECT * FROM TABLE(%s.INFORMATION_SCHEMA.%s(REF_ENTITY_NAME => %s, REF_ENTITY_DOMAIN => '%s'))",
		t.Name.DB, function, sqltext.Literal(t.Name.String()), t.domain())
}

func (t Table) domain() string {
	if t.View {
		return "VIEW"
	}
	return "TABLE"
}

func readAssociation(row snowflake.Row) (*association, error) {
	ident := func(column string) sqltext.Ident { return sqltext.Ident(strings.Trim(row.Text(column), `"`)) }
	function := sqltext.Name{DB: ident("METRIC_DATABASE_NAME"), Schema: ident("METRIC_SCHEMA_NAME"), Object: ident("METRIC_NAME")}
	var arguments []struct{ Domain, Name string }
	var properties struct {
		Filter      string
		WithinGroup any `json:"within_group"`
	}
	err := errors.Join(decode(row, "REF_ARGUMENTS", &arguments), decode(row, "PROPERTIES", &properties))

	// The table's own columns come first; a lambda or another table may follow.
	var columns []sqltext.Ident
	for _, argument := range arguments {
		if !strings.EqualFold(argument.Domain, "COLUMN") {
			break
		}
		columns = append(columns, sqltext.Ident(strings.Trim(argument.Name, `"`)))
	}
	a := &association{
		Made: Made{On: on(function, columns, "")}, key: key(function, columns),
		id: row.Text("REF_ID"), role: string(ident("USE_ROLE")), status: row.Text("SCHEDULE_STATUS"),
		filter: strings.TrimSpace(properties.Filter), grouped: properties.WithinGroup != nil, expectations: map[sqltext.Ident]string{},
	}
	// The documentation names only the status of training, so any that does not say off counts as on.
	if !slices.Contains([]string{"", "OFF", "FALSE", "DISABLED", "NOT_ENABLED"}, strings.ToUpper(row.Text("ANOMALY_DETECTION_STATUS"))) {
		a.sensitivity = cmp.Or(strings.ToUpper(row.Text("ANOMALY_DETECTION_SENSITIVITY_LEVEL")), "MEDIUM")
	}
	return a, err
}

func decode(row snowflake.Row, column string, into any) error {
	if row.Null(column) {
		return nil
	}
	return json.Unmarshal([]byte(row.Text(column)), into)
}

// schedule reads the parameter, which unlike the associations' SCHEDULE is given back as it was set.
func (t Table) schedule(ctx context.Context, session *snowflake.Session) (string, error) {
	return snowflake.One(ctx, session, func(row snowflake.Row) string { return row.Text("value") },
		"SHOW PARAMETERS LIKE 'DATA_METRIC_SCHEDULE' IN TABLE "+t.Name.String())
}

func (t Table) materialized(ctx context.Context, session *snowflake.Session) (materialized bool, err error) {
	if !t.View {
		return false, nil
	}
	err = session.Each(ctx, func(row snowflake.Row) error {
		materialized = materialized || row.Text("name") == string(t.Name.Object) && row.Bool("is_materialized")
		return nil
	}, fmt.Sprintf("SHOW VIEWS LIKE %s IN SCHEMA %s", sqltext.Literal(string(t.Name.Object)), t.Name.With("")))
	return materialized, err
}
