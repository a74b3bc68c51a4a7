package lineage

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// shareRecord is the DETAIL of a change to a share.
type shareRecord struct {
	Operation  string
	Properties struct {
		AccountsToAdd, AccountsToSet, AccountsToRemove property[[]string]
		Grant, Revoke                                  property[shareGrant]
	}
}

type shareGrant struct {
	Roles       []string `json:"ROLES"`
	Domain      string   `json:"SECURABLE_OBJECT_DOMAIN"`
	Name        string   `json:"SECURABLE_OBJECT_NAME"`
	Scope       string   `json:"SECURABLE_OBJECT_SCOPE"`
	ScopeDomain string   `json:"SECURABLE_OBJECT_SCOPE_DOMAIN"`
}

// property reads a property in both of its forms; see Property.
type property[T any] struct{ Value *T }

func (p *property[T]) UnmarshalJSON(text []byte) error {
	var wrapped struct{ Value *T }
	if json.Unmarshal(text, &wrapped) == nil && wrapped.Value != nil {
		p.Value = wrapped.Value
		return nil
	}
	return json.Unmarshal(text, &p.Value)
}

// recordedShares replays the DDL records of shares.
func (f *fetch) recordedShares(b *builder) []Edge {
	query := sqltext.Fill(`
		SELECT OBJECT_NAME, DETAIL, SEEN, QUERY_ID
		FROM {changes}
		WHERE KIND = {kind} AND {known}
		ORDER BY SEEN, QUERY_ID`, sqltext.Parts{"changes": f.changes, "kind": sqltext.Literal(string(shareAltered)), "known": f.known("SEEN")})
	log := shareLog{names: b.names, since: f.period.Since, held: map[[2]Ref]Edge{}}
	f.each(query, func(row snowflake.Row) {
		change := Edge{Kind: Share, First: row.Time("SEEN"), QueryID: row.Text("QUERY_ID")}
		share := Ref{Object: Canonical(row.Text("OBJECT_NAME"))}
		if !log.apply(share, row.Text("DETAIL"), change) {
			b.lacks("a DDL record of the share " + share.Object + " has a shape that firn cannot read: see query " + change.QueryID)
		}
	})
	return slices.Collect(maps.Values(log.held))
}

// shareLog holds what shares hold, and their accounts. What ended since the period's start stays in it.
type shareLog struct {
	names *Names
	since time.Time
	held  map[[2]Ref]Edge
}

// apply takes in one record, which change dates, and reports whether it could be read.
func (l shareLog) apply(share Ref, detail string, change Edge) bool {
	var record shareRecord
	if json.Unmarshal([]byte(strings.Replace(detail, `"properties":[]`, `"properties":{}`, 1)), &record) != nil {
		return false
	}
	p := record.Properties
	emptied := record.Operation == "DROP" || record.Operation == "REPLACE"
	for _, e := range l.held {
		if emptied && e.Target == share || (emptied || p.AccountsToSet.Value != nil) && e.Source == share {
			l.end(e, change.First)
		}
	}
	granted, revoked := l.grants(share, p.Grant.Value, change), l.grants(share, p.Revoke.Value, change)
	added := append(accounts(share, p.AccountsToAdd.Value, change), accounts(share, p.AccountsToSet.Value, change)...)
	removed := accounts(share, p.AccountsToRemove.Value, change)
	for _, e := range append(granted, added...) {
		l.held[[2]Ref{e.Source, e.Target}] = e
	}
	for _, e := range append(revoked, removed...) {
		l.end(e, change.First)
	}
	if record.Operation == "GRANT" || record.Operation == "REVOKE" {
		grant := cmp.Or(p.Grant.Value, p.Revoke.Value, &shareGrant{})
		return grant.Name != "" || grant.Scope != "" || grant.Roles != nil
	}
	namesAccounts := p.AccountsToAdd.Value != nil || p.AccountsToSet.Value != nil || p.AccountsToRemove.Value != nil
	return namesAccounts || !strings.Contains(strings.ToLower(detail), `accounts":`)
}

func (l shareLog) end(e Edge, at time.Time) {
	if l.since.IsZero() || at.Before(l.since) {
		delete(l.held, [2]Ref{e.Source, e.Target})
	}
}

// grants lists what a grant puts into a share. USAGE of a database or schema alone shares no data.
func (l shareLog) grants(share Ref, grant *shareGrant, e Edge) (edges []Edge) {
	if grant == nil {
		return nil
	}
	e.Target, e.TargetDomain = share, shareDomain
	add := func(name, domain string) {
		e.Source, e.SourceDomain = l.names.Current(Ref{Object: Canonical(name)}, e.First), domain
		edges = append(edges, e)
	}
	for _, role := range grant.Roles {
		add(role, databaseRoleDomain)
	}
	domain := strings.ToUpper(strings.ReplaceAll(grant.Domain, "_", " "))
	switch {
	case isContainer(domain):
	case grant.Name != "":
		add(grant.Name, domain)
	case grant.Scope != "":
		add(grant.Scope, strings.ToUpper(grant.ScopeDomain))
	}
	return edges
}

func accounts(share Ref, names *[]string, e Edge) (edges []Edge) {
	if names == nil {
		return nil
	}
	for _, name := range *names {
		e.Source, e.SourceDomain = share, shareDomain
		e.Target, e.TargetDomain = Ref{Object: strings.ToUpper(name)}, accountDomain
		edges = append(edges, e)
	}
	return edges
}
