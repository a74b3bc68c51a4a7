package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"firn/scripts/series"
	"firn/shared/quality/anomaly"
)

// backtestPoint has no range while the detector is learning.
type backtestPoint struct {
	Time    time.Time `json:"time"`
	Value   float64   `json:"value"`
	Low     *float64  `json:"low"`
	High    *float64  `json:"high"`
	Anomaly bool      `json:"anomaly"`
}

func backtestCommand(a *app) *cobra.Command {
	levels := []string{string(anomaly.Low), string(anomaly.Medium), string(anomaly.High)}
	var sensitivity string
	command := &cobra.Command{
		Use:   "backtest FILE.csv",
		Short: "Run the anomaly detector over a series",
		Long: `Judge each timestamp,value row (a count per interval) on the rows before it, as a check would have.
Needs no configuration. Lists the anomalies, or with --json every row, and exits 1 if there are any.`,
		Example: `  firn backtest orders-per-hour.csv
  firn backtest orders-per-hour.csv --sensitivity low --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			sensitivity = strings.ToLower(sensitivity)
			if !slices.Contains(levels, sensitivity) {
				return fmt.Errorf("--sensitivity is %q: use low, medium or high", sensitivity)
			}
			return runBacktest(a.printer, args[0], anomaly.Sensitivity(sensitivity))
		},
	}
	command.Flags().StringVar(&sensitivity, "sensitivity", string(anomaly.Medium), "low, medium or high, which flags the most")
	_ = command.RegisterFlagCompletionFunc("sensitivity", cobra.FixedCompletions(levels, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func runBacktest(out *printer, path string, sensitivity anomaly.Sensitivity) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	rows, err := series.Read(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}

	points := make([]backtestPoint, len(rows))
	judged := 0
	shown := table{header: []string{"time", "value", "low", "high"}}
	for i, v := range anomaly.Counts(rows, sensitivity) {
		points[i] = backtestPoint{Time: rows[i].Time.UTC(), Value: v.Value, Anomaly: v.Anomaly}
		if !v.Learning {
			points[i].Low, points[i].High = &v.Low, &v.High
			judged++
		}
		if v.Anomaly {
			shown.rows = append(shown.rows, []any{points[i].Time, v.Value, v.Low, v.High})
		}
	}
	if err := out.print(points, shown); err != nil {
		return err
	}
	out.say("Anomalies: %d of %d rows judged, after %d to learn from.", len(shown.rows), judged, len(points)-judged)
	if judged == 0 {
		out.warn("Nothing was judged: the detector learns for a week, and 14 rows.")
	}
	if len(shown.rows) > 0 {
		return errFound
	}
	return nil
}
