package demo

import (
	"context"
	"slices"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

const auditConfig = `watch:
  - {name: personal data, tag: SHOP.GOVERNANCE.PII, allow: [DBT, SUPPORT_AGENT]}
`

func (d *demo) audit(ctx context.Context) error {
	d.heading("An audit")
	customers := config.Path{Name: sqltext.Name{DB: "SHOP", Schema: "RAW", Object: "CUSTOMERS"}}
	email := config.Path{Name: customers.Name, Column: "EMAIL"}
	day := d.present.Add(200*config.Day - history).UTC().Truncate(config.Day).Add(config.Day)
	for _, step := range []struct {
		words, columns string
		question       audit.Question
		period         ledger.Period
	}{
		{"Who has read the customers' e-mail addresses, and how?", "USER_NAME ACCESS THROUGH QUERIES LAST_SEEN",
			audit.Reads(email), ledger.Period{}},
		{"Who could reach that table on " + day.Format(time.DateOnly) + "?", "GRANTEE_TYPE GRANTEE_NAME PRIVILEGE VIA HELD_UNTIL",
			audit.Grants(customers), ledger.Period{Until: day.Add(config.Day)}},
		{"And the access review of that day: who was there, and who needed a second look?", "USER_NAME STATUS TYPE FLAGS LAST_LOGIN",
			audit.ReviewUsers(), ledger.Period{Until: day.Add(config.Day)}},
		{"The column is tagged PII. Where has its data gone with neither the tag nor a mask?",
			"OBJECT_NAME COLUMN_NAME DISTANCE DROPPED", audit.Tag(sqltext.Name{Object: "PII"}), ledger.Period{}},
	} {
		reader := lineage.Reader{Session: d.session, Env: d.Env, Now: d.now()}
		answer, err := audit.Ask(ctx, reader, step.question, audit.Options{Period: step.period})
		if err != nil {
			return err
		}
		d.say("%s", step.words)
		d.table(narrowed(answer.Sections[len(answer.Sections)-1], step.columns))
		d.say("%s\n", strings.Join(append([]string{answer.String()}, answer.Incomplete...), "\nIncomplete: "))
	}

	d.showWatches()
	d.suggest("audit user AGENCY_CONTRACTOR")
	d.suggest("audit review")
	d.suggest("audit logins --format csv")
	return nil
}

// showWatches shows the first alert of the demo's own watch, and counts those of the built-in ones.
func (d *demo) showWatches() {
	var own, builtIn []string
	for _, message := range d.Cloud.Published() {
		switch {
		case strings.Contains(message.Subject, "watch personal data"):
			own = append(own, message.Body)
		case strings.Contains(message.Subject, "watch "):
			builtIn = append(builtIn, message.Body)
		}
	}
	if len(own) > 0 {
		d.say("Nobody had to ask. A watch on the tag sent this when the rows were archived:\n\n%s", own[0])
	}
	d.say("The built-in watches look for signs of a break-in, and sent %d alerts.\n%s", len(builtIn), strings.Join(builtIn, "\n"))
}

// narrowed keeps a section within a terminal's width.
func narrowed(section audit.Section, columns string) (header []string, rows [][]any) {
	rows = make([][]any, len(section.Rows))
	for i, name := range section.Header() {
		if slices.Contains(strings.Fields(columns), name) {
			header = append(header, name)
			for r, row := range section.Rows {
				rows[r] = append(rows[r], audit.Plain(row[i]))
			}
		}
	}
	return header, rows
}
