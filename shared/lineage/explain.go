package lineage

import (
	"context"
	"fmt"
	"sync"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Explainer returns a function that tells, for an alert, what lies downstream of a
// table. It fetches the graph once, when first asked, and is safe for concurrent
// use. Where no edges have been derived it says nothing.
func Explainer(env *config.Env) func(context.Context, *snowflake.Session, sqltext.Name) string {
	var once sync.Once
	var graph *Graph
	var err error
	return func(ctx context.Context, session *snowflake.Session, table sqltext.Name) string {
		once.Do(func() {
			var edges []Edge
			edges, err = Reader{Session: session, Env: env}.fetch(ctx, ledger.Period{}, false)
			graph = newGraph(edges)
		})
		command := fmt.Sprintf("`firn impact %s --env %s`", table.Display(), env.Name)
		switch {
		case snowflake.NotFound(err):
			return ""
		case err != nil:
			return fmt.Sprintf("What lies downstream could not be read (%v). Try %s.", err, command)
		}
		var names []string
		for _, node := range graph.Walk(RefOf(table, ""), Downstream).Nodes {
			names = append(names, node.Name)
		}
		if len(names) == 0 {
			return fmt.Sprintf("Nothing downstream is on record; %s tells what may be missing.", command)
		}
		return fmt.Sprintf("Downstream, nearest first: %s. %s tells who reads them, and what may be missing.", some(names), command)
	}
}
