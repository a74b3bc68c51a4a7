// Command infra is the CDK app: a stack for each environment of firn.yaml.
//
//	cdk deploy -c env=prod [-c config=path/to/firn.yaml]
package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"firn/infra/stack"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

func main() {
	err := synth(awscdk.NewApp(nil))
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func synth(app awscdk.App) error {
	setting := func(key string) string {
		value, _ := app.Node().TryGetContext(&key).(string)
		return value
	}
	envs, err := chooseEnvs(cmp.Or(setting("config"), "firn.yaml"), setting("env"))
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "firn-bundles-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	bundler := stack.NewBundler(work)
	for _, env := range envs {
		if _, err := stack.New(app, env, bundler); err != nil {
			return err
		}
	}
	app.Synth(nil)
	return nil
}

// chooseEnvs takes every deployed environment if none is named, which is what
// `cdk list` and `cdk bootstrap` want.
func chooseEnvs(path, name string) ([]*config.Env, error) {
	file, err := config.Read(path, catalogue.Views())
	switch {
	case err != nil:
		return nil, err
	case name == config.Local:
		return nil, fmt.Errorf("the environment local runs on this machine and is never deployed: name another from %s", path)
	case name != "":
		env, err := file.Env(name)
		return []*config.Env{env}, err
	case len(file.Envs) == 1:
		return nil, fmt.Errorf("%s has no environment to deploy: add one under environments", path)
	default:
		return file.Envs[1:], nil
	}
}
