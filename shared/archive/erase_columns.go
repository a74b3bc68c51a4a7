package archive

import (
	"regexp"
	"slices"

	"firn/shared/archive/diff"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/sqltext"
)

var (
	// identifying matches the columns that say who did what, and to which object.
	identifying = regexp.MustCompile(`(^|_)(NAMES?|IDS?|UUID|HASH|BY|OWNER|USERS?|USERNAME|ROLES?|GRANTEE|APPROVERS|IDENTITY|` +
		`DATABASE|DB|CATALOG|SCHEMA|TABLE|WAREHOUSE|TYPE|STATUS|ACTION|PRIVILEGE|ON|TO|ACCESSED|MODIFIED|DDL|REFERENCED)$`)

	// freeText matches the columns that people fill as they like, or that quote data, and those with a person's contact details.
	freeText = regexp.MustCompile(`(^|_)(TEXT|COMMENT|MESSAGE|ERRORS?|DESCRIPTION|DEFINITION|BODY|EXPRESSION|CONDITION|DEFAULT|` +
		`JUSTIFICATION|TITLE|SUBTITLE|DETAILS|RESULTS?|CONFIG|ARGS|COMMAND|PROPERTIES|METADATA|SUGGESTIONS|EMAIL|CONTACT)$|` +
		`^(QUERY_TAG|BIND_VALUES|ALLOWED_VALUES|(TAG_|RETURN_|DEFAULT_)?VALUE|REQUEST_PATH|(FIRST|LAST|DISPLAY)_NAME|` +
		`CONTACT_EMAIL_DISTRIBUTION_LIST|CUSTOMIZED_CONTACT_INFO)$`)
)

// isErasable reports whether an erasure blanks a column of text or JSON. In a view of the catalogue it must be
// known for free text, or be named by the request. In any other view it need only not be known to identify.
func isErasable(view config.View, column sqltext.Ident, named bool) bool {
	switch {
	case slices.Contains(view.Key, column) || column == view.Time:
		return false
	case freeText.MatchString(string(column)):
		return true
	default:
		return (named || !view.Documented) && !identifying.MatchString(string(column))
	}
}

// searchedColumn is a column of a view, with the copies that changes of type have left in its table.
type searchedColumn struct {
	name     sqltext.Ident
	copies   []sqltext.Column
	erasable bool
}

// searchedColumns picks, from a view's columns or its table's, those that a search covers.
func searchedColumns(search erasure.Search, view config.View, columns []sqltext.Column) (searched []searchedColumn) {
	for _, c := range columns {
		name := diff.Original(c.Name)
		if !erasure.IsText(c.Type) || diff.IsReserved(name) || !search.Covers(view.Table, name) {
			continue
		}
		i := slices.IndexFunc(searched, func(other searchedColumn) bool { return other.name == name })
		if i < 0 {
			i = len(searched)
			searched = append(searched, searchedColumn{name: name, erasable: isErasable(view, name, search.Names(view.Table, name))})
		}
		searched[i].copies = append(searched[i].copies, c)
	}
	return searched
}

func onlyErasable(columns []searchedColumn) []searchedColumn {
	return slices.DeleteFunc(columns, func(c searchedColumn) bool { return !c.erasable })
}

// holds is the condition that the column or a copy of it contains a value.
func (c searchedColumn) holds(search erasure.Search) string {
	var conditions []string
	for _, stored := range c.copies {
		conditions = append(conditions, search.Contains(stored.Name.String(), stored.Type))
	}
	return diff.Either(conditions...)
}

// identifies reports whether a column is among those by which an erased row is known in the source.
// A state view with no key has only its fixed columns for that.
func identifies(search erasure.Search, view config.View, c sqltext.Column) bool {
	if view.Kind != config.StateView || len(view.Key) > 0 {
		return c.Name == view.Time || slices.Contains(view.Key, c.Name)
	}
	erasable := erasure.IsText(c.Type) && isErasable(view, c.Name, search.Names(view.Table, c.Name))
	exact := !c.Type.IsSemiStructured() && c.Type.Kind != sqltext.Float
	own := diff.IsReserved(c.Name) || diff.Original(c.Name) != c.Name
	return exact && !erasable && !own && !slices.Contains(view.Changing, c.Name)
}
