package sqltext

import "strings"

// SplitAccount reads an account as people copy it: an identifier, one with a
// region or .privatelink after it, or a URL. A sign-in names only the first
// label, so the rest comes back as the host. Both are in lower case.
func SplitAccount(text string) (account, host string) {
	host = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(text), "https://"), "/")
	account, rest, dotted := strings.Cut(host, ".")
	switch {
	case !dotted:
		return account, ""
	case strings.Contains(rest, "snowflakecomputing."), strings.HasPrefix(rest, "snowflake.com"):
		return account, host
	case strings.HasPrefix(rest, "cn-"):
		return account, host + ".snowflakecomputing.cn"
	default:
		return account, host + ".snowflakecomputing.com"
	}
}

// PinnedParameters returns the session parameters that firn's SQL relies on,
// whatever the account's defaults are.
func PinnedParameters() map[string]string {
	return map[string]string{
		"TIMEZONE":                        "UTC",
		"AUTOCOMMIT":                      "true",
		"TRANSACTION_ABORT_ON_ERROR":      "true",
		"ERROR_ON_NONDETERMINISTIC_MERGE": "true",
		"ABORT_DETACHED_QUERY":            "true",
		"QUOTED_IDENTIFIERS_IGNORE_CASE":  "false",
		"TIMESTAMP_INPUT_FORMAT":          "AUTO",
		"DATE_INPUT_FORMAT":               "AUTO",
		"TIME_INPUT_FORMAT":               "AUTO",
		"CLIENT_TELEMETRY_ENABLED":        "false",
		// Or every result would be cut short without a word.
		"ROWS_PER_RESULTSET": "0",
		// Or a table with ERROR_LOGGING would pass over the rows that it refuses.
		"OPT_OUT_ERROR_LOGGING": "true",
	}
}
