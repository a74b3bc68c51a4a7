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
