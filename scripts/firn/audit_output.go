package main

import (
	"slices"
	"strings"
	"time"

	"firn/scripts/console"
	"firn/shared/audit"
)

// widestCell keeps a long query from stretching a table. CSV and JSON have it whole.
const widestCell = 100

func printAnswer(out *printer, answer *audit.Answer, flags *auditFlags) error {
	out.progress.Clear()
	tell := out.warn
	switch {
	case out.json:
		if err := console.JSON(out.stdout, answerJSON(answer, flags.SQLOnly)); err != nil {
			return err
		}
	case flags.SQLOnly:
		for _, section := range answer.Sections {
			out.say("-- %s. Days and months follow the session's TIMEZONE; firn's is UTC.\n%s;\n", section.Name, section.SQL)
		}
	case flags.csv:
		whole := joinSections(answer.Sections)
		for _, row := range whole.rows {
			for i, value := range row {
				if value != nil {
					row[i] = audit.Plain(value)
				}
				if text, isText := row[i].(string); isText {
					row[i] = console.Clean(text) // a finding stays on one line
				}
			}
		}
		if err := console.CSV(out.stdout, whole.header, whole.rows); err != nil {
			return err
		}
	default:
		tell = out.say
		for _, section := range answer.Sections {
			printSection(out, section, len(answer.Incomplete) > 0)
		}
	}
	tell("%s", answer.Coverage)
	for _, note := range answer.Notes {
		tell("%s", console.Clean(note))
	}
	for _, reason := range answer.Incomplete {
		tell("Incomplete: %s.", console.Clean(reason))
	}
	return nil
}

func printSection(out *printer, section audit.Section, incomplete bool) {
	switch title := console.Clean(section.Title); {
	case len(section.Rows) > 0:
		out.say("%s:", title)
		for _, row := range section.Rows {
			for i, value := range row {
				row[i] = audit.Plain(value)
				text, _ := row[i].(string)
				if letters := []rune(text); len(letters) > widestCell {
					row[i] = string(letters[:widestCell-1]) + "…"
				}
			}
		}
		console.Table(out.stdout, section.Header(), section.Rows)
		out.say("")
	case section.Unasked != "":
		out.say("%s: %s.\n", title, section.Unasked)
	case incomplete:
		out.say("%s: unknown. The archive shows none, but is incomplete.\n", title)
	default:
		out.say("%s: none recorded.\n", title)
	}
}

func answerJSON(answer *audit.Answer, sqlOnly bool) rowObject {
	orNull := func(moment time.Time) any {
		if moment.IsZero() {
			return nil
		}
		return moment
	}
	object := rowObject{
		[]string{"question", "subject", "from", "through", "incomplete", "notes"},
		[]any{answer.Question, answer.Subject, orNull(answer.From), orNull(answer.Through), answer.Incomplete, answer.Notes},
	}
	var queries rowObject
	for _, section := range answer.Sections {
		queries.keys = append(queries.keys, section.Name)
		queries.values = append(queries.values, section.SQL)
		keys, rows := section.Header(), []rowObject{}
		for i, key := range keys {
			keys[i] = strings.ToLower(key)
		}
		for _, row := range section.Rows {
			rows = append(rows, rowObject{keys, row})
		}
		if !sqlOnly {
			object.keys = append(object.keys, section.Name)
			object.values = append(object.values, rows)
		}
	}
	if sqlOnly {
		object.keys = append(object.keys, "sql")
		object.values = append(object.values, queries)
	}
	return object
}

// joinSections makes one table, as a CSV file must be. Where there are several, its first column names each row's.
func joinSections(sections []audit.Section) table {
	if len(sections) == 1 {
		return table{sections[0].Header(), sections[0].Rows}
	}
	whole := table{header: []string{"SECTION"}}
	for _, section := range sections {
		for _, name := range section.Header() {
			if !slices.Contains(whole.header, name) {
				whole.header = append(whole.header, name)
			}
		}
	}
	for _, section := range sections {
		header := section.Header()
		for _, row := range section.Rows {
			wide := make([]any, len(whole.header))
			wide[0] = section.Name
			for i, name := range header {
				wide[slices.Index(whole.header, name)] = row[i]
			}
			whole.rows = append(whole.rows, wide)
		}
	}
	return whole
}
