package sandbox_test

import (
	"testing"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// docs.snowflake.com/en/user-guide/security-access-control-privileges
func TestEachLevelNeedsItsOwnGrant(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec(`USE ROLE ACCOUNTADMIN; CREATE DATABASE D; CREATE SCHEMA D.S; CREATE TABLE D.S.T (N INT); CREATE VIEW D.S.V AS SELECT N FROM D.S.T;
		CREATE ROLE R; GRANT ROLE R TO ROLE SYSADMIN`)
	asRole := secondSession(t, a)
	for _, step := range []struct {
		statement string
		refusal   snowflake.Code
		grant     string
	}{
		{"SHOW TABLES IN DATABASE D", snowflake.CodeCannotPerform, "USAGE ON DATABASE D"},
		{"SHOW TABLES IN SCHEMA D.S", snowflake.CodeCannotPerform, "USAGE ON SCHEMA D.S"},
		{"SELECT N FROM D.S.V", snowflake.CodeNotFound, "SELECT ON VIEW D.S.V"},
		{"SELECT N FROM D.S.T", snowflake.CodeNotFound, "SELECT ON ALL TABLES IN SCHEMA D.S"},
		{"DELETE FROM D.S.T", snowflake.CodeNoPrivilege, "DELETE ON TABLE D.S.T"},
		{"CREATE TABLE D.S.U (N INT)", snowflake.CodeNoPrivilege, "CREATE TABLE ON SCHEMA D.S"},
		{"ALTER TABLE D.S.T ADD COLUMN M INT", snowflake.CodeNoPrivilege, "OWNERSHIP ON TABLE D.S.T"},
	} {
		if err := asRole("USE ROLE R; " + step.statement); !snowflake.Is(err, step.refusal) {
			t.Errorf("%s without %s gave %v", step.statement, step.grant, err)
		}
		a.Exec("GRANT " + step.grant + " TO ROLE R")
		if err := asRole(step.statement); err != nil {
			t.Errorf("%s with %s gave %v", step.statement, step.grant, err)
		}
	}
}

// docs.snowflake.com/en/release-notes/bcr-bundles/2024_08/bcr-1692
func TestSecondaryRolesAreOnByDefault(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec(`USE ROLE SYSADMIN; CREATE TABLE T (N INT);
		USE ROLE SECURITYADMIN; CREATE ROLE R; CREATE USER U; GRANT ROLE R TO USER U; GRANT ROLE SYSADMIN TO USER U`)
	run := func(script string) error {
		session, err := snowflake.Open(t.Context(), snowflake.Options{
			Account: "sandbox", Host: a.Snowflake.Host, Port: a.Snowflake.Port, Credential: snowflake.Password("unchecked"),
			User: "U", Role: "R", Warehouse: "FIRN_WH", DB: "FIRN", Schema: "PUBLIC",
		})
		a.Must(err)
		defer session.Close()
		for _, statement := range sqltext.SplitScript(script) {
			if _, err := session.Exec(t.Context(), statement); err != nil {
				return err
			}
		}
		return nil
	}
	a.Must(run("DELETE FROM T"))
	a.Equal(snowflake.Is(run("CREATE TABLE MORE (N INT)"), snowflake.CodeNoPrivilege), true)
	a.Equal(snowflake.NotFound(run("USE SECONDARY ROLES NONE; DELETE FROM T")), true)

	a.Exec("ALTER USER U SET DEFAULT_SECONDARY_ROLES = ()")
	a.Equal(snowflake.NotFound(run("DELETE FROM T")), true)
	a.Must(run("USE SECONDARY ROLES ALL; DELETE FROM T"))
}
