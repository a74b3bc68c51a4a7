package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"firn/shared/column"
	"firn/shared/load/batch"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
	"firn/shared/store"
)

const memoryVersion = 1

// Memory is what firn knows of a table's columns beyond what DESCRIBE says. It is kept in
// S3, where reading it needs no warehouse, and by table, so that it outlasts a load's name.
type Memory struct {
	Version int `json:"version"`
	// Fields gives the columns of the fields that made one, and of their twins.
	Fields map[string]string `json:"fields,omitempty"`
	// Waiting lists the columns that are yet to be made, and whose null markers are in _UNMAPPED_DATA.
	Waiting []string `json:"waiting,omitempty"`
	// Columns lacks those of which nobody knows who chose the type.
	Columns sqltext.ByIdent[*ColumnMemory] `json:"columns"`

	state     *store.Store
	key, etag string
}

// ColumnMemory says who chose a column's type.
type ColumnMemory struct {
	Type string `json:"type"`
	// Chosen is set if a person did. Otherwise firn did, and Census counts the column's recent values.
	Chosen bool          `json:"chosen,omitempty"`
	Census column.Census `json:"census,omitzero"`
	// Obstacle is why the column could not be widened, when that was last Tried.
	Obstacle string    `json:"obstacle,omitempty"`
	Tried    time.Time `json:"tried,omitzero"`
}

// ReadMemory reads what is remembered of a table that has the given columns.
// If firn has never loaded into it, then what was remembered is of a former table, and any column is a person's.
func ReadMemory(ctx context.Context, state *store.Store, table sqltext.Name, has batch.Columns) (_ *Memory, err error) {
	m := &Memory{state: state, key: memoryKey(table)}
	m.etag, err = state.Read(ctx, m.key, m)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if m.Version > memoryVersion {
		return nil, fmt.Errorf("the record of the columns of %s is from a later release: upgrade firn", table.Display())
	}
	m.Version = memoryVersion
	if m.Columns == nil {
		m.Columns = map[sqltext.Ident]*ColumnMemory{}
	}
	if _, loaded := has[ColumnUnmapped]; !loaded {
		m.Fields, m.Waiting = nil, nil
		clear(m.Columns)
		for name, t := range has {
			m.Choose(sqltext.Column{Name: name, Type: t})
		}
	}
	return m, nil
}

// ForgetMemory removes what is remembered of a table.
func ForgetMemory(ctx context.Context, state *store.Store, table sqltext.Name) error {
	return state.Delete(ctx, memoryKey(table))
}

func memoryKey(table sqltext.Name) string {
	return "loads/@tables/" + url.PathEscape(table.Display()) + ".json"
}

// Save fails with store.ErrChanged if the load's lease has passed to another run.
func (m *Memory) Save(ctx context.Context) error {
	etag, err := m.state.Swap(ctx, m.key, m, m.etag)
	if err == nil {
		m.etag = etag
	}
	return err
}

// Choose notes that a person chose a column's type.
func (m *Memory) Choose(c sqltext.Column) {
	m.Columns[c.Name] = &ColumnMemory{Type: c.Type.String(), Chosen: true}
}

// Inferred returns what is remembered of a column whose present type firn chose, and otherwise nil.
func (m *Memory) Inferred(c sqltext.Column) *ColumnMemory {
	if known := m.Columns[c.Name]; known != nil && !known.Chosen && known.Type == c.Type.String() {
		return known
	}
	return nil
}

// ForReader returns the part that decides how records are read.
func (m *Memory) ForReader() flatten.Memory {
	chosen := map[string]bool{}
	for name, known := range m.Columns {
		chosen[string(name)] = known.Chosen
	}
	return flatten.Memory{Fields: m.Fields, Chosen: chosen}
}

// Expect notes the columns and names that a share will give the table, and reports whether any are new.
// They must be saved before the commit, as the run may end there.
func (m *Memory) Expect(share *batch.Share) (changed bool) {
	const maxWaiting = 1000
	changed = !maps.Equal(m.Fields, share.Fields)
	m.Fields = share.Fields
	for _, c := range share.Columns {
		_, existed := share.Had[c.Name]
		switch {
		case existed:
			continue
		case share.Pinned[c.Name]:
			m.Choose(c)
		default:
			m.Columns[c.Name] = &ColumnMemory{Type: c.Type.String(), Census: share.Censuses[c.Name]}
		}
		changed = true
	}
	for _, name := range share.Waiting {
		if len(m.Waiting) < maxWaiting && !slices.Contains(m.Waiting, name) {
			m.Waiting = append(m.Waiting, name)
			changed = true
		}
	}
	_, loaded := share.Had[ColumnUnmapped]
	return changed || !loaded
}

// Count adds the values of a committed share to the columns that the table had, and reports whether there were any.
func (m *Memory) Count(share *batch.Share) (changed bool) {
	for _, c := range share.Columns {
		_, existed := share.Had[c.Name]
		if known := m.Inferred(c); known != nil && existed {
			known.Census = known.Census.Then(share.Censuses[c.Name])
			changed = true
		}
	}
	return changed
}
