package flatten

import (
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/load/decode"
)

// Redact returns JSON text, which may be malformed, with null for each value that o.Drop forbids to store.
func (o Options) Redact(text string) (string, error) {
	rules, err := newRules(o)
	if err != nil || len(o.Drop) == 0 {
		return text, err
	}
	return string(decode.Mask([]byte(text), "", rules.hide(true))), nil
}

// hide returns the test for dropped fields in raw text. A malformed record has no reliable paths, so there the key alone decides.
func (r *rules) hide(malformed bool) decode.Hide {
	return func(path, key string) bool {
		return r.dropped.Covers(path) || r.dropped.Covers(strings.TrimPrefix(path, r.Decode.Records+".")) ||
			malformed && r.lastKeys.Covers(key)
	}
}

// hideInRecord is hide for the current record, or nil if nothing is dropped. It spares the twin of a dropped field,
// which a replay would otherwise lose.
func (w *worker) hideInRecord(malformed bool) decode.Hide {
	if w.dropped.Empty() {
		return nil
	}
	hide := w.hide(malformed)
	return func(path, key string) bool {
		if !hide(path, key) {
			return false
		}
		w.meet(path)
		twins := w.idsOf(w.sideBySide(nil, w.columnOf(path)))
		return !slices.Contains(twins, path) || !w.dropped.Names(path, nil) || w.dropped.Names(path, twins) || w.dropped.Inside(path)
	}
}

// mask takes dropped fields out of a value that is stored as JSON.
func (w *worker) mask(v *decode.Field) {
	if v.Kind.IsJSON() || v.Kind == column.Cell && decode.Classify(v.Text).IsJSON() {
		v.Text = decode.Mask(v.Text, v.Path.Name, w.hideInRecord(false))
	}
}

// meet takes the entries of Options.Drop that cover a path out of w.unmet.
func (w *worker) meet(path string) {
	w.unmet = slices.DeleteFunc(w.unmet, func(entry string) bool {
		return column.NewFields(w.columnOf, []string{entry}).Covers(path)
	})
}

// unmetDrops returns the entries of Options.Drop that named nothing in the batch, and so may be mistyped.
func (p *pass) unmetDrops() []string {
	return slices.DeleteFunc(slices.Clone(p.rules.Drop), func(entry string) bool {
		met := slices.ContainsFunc(p.workers, func(w *worker) bool { return !slices.Contains(w.unmet, entry) })
		return met || p.rules.dropped.Inside(entry)
	})
}
