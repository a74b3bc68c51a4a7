package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"firn/scripts/console"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// access is how much a command needs to read.
type access int

const (
	// noEvents is the archive, lineage, check results and ledgers.
	noEvents access = iota
	// eventsIfGranted is event data too, for a person who may read it.
	eventsIfGranted
	// eventsRequired is for a command that shows nothing but event data.
	eventsRequired
)

// roles lists the roles to try, in order.
func (need access) roles(env *config.Env) []sqltext.Ident {
	switch need {
	case eventsRequired:
		return []sqltext.Ident{env.OperatorRole()}
	case eventsIfGranted:
		return []sqltext.Ident{env.OperatorRole(), env.AuditorRole()}
	default:
		return []sqltext.Ident{env.AuditorRole()}
	}
}

func (c *connector) remoteAWS(ctx context.Context, env *config.Env) (aws.Config, error) {
	cloud, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(env.AWS.Region))
	if err == nil {
		_, err = cloud.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return cloud, fmt.Errorf("sign in to the AWS account %s first, or set AWS_PROFILE: %w", env.AWS.Account, err)
	}
	return cloud, nil
}

// remoteInvoke waits for a deployed function. It names it by ARN, so that another
// account's credentials are refused and cannot run that account's namesake.
func (c *connector) remoteInvoke(ctx context.Context, env *config.Env, function config.Function, request, response any) error {
	cloud, err := c.remoteAWS(ctx, env)
	if err != nil {
		return err
	}
	payload, err := json.Marshal(request)
	if err != nil {
		return err
	}
	name := env.FunctionName(function)
	input := &lambda.InvokeInput{FunctionName: new(env.ARN("lambda", "function:"+name)), Payload: payload}
	reply, err := lambda.NewFromConfig(cloud).Invoke(ctx, input)
	if _, absent := errors.AsType[*types.ResourceNotFoundException](err); absent {
		return fmt.Errorf("%s is not deployed: run `cdk deploy -c env=%s`", name, env.Name)
	} else if err != nil {
		return fmt.Errorf("invoke %s: %w", name, err)
	}
	if reply.FunctionError != nil {
		failure := struct{ ErrorMessage string }{string(reply.Payload)}
		_ = json.Unmarshal(reply.Payload, &failure) // or else the whole reply is the message
		return fmt.Errorf("%s: %s", name, failure.ErrorMessage)
	}
	if response == nil {
		return nil
	}
	return json.Unmarshal(reply.Payload, response)
}

// remoteSession signs the person in with the first of the roles that they hold, and with no other.
func (c *connector) remoteSession(ctx context.Context, env *config.Env, tag string, roles ...sqltext.Ident) (*snowflake.Session, error) {
	settings := env.Snowflake
	if c.person == nil {
		c.person = &snowflake.Person{Connection: settings.Connection, Ask: console.SecretPrompt()}
	}
	c.out.progress.Clear()
	return c.person.Open(ctx, snowflake.Options{
		Account: settings.Account, Host: settings.Host, Port: settings.Port, User: settings.Username,
		Warehouse: settings.Warehouse, DB: settings.DB, Schema: settings.Schema, Tag: tag,
	}, roles...)
}
