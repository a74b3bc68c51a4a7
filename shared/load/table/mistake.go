package table

import (
	"errors"
	"fmt"

	"firn/shared/snowflake"
)

// Mistake is an error in what was asked, and so no reason to alert or to retry.
type Mistake string

func (m Mistake) Error() string { return string(m) }

func mistakef(format string, args ...any) error { return Mistake(fmt.Sprintf(format, args...)) }

// asMistake turns the refusal of a tagged or masked column into a Mistake, and leaves any other error as it is.
func asMistake(err error) error {
	protected, ok := errors.AsType[*snowflake.ProtectedError](err)
	switch {
	case !ok:
		return err
	case protected.Inherited:
		return mistakef("%v: if it does not for the loader's role, run firn retype with --unmasked", protected)
	default:
		return Mistake(protected.Error())
	}
}
