package sqltext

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
		// Any other value cuts every result short, with no error.
		"ROWS_PER_RESULTSET": "0",
		// Without this, a table with ERROR_LOGGING skips the rows that it refuses.
		"OPT_OUT_ERROR_LOGGING": "true",
	}
}
