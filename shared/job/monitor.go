package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const (
	// CreditsTask names the task that watches the resource monitor.
	CreditsTask = string(config.Archiver) + "/credits"
	// WarnAtPercent is how much of the monthly credits may be used before people are warned.
	WarnAtPercent = 80

	creditsKey = "credits"
)

// MonitorGrants lists what WatchCredits needs.
func MonitorGrants(env *config.Env) []snowflake.Grant {
	if env.Snowflake.MonthlyCredits == 0 {
		return nil
	}
	return []snowflake.Grant{{Privilege: "MONITOR", On: "RESOURCE MONITOR", Name: sqltext.Name{Object: env.Monitor()}}}
}

// WatchCredits alerts before the resource monitor stops the warehouses. Snowflake's own notification reaches only
// administrators who have turned it on. The one statement that this sends needs no warehouse.
func WatchCredits(ctx context.Context, run *Run) error {
	quota := run.Env.Snowflake.MonthlyCredits
	if quota == 0 {
		return nil
	}
	// An X-Small warehouse uses at most a credit an hour, so no more than a tenth of the quota goes between two looks.
	every := min(time.Hour, time.Duration(quota)*time.Hour/10)
	_, err := Task[struct{}]{
		Name: CreditsTask,
		Next: func(record *Record[struct{}]) time.Time {
			if record.Succeeded.IsZero() {
				return run.Now()
			}
			return record.Succeeded.Add(every - Tick/2)
		},
		Work: readMonitor,
	}.Do(ctx, run)
	return Unhandled(err)
}

// monitor is a row of SHOW RESOURCE MONITORS.
type monitor struct {
	name        sqltext.Ident
	used, quota float64
}

func readMonitor(ctx context.Context, run *Run, record *Record[struct{}]) error {
	session, err := run.Connect(ctx)
	if err != nil {
		return err
	}
	name := run.Env.Monitor()
	monitors, err := snowflake.Collect(ctx, session, func(row snowflake.Row) monitor {
		return monitor{sqltext.Ident(row.Text("name")), row.Float("used_credits"), row.Float("credit_quota")}
	}, "SHOW RESOURCE MONITORS LIKE "+sqltext.Literal(string(name)))
	if err != nil {
		return err
	}
	// In a LIKE pattern an underscore matches anything.
	i := slices.IndexFunc(monitors, func(m monitor) bool { return m.name == name })
	switch {
	case i < 0:
		record.Raise(creditsKey+"/unseen", alert.Alert{
			Severity: alert.Warn,
			Title:    "firn cannot see the resource monitor " + name.Display(),
			Detail:   "Nobody will be warned before it stops the warehouses.",
			Action:   fmt.Sprintf("Run `firn setup --env %s --apply`.", run.Env.Name),
		})
		return nil
	case monitors[i].quota > 0 && monitors[i].used*100 >= monitors[i].quota*WarnAtPercent:
		record.Raise(creditsKey, monitors[i].alert(run.Env))
	default:
		record.Resolve(creditsKey)
	}
	record.Resolve(creditsKey + "/unseen")
	return nil
}

// alert is an error from the start, so that the routes which take only errors hear of it while there is still time.
func (m monitor) alert(env *config.Env) alert.Alert {
	return alert.Alert{
		Severity: alert.Error,
		Title:    fmt.Sprintf("Over %d%% of this month's credits are used", WarnAtPercent),
		Detail: fmt.Sprintf("The resource monitor %s counted %.2f of %.0f credits. At the limit it suspends the warehouses, "+
			"and nothing is archived, checked or loaded until its next month.", m.name.Display(), m.used, m.quota),
		Action: fmt.Sprintf("Raise snowflake.monthly_credits and run `firn setup --env %s --apply`, or run the jobs less often.", env.Name),
	}
}
