package ops_test

import (
	"slices"
	"testing"
	"time"

	"firn/scripts/health"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/job"
)

func TestPeopleAreWarnedBeforeTheMonitorStopsTheJobs(t *testing.T) {
	t.Parallel()
	const warning = "80% of this month's credits"
	a := sandboxtest.New(t, "archive: {views: [LOGIN_HISTORY]}\nsnowflake: {monthly_credits: 50}")
	a.SandboxOnly()
	problems := func() int {
		status, err := health.Read(t.Context(), a.Env, a.State(), a.Now())
		a.Must(err)
		return len(status.Jobs[slices.IndexFunc(status.Jobs, func(j health.Job) bool { return j.Name == job.CreditsTask })].Problems)
	}
	a.TickAfter(0)
	a.Sent(config.Archiver)

	a.Exec("ALTER RESOURCE MONITOR FIRN_MONITOR SET USED_CREDITS = 39.9")
	a.TickAfter(time.Hour)
	a.ExpectAlerts(warning, 0)
	a.Exec("ALTER RESOURCE MONITOR FIRN_MONITOR SET USED_CREDITS = 40")
	a.ExpectSilence(func() { a.TickAfter(job.Tick) })
	a.TickAfter(time.Hour)
	a.TickAfter(time.Hour)
	a.ExpectAlerts("40.00 of 50 credits", 1)
	a.Equal(problems(), 1)

	a.Exec("ALTER RESOURCE MONITOR FIRN_MONITOR SET CREDIT_QUOTA = 100")
	a.TickAfter(time.Hour)
	a.ExpectAlerts(warning, 2) // the second says that it is over
	a.Equal(problems(), 0)

	a.Exec("REVOKE MONITOR ON RESOURCE MONITOR FIRN_MONITOR FROM ROLE FIRN_ARCHIVER")
	a.TickAfter(time.Hour)
	a.ExpectAlerts("cannot see the resource monitor", 1)

	sent := a.Sent(config.Archiver)
	a.Equal(len(sent), 5)
	a.Equal(slices.ContainsFunc(sent, func(s wire.Statement) bool { return s.UsedWarehouse }), false)
}
