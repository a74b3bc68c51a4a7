// Command infra is the CDK app: a stack for each environment of firn.yaml. The release archive has it as firn-cdk.
//
//	cdk deploy -c env=prod [-c config=path/to/firn.yaml]
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"firn/infra/stack"
	"firn/shared/config"
)

// zips names the folder beside this program that holds the functions' code. `make dist` sets it.
// Without it the functions are compiled from the checkout.
var zips string

func main() {
	err := run()
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func run() error {
	if os.Getenv("CDK_OUTDIR") == "" {
		return errors.New("this is firn's CDK app, which cdk runs: write a cdk.json with `firn init`, then run `cdk deploy -c env=NAME`")
	}
	code, err := findCode()
	if err != nil {
		return err
	}
	return synth(awscdk.NewApp(nil), code)
}

func findCode() (stack.Code, error) {
	if zips == "" {
		return stack.FromSource(), nil
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	program, err = filepath.EvalSymlinks(program) // PATH may hold only a link to it
	return stack.FromRelease(filepath.Join(filepath.Dir(program), zips)), err
}

func synth(app awscdk.App, code stack.Code) error {
	setting := func(key string) string {
		value, _ := app.Node().TryGetContext(&key).(string)
		return value
	}
	envs, err := chooseEnvs(cmp.Or(setting("config"), "firn.yaml"), setting("env"))
	if err != nil {
		return err
	}
	for _, env := range envs {
		if _, err := stack.New(app, env, code); err != nil {
			return err
		}
	}
	app.Synth(nil)
	return nil
}

// chooseEnvs takes every deployed environment if none is named, which is what
// `cdk list` and `cdk bootstrap` want.
func chooseEnvs(path, name string) ([]*config.Env, error) {
	file, err := stack.ReadConfig(path)
	switch {
	case err != nil:
		return nil, err
	case name != "":
		env, err := file.Env(name)
		return []*config.Env{env}, err
	case len(file.Envs) == 1:
		return nil, fmt.Errorf("%s has no environment to deploy: add one under environments", path)
	default:
		return file.Envs[1:], nil
	}
}
