package engine

import (
	"firn/shared/sqltext"
)

const (
	// Admin is the user that every account starts with. Until it chooses a role it
	// may do anything, and PUBLIC owns what it creates, so that tables typed into
	// the sandbox need no grants.
	Admin = "ADMIN"
	// Reader is a role that can select from every table and view.
	Reader = "SANDBOX_READER"

	public       = "PUBLIC"
	accountAdmin = "ACCOUNTADMIN"
)

// newAccount makes what a new Snowflake account has, but for the views of ACCOUNT_USAGE.
func (s *statement) newAccount() {
	s.define(false, func(changes change) {
		add := func(kind string, name sqltext.Name, privilege string, grantees ...string) *object {
			o := s.newObject(kind, name)
			o.Owner = accountAdmin
			for _, grantee := range grantees {
				o.Grants[grantee] = []string{privilege}
			}
			changes.put(o)
			return o
		}
		account := add(kindAccount, accountName, "")
		account.Format = formatVersion
		account.Grants["SYSADMIN"] = []string{"CREATE DATABASE", "CREATE WAREHOUSE"}
		account.Grants["USERADMIN"] = []string{"CREATE USER", "CREATE ROLE"}
		account.Grants["SECURITYADMIN"] = []string{"MANAGE GRANTS"}

		add(kindUser, sqltext.Name{Object: Admin}, "")
		for role, holder := range map[sqltext.Ident]string{
			accountAdmin: userGrantee(Admin), public: accountAdmin, Reader: accountAdmin,
			"SYSADMIN": accountAdmin, "SECURITYADMIN": accountAdmin, "USERADMIN": "SECURITYADMIN",
		} {
			add(kindRole, sqltext.Name{Object: role}, "USAGE", holder)
		}
		for _, role := range []sqltext.Ident{
			"OBJECT_VIEWER", "USAGE_VIEWER", "GOVERNANCE_VIEWER", "SECURITY_VIEWER", "DATA_METRIC_USER", "DATA_QUALITY_MONITORING_VIEWER",
			"ORGANIZATION_USAGE_VIEWER", "ORGANIZATION_BILLING_VIEWER", "ORGANIZATION_ACCOUNTS_VIEWER",
		} {
			add(kindRole, sqltext.Name{Schema: "SNOWFLAKE", Object: role}, "USAGE")
		}

		add(kindDatabase, sqltext.Name{DB: accountUsage.DB}, "USAGE", public)
		add(kindSchema, accountUsage, "USAGE", public)
	})
}
