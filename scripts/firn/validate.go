package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"firn/scripts/setup"
	"firn/shared/config"
)

type validation struct {
	Valid        bool            `json:"valid"`
	Mistakes     config.Mistakes `json:"mistakes,omitempty"`
	Environments []validatedEnv  `json:"environments,omitempty"`
}

type validatedEnv struct {
	Name string `json:"name"`
	// Credits is the least for 30 days, over all its warehouses.
	Credits    float64       `json:"least_monthly_credits"`
	Warehouses []setup.Spend `json:"warehouses"`
	Warnings   []string      `json:"warnings,omitempty"`
}

func validateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "validate",
		Short: "Check firn.yaml, and show the least that its schedules will cost",
		Long: `Check every environment of the file, and that no two of them clash. It signs in to nothing.

The credits are those of 30 days on X-Small warehouses, if no run took over the minute that
each wake-up is billed: first for the schedules alone, and then with files that never pause
for as long as their load's "every". With --env, only that environment's are shown.`,
		Example: "  firn validate\n  firn validate --env prod --json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return validateConfig(a) },
	}
}

func validateConfig(a *app) error {
	if _, err := os.Stat(a.configPath); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s does not exist: name another file with --config, or write one with `firn init`", a.configPath)
	}
	chosen, err := a.env()
	if mistakes, ok := errors.AsType[config.Mistakes](err); ok {
		return errors.Join(a.print(validation{Mistakes: mistakes}, table{}), mistakes)
	} else if err != nil {
		return err
	}
	envs := a.config.Envs
	if a.flags.Changed("env") {
		envs = []*config.Env{chosen}
	} else if len(envs) > 1 {
		envs = envs[1:] // local costs nothing
	}

	result := validation{Valid: true}
	costs := table{header: []string{
		"Environment", "Warehouse", "Wake-ups", "Least credits a month", "Wake-ups with steady files", "Credits with steady files",
	}}
	for _, env := range envs {
		summary := validatedEnv{Name: env.Name, Warehouses: setup.LeastSpend(env, a.now())}
		for _, spend := range summary.Warehouses {
			summary.Credits += spend.Credits
			costs.rows = append(costs.rows, []any{
				env.Name, spend.Warehouse.Display(), spend.WakeUps, hundredths(spend.Credits), spend.BusyWakeUps, hundredths(spend.BusyCredits),
			})
		}
		summary.Warnings = slices.Concat(quotaWarnings(env, summary.Warehouses), warningsFor(env))
		for _, warning := range summary.Warnings {
			a.warn("warning: %s: %s", env.Name, warning)
		}
		result.Environments = append(result.Environments, summary)
	}
	a.say("%s is valid.", a.configPath)
	return a.print(result, costs)
}

func hundredths(number float64) float64 { return math.Round(number*100) / 100 }

// quotaWarnings tells of a resource monitor that would stop the jobs before the month is out.
func quotaWarnings(env *config.Env, spends []setup.Spend) []string {
	var least, withFiles float64
	for _, spend := range spends {
		least += spend.Credits
		withFiles += spend.BusyCredits
	}
	var need string
	switch quota := float64(env.Snowflake.MonthlyCredits); {
	case quota == 0 || quota >= withFiles:
		return nil
	case least == withFiles:
		need = fmt.Sprintf("the schedules need at least %.0f credits a month", math.Ceil(least))
	default:
		need = fmt.Sprintf("the schedules and loads can spend %.0f credits a month if files keep coming", math.Ceil(withFiles))
	}
	return []string{fmt.Sprintf("%s, and snowflake.monthly_credits stops every job at %d: raise it, or run them less often",
		need, env.Snowflake.MonthlyCredits)}
}

// warningsFor lists what is allowed, and will not work as people expect once deployed.
func warningsFor(env *config.Env) (warnings []string) {
	warn := func(holds bool, format string, args ...any) {
		if holds {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	for _, stream := range env.Streams() {
		warn(stream.Every.Duration <= 2*time.Minute,
			"the load %s is in stream mode, which keeps a warehouse running all day while events keep coming: 24 credits a day on X-Small, where every: 15m costs 1.6", stream.Name)
	}
	if env.Name == config.Local {
		return warnings
	}
	settings, alerts := env.Snowflake, env.Alerts
	warn(len(alerts.Email)+len(alerts.Topic)+len(alerts.Slack) == 0, "nobody will hear of trouble: set alerts.email, alerts.topic or alerts.slack")
	warn(len(env.Checks) > 0 && env.Quality.Role == "", "the checker can read none of your tables: set quality.role to a role that can")
	warn((env.ReadsS3() || env.Seals()) && settings.IAMUser == "",
		"nothing will load or be sealed until snowflake.iam_user is set, which `firn setup --env %s --apply` does", env.Name)
	warn(settings.Auth.Method == config.AuthPassword, "Snowflake is ending passwords for service users: use workload_identity or key_pair")
	warn(env.UsesNativeEngine(), "Snowflake bills native DMFs apart, on top of these credits")
	return warnings
}
