package jitsu

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"firn/scripts/console"
)

const header = "# Imported from Jitsu Classic. docs/jitsu.md says how to move over.\n\n"

const environments = `
## To deploy, remove the # and the space that start these lines, and give your AWS account.

# environments:
#   prod:
#     aws: {account: "111122223333", region: REGION}
#     alerts: {email: data@example.com}
`

var secretKey = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|(private|access|api)_?key|key_?file`)

const (
	ownBucket   = "firn stages in a bucket of its own, as compressed CSV"
	keptAnyway  = "firn will store the fields that Jitsu left out: list them under drop"
	noEnriching = "firn stores events as they come: do this before they are sent"
)

// reasons says why a key has no counterpart.
var reasons = map[string]string{
	"password":                 "no secret is copied; the loader signs in by workload identity, or see snowflake.auth",
	"access_key_id":            "no secret is copied; firn and Snowflake reach S3 through IAM roles",
	"secret_access_key":        "no secret is copied; firn and Snowflake reach S3 through IAM roles",
	"key_file":                 "no secret is copied; google.key_secret names the one that holds the key",
	"only_tokens":              "firn has no API keys: a load takes what is sent to its folder or queue, and writers says who may",
	"bucket":                   ownBucket,
	"folder":                   ownBucket,
	"endpoint":                 ownBucket,
	"format":                   ownBucket,
	"compression":              ownBucket,
	"keep_unmapped":            keptAnyway,
	"mapping_type":             keptAnyway,
	"transform":                "firn runs no JavaScript: transform events before they are sent",
	"enrichment":               noEnriching,
	"geo_data_resolver_id":     noEnriching,
	"users_recognition":        "firn never updates a row that it has loaded",
	"break_on_error":           "a bad record goes to quarantine, and the rest load",
	"streaming_threads_count":  "it has no meaning in a Lambda; a load has one writer",
	"caching":                  "it has no meaning in a Lambda, which keeps no recent events",
	"log":                      "firn logs to CloudWatch",
	"post_handle_destinations": "firn starts nothing after a batch",
	"sources":                  "firn pulls from no source",
	"server":                   "firn is no server: events come as files or through a queue",
}

func reasonFor(s *setting) string {
	if reason, ok := reasons[strings.ToLower(s.key)]; ok {
		return reason
	}
	if secretKey.MatchString(s.key) {
		return "no secret is copied"
	}
	return "firn has no such setting"
}

// Describe lists notes for people.
func Describe(notes []Note) string {
	var lines []string
	list := func(title string, carried bool) {
		chosen := slices.DeleteFunc(slices.Clone(notes), func(note Note) bool { return note.Carried != carried })
		if len(chosen) > 0 {
			lines = append(lines, title)
		}
		for _, note := range chosen {
			lines = append(lines, "  "+oneLine.Replace(console.Clean(note.Setting+": "+note.Reason)))
		}
	}
	list("Not carried over:", false)
	list("Carried over, with a difference:", true)
	return strings.Join(lines, "\n")
}

// oneLine replaces Unicode's line and paragraph separators. They are not control characters, but they end a YAML comment.
var oneLine = strings.NewReplacer("\u2028", " ", "\u2029", " ")

func (im *importer) footer() string {
	footer := strings.Replace(environments, "REGION", cmp.Or(im.draft.AWS.Region, "us-east-1"), 1)
	if len(im.notes) > 0 {
		footer += "\n## " + strings.ReplaceAll(Describe(im.notes), "\n", "\n## ") + "\n"
	}
	return footer
}
