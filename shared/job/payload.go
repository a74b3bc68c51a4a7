package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"firn/shared/config"
)

// Decode reads one of firn's own payloads into request, a pointer to a struct.
// It refuses a key for which the struct has no field, because a mistyped filter
// would otherwise mean "everything". The key "action" needs no field.
func Decode(payload json.RawMessage, request any) error {
	var object map[string]any
	err := json.Unmarshal(payload, &object)
	if err == nil {
		maps.DeleteFunc(object, func(key string, _ any) bool { return strings.EqualFold(key, "action") })
		err = checkKeys(object, reflect.TypeOf(request))
	}
	if err == nil {
		err = json.Unmarshal(payload, request)
	}
	if err != nil {
		return fmt.Errorf("read the payload: %w", err)
	}
	return nil
}

// checkKeys walks a decoded JSON value beside the type that is to hold it.
func checkKeys(value any, into reflect.Type) error {
	switch into.Kind() {
	case reflect.Pointer:
		return checkKeys(value, into.Elem())
	case reflect.Slice:
		items, _ := value.([]any)
		for _, item := range items {
			if err := checkKeys(item, into.Elem()); err != nil {
				return err
			}
		}
	case reflect.Struct:
		object, _ := value.(map[string]any)
		fields := jsonFields(into)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			field, known := fields[strings.ToLower(key)]
			if !known {
				return unknownKey(key, slices.Sorted(maps.Keys(fields)))
			}
			if err := checkKeys(object[key], field); err != nil {
				return err
			}
		}
	}
	return nil
}

// jsonFields gives the type of each key of a struct. The keys are in lower case, as encoding/json ignores case.
func jsonFields(of reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(of) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && !field.Anonymous && name != "-" {
			fields[strings.ToLower(cmp.Or(name, field.Name))] = field.Type
		}
	}
	return fields
}

func unknownKey(key string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("unknown key %q; this action takes no other key", key)
	}
	if nearest, close := config.Nearest(key, known); close {
		return fmt.Errorf("unknown key %q; did you mean %q?", key, nearest)
	}
	return fmt.Errorf("unknown key %q; use one of %q", key, known)
}
