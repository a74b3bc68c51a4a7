package jitsu

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"firn/shared/sqltext"
)

const (
	defaultPort   = 443
	defaultSchema = "PUBLIC"
	gcsKeySecret  = "firn/gcs-key" //nolint:gosec // a secret's name
	setEarlier    = "all loads share one, which an earlier destination has set"
)

// sessionParameters are those of ALTER SESSION that can matter to a load. Jitsu's parameters also reach its
// driver, whose own include passwords and keys, so any other is left out.
var sessionParameters = strings.Fields(`BINARY_INPUT_FORMAT BINARY_OUTPUT_FORMAT DATE_OUTPUT_FORMAT ERROR_ON_NONDETERMINISTIC_UPDATE
	JSON_INDENT LOCK_TIMEOUT LOG_LEVEL QUERY_TAG S3_STAGE_VPCE_DNS_NAME STATEMENT_QUEUED_TIMEOUT_IN_SECONDS STATEMENT_TIMEOUT_IN_SECONDS
	STRICT_JSON_OUTPUT TIMESTAMP_DAY_IS_ALWAYS_24H TIMESTAMP_LTZ_OUTPUT_FORMAT TIMESTAMP_NTZ_OUTPUT_FORMAT TIMESTAMP_OUTPUT_FORMAT
	TIMESTAMP_TYPE_MAPPING TIMESTAMP_TZ_OUTPUT_FORMAT TIME_INPUT_FORMAT TIME_OUTPUT_FORMAT TRACE_LEVEL TWO_DIGIT_CENTURY_START
	USE_CACHED_RESULT WEEK_OF_YEAR_POLICY WEEK_START`)

// connection carries over the snowflake section, and returns what must come before the destination's table.
func (im *importer) connection(d, from *setting) (schema string, ok bool) {
	to := &im.draft.Snowflake
	for _, required := range []string{"account", "db", "warehouse"} {
		if s := from.get(required); !s.given() {
			im.notes = append(im.notes, Note{Setting: s.path, Reason: "the file lacks it: set snowflake." + required})
		}
	}
	account := im.text(from.get("account"))
	if len(im.draft.Loads) > 0 && accountName(account) != accountName(to.Account) {
		im.leave(d, "it is in another Snowflake account: import it to a file of its own, with --destination %s", d.key)
		return "", false
	}
	im.share(from.get("account"), &to.Account, cmp.Or(to.Account, account), "")
	im.share(from.get("warehouse"), &to.Warehouse, identifier(im.text(from.get("warehouse"))), "")
	im.share(from.get("username"), &to.Username, im.text(from.get("username")),
		"it is only the name that people sign in with; the loader gets a user of its own")
	im.port(from.get("port"))
	im.parameters(from.get("parameters"), from.get("password"))

	db := identifier(im.text(from.get("db")))
	schema = cmp.Or(identifier(im.text(from.get("schema"))), defaultSchema)
	if len(im.draft.Loads) == 0 {
		im.carry(from.get("db"), set(im.draft, &to.DB, db), "")
		im.carry(from.get("schema"), set(im.draft, &to.Schema, schema), "")
		return "", true
	}
	switch {
	case db != "" && !sameName(db, to.DB):
		return db + "." + schema + ".", true
	case !sameName(schema, to.Schema):
		return schema + ".", true
	}
	return "", true
}

// port keeps the first that is not the default.
func (im *importer) port(from *setting) {
	to := &im.draft.Snowflake.Port
	port, err := strconv.Atoi(cmp.Or(im.text(from), "0"))
	switch {
	case err != nil:
		im.leave(from, "it is not a number")
	case *to == 0 || *to == defaultPort:
		*to = defaultPort
		im.carry(from, set(im.draft, to, cmp.Or(port, defaultPort)), "")
	}
}

// share sets what all the loads have in common. The first destination to give it wins.
func (im *importer) share(s *setting, part *string, value, difference string) {
	switch {
	case value == "" || strings.EqualFold(*part, value):
	case *part != "":
		im.leave(s, setEarlier)
	default:
		im.carry(s, set(im.draft, part, value), difference)
	}
}

func accountName(text string) string {
	account, _ := sqltext.SplitAccount(text)
	return account
}

// identifier quotes a name that needs it, as Jitsu does.
func identifier(text string) string {
	if _, err := sqltext.ParseIdent(text); err != nil && text != "" {
		return sqltext.Ident(text).String()
	}
	return text
}

func sameName(a, b string) bool {
	first, _ := sqltext.ParseIdent(a)
	second, _ := sqltext.ParseIdent(b)
	return first == second
}

func (im *importer) parameters(from, password *setting) {
	to := &im.draft.Snowflake.Parameters
	for _, p := range from.open() {
		name := strings.ToUpper(p.key)
		pinned, isPinned := sqltext.PinnedParameters()[name]
		switch {
		case isPinned:
			im.leave(p, "firn always sets it to %s", pinned)
		case strings.HasPrefix(name, "CLIENT_SESSION_KEEP_ALIVE"):
			im.leave(p, "it has no meaning in a Lambda, whose session ends with its run")
		case name == "ROLE":
			im.leave(p, "the loader has a role of its own")
		case mayHoldSecret(p, password):
			im.leave(p, "it may hold a secret")
		case !slices.Contains(sessionParameters, name):
			im.leave(p, "it may be a setting of Jitsu's driver; if it is a session parameter, add it to snowflake.parameters")
		default:
			value := im.text(p)
			if earlier, shared := (*to)[name]; shared && value != earlier {
				im.leave(p, setEarlier)
			} else if value != "" {
				im.carry(p, set(im.draft, to, with(*to, name, value)), "")
			}
		}
	}
}

func mayHoldSecret(parameter, password *setting) bool {
	hasPassword := password.given() && strings.Contains(parameter.raw(), password.raw())
	return hasPassword || secretKey.MatchString(parameter.key) || secretKey.MatchString(placeholder.FindString(parameter.raw()))
}

// stage carries over where batches are staged. Given both, Jitsu uses S3.
func (im *importer) stage(stage, s3, gcs *setting) {
	im.share(s3.get("region"), &im.draft.AWS.Region, im.text(s3.get("region")), "")
	parts := sqltext.SplitPath(strings.TrimPrefix(im.text(stage), "@"))
	im.share(stage, &im.draft.Snowflake.Stage, identifier(parts[len(parts)-1]),
		"firn setup makes a stage of this name in the schema LOADS, and leaves Jitsu's alone")
	from := gcs.get("gcs_bucket")
	switch bucket := strings.TrimPrefix(im.text(from), "gs://"); {
	case bucket == "" || bucket == im.draft.Google.Bucket:
	case s3.get("bucket").given():
		im.leave(from, "with an s3 section too, Jitsu staged on S3; to stage on GCS, set google.gcs_bucket to %s", bucket)
	case im.draft.Google.Bucket != "":
		im.leave(from, setEarlier)
	default:
		im.carry(from, set(im.draft, &im.draft.Google, google{bucket, gcsKeySecret}),
			"put the service account's JSON key in Secrets Manager, as "+gcsKeySecret)
	}
}

// with returns a copy of a map that has one more entry.
func with(entries map[string]string, key, value string) map[string]string {
	more := map[string]string{key: value}
	maps.Copy(more, entries)
	return more
}
