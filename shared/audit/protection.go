package audit

import (
	"slices"

	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// protection holds the tags and masks at the period's end, under their places' current names.
type protection struct {
	// asked holds where each tag that was asked about is set, dropped objects included.
	asked map[string][]lineage.Ref
	// tags holds the tags set on each place that still exists.
	tags map[lineage.Ref][]string
	// masking holds the tags that have a masking policy.
	masking map[string]bool
	// masked says, by plainName, whether a column is masked, if the archive lists enough of it to tell.
	masked map[string]bool
	// dropped says whether a table is gone, if TABLES has listed it.
	dropped map[string]bool
}

func (t tagTrace) protection() protection {
	p := protection{
		asked: map[string][]lineage.Ref{}, tags: map[lineage.Ref][]string{},
		masking: map[string]bool{}, masked: map[string]bool{}, dropped: map[string]bool{},
	}
	// A view gives the names of its last snapshot, and the walk those of the period's end.
	place := func(row snowflake.Row) lineage.Ref {
		part := func(name string) sqltext.Ident { return sqltext.Ident(row.Text(name)) }
		listed := lineage.RefOf(sqltext.Name{DB: part("P1"), Schema: part("P2"), Object: part("P3")}, part("P4"))
		return t.names.all().Current(listed, row.Time("LISTED"))
	}

	set := with(t.views.read(tagReferences, t.views.validAtInstant(tagReferences.view)), tagsSet) + sqltext.Fill(`
		SELECT DISTINCT TAG, LEVEL, IFF(LEVEL = 0, NULL, P1) AS P1, IFF(LEVEL = 0, NULL, P2) AS P2, IFF(LEVEL = 0, NULL, P3) AS P3, P4,
		  LISTED, {isTag} AS ASKED, COALESCE(OBJECT_DELETED > {instant}, TRUE) AS LIVE
		FROM TAGS_SET
		WHERE LEVEL < 5
		ORDER BY 1, 2 DESC, 3, 4, 5, 6`, sqltext.Parts{"isTag": isTag(t.tag), "instant": sqltext.Literal(t.period.instant())})
	t.db.each(set, func(row snowflake.Row) {
		name, on := row.Text("TAG"), place(row)
		if row.Bool("ASKED") {
			p.asked[name] = append(p.asked[name], on)
		}
		if row.Bool("LIVE") {
			p.tags[on] = append(p.tags[on], name)
		}
	})
	if len(p.asked) == 0 {
		return p
	}

	t.db.each(tagging(t.views)+factsSQL(t.views), func(row snowflake.Row) {
		switch on := place(row); row.Text("FACT") {
		case "masking":
			p.masking[row.Text("TAG")] = true
		case "masked":
			column := plainName(on.String())
			p.masked[column] = p.masked[column] || row.Bool("HOLDS")
		case "exists":
			dropped, listed := p.dropped[on.Object]
			p.dropped[on.Object] = !row.Bool("HOLDS") && (dropped || !listed)
		}
	})
	return p
}

// factsSQL selects which tags mask, which of the listed columns are masked, and which tables exist.
func factsSQL(views *viewReader) string {
	return sqltext.Fill(`
		SELECT 'masking' AS FACT, ON_TAG AS TAG, NULL::VARCHAR AS P1, NULL::VARCHAR AS P2, NULL::VARCHAR AS P3, NULL::VARCHAR AS P4,
		  NULL::TIMESTAMP_LTZ AS LISTED, TRUE AS HOLDS
		FROM MASKS
		WHERE ACTIVE AND REF_COLUMN_NAME IS NULL
		UNION ALL
		SELECT 'masked', NULL, REF_DATABASE_NAME, REF_SCHEMA_NAME, REF_ENTITY_NAME, REF_COLUMN_NAME, _VALID_FROM, ACTIVE
		FROM MASKS
		WHERE REF_COLUMN_NAME IS NOT NULL
		UNION ALL
		SELECT 'masked', NULL, P1, P2, P3, P4, LISTED, m.PLACE IS NOT NULL
		FROM TAGGED t
		LEFT JOIN MASKED m ON m.PLACE = t.PLACE
		WHERE LEVEL = 4 AND TAG IN (SELECT ON_TAG FROM MASKS)
		UNION ALL
		SELECT 'exists', NULL, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, NULL, MAX(_VALID_FROM), {existed} AND {valid}
		FROM TABLES
		WHERE {valid} OR COALESCE(_VALID_FROM <= {instant}, TRUE)
		GROUP BY 3, 4, 5, 8`, sqltext.Parts{
		"valid":   views.validAtInstant(tables.view),
		"existed": views.period.existedAtInstant(),
		"instant": sqltext.Literal(views.period.instant()),
	})
}

// covers reports whether a column has or inherits a tag, or has a mask.
func (p protection) covers(column lineage.Ref, tag string) bool {
	tags := slices.Clone(p.tags[lineage.Ref{}])
	for place := range column.Places {
		tags = append(tags, p.tags[place]...)
	}
	if slices.Contains(tags, tag) {
		return true
	}
	if masked, listed := p.masked[plainName(column.String())]; listed {
		return masked
	}
	return slices.ContainsFunc(tags, func(tag string) bool { return p.masking[tag] })
}
