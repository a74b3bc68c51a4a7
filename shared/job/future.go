package job

import (
	"cmp"
	"reflect"
	"time"
)

// IsFuture reports whether a stored time of something that has happened is too far ahead of the clock to be believed.
func IsFuture(at, now time.Time) bool { return at.After(now.Add(Tick)) }

// ForgetFuture mends a record that was written by a clock that was ahead, which would otherwise put off its task
// until that time came. The task is due at once, and each later time in the record, the job's own state included,
// becomes the zero time, as if that had never happened. That is safe because the record is only a hint.
func (r *Record[S]) ForgetFuture(now time.Time) {
	if !IsFuture(r.Started, now) && !IsFuture(r.Finished, now) {
		return
	}
	clearTimesAfter(reflect.ValueOf(r), now)
	r.Next = now
	r.Owed = cmp.Or(r.Owed, now)
	for _, problem := range r.Problems {
		problem.Since = cmp.Or(problem.Since, now)
	}
}

// clearTimesAfter walks the exported parts of a value.
func clearTimesAfter(v reflect.Value, now time.Time) {
	if at, isTime := reflect.TypeAssert[time.Time](v); isTime {
		if at.After(now) {
			v.SetZero()
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			clearTimesAfter(v.Elem(), now)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				clearTimesAfter(v.Field(i), now)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			clearTimesAfter(v.Index(i), now)
		}
	case reflect.Map:
		for key, item := range v.Seq2() {
			// A map's item cannot be changed in place.
			changed := reflect.New(item.Type()).Elem()
			changed.Set(item)
			clearTimesAfter(changed, now)
			v.SetMapIndex(key, changed)
		}
	}
}
