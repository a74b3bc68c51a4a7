package dialect

import "firn/shared/sqltext"

// A conversion of an operand whose kind is unknown writes it out four times, so nested ones multiply,
// and DuckDB compiles each copy. The functions in this file pass a known kind on to the whole expression.

// branchesOf returns the arguments of which a function returns one, if it is such a function.
func branchesOf(function string, arguments []term) []term {
	switch function {
	case "COALESCE", "GREATEST", "LEAST":
		return arguments
	case "IFF", "NVL2":
		return arguments[1:]
	case "NULLIF":
		return arguments[:1]
	default:
		return nil
	}
}

// caseBranches returns what follows each THEN and ELSE in the body of a CASE.
func caseBranches(body []term) (branches []term) {
	start := -1
	endBranch := func(end int) {
		if start >= 0 && start < end {
			branches = append(branches, join(body[start:end]))
		}
	}
	for i, each := range body {
		switch {
		case each.isOperator("WHEN"):
			endBranch(i)
			start = -1
		case each.isOperator("THEN"), each.isOperator("ELSE"):
			endBranch(i)
			start = i + 1
		}
	}
	endBranch(len(body))
	return branches
}

// commonKind is the kind of all the branches that are not NULL, or none. A number may be any of several types in DuckDB.
func commonKind(branches []term) (kind sqltext.Kind) {
	for _, branch := range branches {
		switch {
		case branch.kind == nullKind:
		case branch.kind == "" || branch.kind == sqltext.Number || kind != "" && branch.kind != kind:
			return ""
		default:
			kind = branch.kind
		}
	}
	return kind
}

// isConcatenation reports whether the terms are operands with only || between them.
func isConcatenation(terms []term) bool {
	for i, each := range terms {
		if i%2 == 0 && each.operator || i%2 == 1 && !each.isOperator("||") {
			return false
		}
	}
	return len(terms) > 1
}
