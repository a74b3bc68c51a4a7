package diff

const onlyDiffering = "WHERE s._HASH IS NULL OR a._HASH IS NULL"

// eventRules keep each distinct row once. A row has changed if no fixed column that is set in both differs.
func (c Comparison) eventRules() rules {
	agree := All(c.Columns.each(func(c Column) string {
		if c.Changing || c.retyped {
			return ""
		}
		return "COALESCE(" + c.known("n.#") + " = " + c.known("o.#") + ", TRUE)"
	})...)
	return rules{
		heldCopy: "1", storedCopy: "1", differing: onlyDiffering,
		sameKey:  agree,
		otherKey: All("EQUAL_NULL(n._AT, o._AT)", agree),
		needsRow: "o._ID IS NULL",
		actions:  c.reviseIfNews(),
	}
}

// revised is the value that the orphan o takes from its mate n. What is not known never overwrites a value.
func revised(c Column) string {
	if c.Changing {
		return "COALESCE(" + c.known("n.#") + ", o.#, n.#)"
	}
	return "COALESCE(o.#, n.#)"
}

func (c Comparison) reviseIfNews() string {
	news := c.Columns.each(func(c Column) string { return "NOT EQUAL_NULL(o.#, " + revised(c) + ")" })
	return "WHEN " + Either(news...) + " THEN 'revise'"
}
