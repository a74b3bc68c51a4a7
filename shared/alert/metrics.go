package alert

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
)

// Where CloudWatch files the metrics. There is one dimension, the Lambda
// function's name, since each further value would be billed as a metric of its own.
const (
	Namespace = "firn"
	Dimension = "Function"
)

// WriteMetrics prints one invocation's figures in CloudWatch's embedded metric
// format. A name that ends in Seconds or Bytes has that unit.
func WriteMetrics(w io.Writer, env *config.Env, function config.Function, now time.Time, values map[string]float64) error {
	if len(values) == 0 {
		return nil
	}
	document := map[string]any{Dimension: env.FunctionName(function)}
	var metrics []map[string]string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		metric := map[string]string{"Name": name, "Unit": "Count"}
		for _, unit := range []string{"Seconds", "Bytes"} {
			if strings.HasSuffix(name, unit) {
				metric["Unit"] = unit
			}
		}
		document[name] = values[name]
		metrics = append(metrics, metric)
	}
	document["_aws"] = map[string]any{
		"Timestamp":         now.UnixMilli(),
		"CloudWatchMetrics": []any{map[string]any{"Namespace": Namespace, "Dimensions": [][]string{{Dimension}}, "Metrics": metrics}},
	}
	return json.NewEncoder(w).Encode(document)
}
