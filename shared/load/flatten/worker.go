package flatten

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// maxRoutes bounds what a worker remembers of a template's results.
const maxRoutes = 4096

// worker turns records into staged rows. It keeps its own copy of what it has asked the schema.
type worker struct {
	*rules
	tally
	files  []File
	schema *schema
	parser *decode.Parser
	fields []field // by Path.ID
	views  []view  // by table number
	routes map[string]route

	namesakes namesakes
	twins     []*decode.Path
	unmet     []string // the entries of Drop that have named no field so far

	chunk *chunk
	file  currentFile

	conventions column.Conventions // for the current record
	cells       []cell             // the row being written
	cellText    []byte             // the text of those cells that the record does not hold as they are
	scratch     []byte
	notable     []*decode.Field // the record's watched values and arrays, so that no check need look at them all
	slots       []*decode.Field // the record's values, by the slot of their column
	unmapped    []misfit

	hints     []decode.Field // the current record's type hints
	hintTexts map[string]*sqltext.Type
}

type route struct {
	table *table
	err   error
}

func newWorker(files []File, s *schema) *worker {
	w := &worker{rules: s.rules, tally: newTally(), files: files, schema: s, routes: map[string]route{}}
	w.conventions = w.Conventions()
	w.file.index = -1
	w.unmet = slices.Clone(w.Drop)
	w.parser = decode.NewParser(func(path *decode.Path) decode.Treatment {
		if path.ID == 0 {
			clear(w.views)
			w.namesakes = namesakes{}
		}
		f, treatment := w.field(path)
		w.fields = append(w.fields[:path.ID], f)
		w.namesakes.add(f.name, path)
		w.meet(path.Name)
		return treatment
	})
	return w
}

func (w *worker) flatten(ctx context.Context, c *chunk) error {
	w.chunk = c
	for i := range c.records {
		rec := &c.records[i]
		w.enter(rec.file)
		if err := w.record(ctx, &rec.Record); err != nil {
			return err
		}
	}
	if len(c.text) > chunkBytes { // the buffers grew for one huge record
		w.cells, w.cellText, w.scratch = nil, nil, nil
	}
	return nil
}

func (w *worker) record(ctx context.Context, rec *decode.Record) error {
	values, err := w.parser.Parse(rec)
	if err == nil {
		return w.event(ctx, rec, values)
	}
	for part := range rec.Split() {
		values, err := w.parser.Parse(&part)
		if err != nil {
			w.quarantine(&part, err, w.hideInRecord(true))
			continue
		}
		if err := w.event(ctx, &part, values); err != nil {
			return err
		}
	}
	return nil
}

// event writes a well-formed record as a row, or as a bad record if the load refuses it.
func (w *worker) event(ctx context.Context, rec *decode.Record, values []decode.Field) error {
	w.conventions.DecimalMark = w.Decode.DecimalMark
	if w.conventions.DecimalMark == "" && rec.DecimalComma() {
		w.conventions.DecimalMark = ","
	}
	values = w.addPartitions(values)
	if w.Naming == column.Jitsu {
		values = w.setHintsAside(values)
	}
	w.notable = w.notable[:0]
	for i := range values {
		v := &values[i]
		f := &w.fields[v.Path.ID]
		if f.masked {
			w.mask(v)
		}
		if f.watched || v.Kind.IsJSON() {
			w.notable = append(w.notable, v)
		}
	}
	t, err := w.route(ctx)
	if wrapper := w.checkWrapper(rec, t); wrapper != nil {
		err = refusal{wrapper}
	}
	if err == nil {
		err = w.row(ctx, rec, t, values)
	}
	if reason, refused := errors.AsType[refusal](err); refused {
		w.quarantine(rec, reason, w.hideInRecord(false))
		return nil
	}
	return err
}

// route returns the current record's table.
func (w *worker) route(ctx context.Context) (_ *table, err error) {
	w.scratch, err = w.template.fill(w.scratch[:0], &w.conventions, func(field, columnName string) []byte {
		if v := w.winner(field, columnName); v != nil && !v.Kind.IsJSON() {
			return bytes.TrimSpace(v.Text)
		}
		return nil
	})
	if err != nil {
		return nil, refusal{err}
	}
	r, ok := w.routes[string(w.scratch)]
	if !ok {
		if err := await(ctx, w.chunk.turn); err != nil {
			return nil, err
		}
		name := string(w.scratch)
		if len(w.template.columns) > 0 {
			name = w.Naming.Column(name)
		}
		if len(w.routes) == maxRoutes {
			clear(w.routes)
		}
		r.table, r.err = w.schema.table(ctx, name)
		w.routes[string(w.scratch)] = r
	}
	return r.table, r.err
}

// winner returns the value of a field that names the table, in that spelling or else in another, or nil.
func (w *worker) winner(field, columnName string) (best *decode.Field) {
	for _, v := range w.notable {
		if w.fields[v.Path.ID].name != columnName {
			continue
		}
		if best == nil || v.Path.Name == field || best.Path.Name != field && precedence(v.Path, best.Path) <= 0 {
			best = v
		}
	}
	return best
}

// checkWrapper refuses what is more likely many events than one. Loaded as one row, the file would count as done;
// from quarantine, it can be replayed once the setting is right. t may be nil.
func (w *worker) checkWrapper(rec *decode.Record, t *table) error {
	records := w.Decode.Records
	for _, v := range w.notable {
		path, name := v.Path.Name, w.fields[v.Path.ID].name
		suspect := path == "batch" || path == "Records" ||
			records != "" && (path == records || v.Path.Depth == 1 && !rec.Wrapped())
		if !suspect || !v.Kind.IsJSON() || v.Text[0] != '[' || bytes.TrimSpace(v.Text[1:])[0] != '{' {
			continue
		}
		if !w.pinned.Has(name) && !w.dropped.Has(name) && (t == nil || t.columns[name] == sqltext.Type{}) {
			return fmt.Errorf("%.255q looks like a list of events; set records: to it if so, "+
				"or pin it as VARIANT under columns to keep it in one row", path)
		}
	}
	return nil
}

// begin starts a row with the fields that all rows have, up to FieldOffset.
func (w *worker) begin(table int, rec *decode.Record) {
	w.cellText = w.cellText[:0]
	w.cells = append(w.cells[:0], w.number(int64(table)), w.file.indexCell, w.file.nameCell, w.number(rec.Line), w.number(rec.Offset))
}

func (w *worker) number(n int64) cell {
	start := len(w.cellText)
	w.cellText = strconv.AppendInt(w.cellText, n, 10)
	return plainCell(w.cellText[start:])
}

func (w *worker) quarantine(rec *decode.Record, reason error, hide decode.Hide) {
	fragment := rec.Fragment(hide)
	w.begin(0, rec)
	w.cells = append(w.cells, textCell([]byte(reason.Error())), textCell([]byte(fragment.Raw)), optionalCell(fragment.Context))
	w.chunk.out.add(w.cells)
	w.countBad(rec, reason)
	w.current.Cut = w.current.Cut || fragment.Cut
}
