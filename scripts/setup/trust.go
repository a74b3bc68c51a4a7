package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// DescribeIntegration is the statement that shows which IAM user Snowflake acts as.
func DescribeIntegration(env *config.Env) string {
	return "DESCRIBE INTEGRATION " + env.Integration().String()
}

// IAMUser asks Snowflake for the one part of the trust that firn cannot choose.
func IAMUser(ctx context.Context, session *snowflake.Session, env *config.Env) (arn string, err error) {
	return property(ctx, session, env.Integration(), "STORAGE_AWS_IAM_USER_ARN")
}

func property(ctx context.Context, session *snowflake.Session, integration sqltext.Ident, name string) (value string, err error) {
	err = session.Each(ctx, func(row snowflake.Row) error {
		if row.Text("property") == name {
			value = row.Text("property_value")
		}
		return nil
	}, "DESCRIBE INTEGRATION "+integration.String())
	if err == nil && value == "" {
		err = fmt.Errorf("%s has no %s: is it an integration for another cloud?", integration.Display(), name)
	}
	return value, err
}

// WithIAMUser sets an environment's snowflake.iam_user in the text of firn.yaml,
// where synth can read it without signing in. Every other byte stays as it was,
// which writing the parsed file back would not achieve.
func WithIAMUser(text []byte, envName, arn string) ([]byte, error) {
	errLayout := errors.New("the file is laid out in a way that firn cannot edit")
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return nil, errLayout
	}
	node, path := document.Content[0], []string{"environments", envName, "snowflake", "iam_user"}
	for len(path) > 0 && child(node, path[0]) != nil {
		node, path = child(node, path[0]), path[1:]
	}
	before, rest := splitAt(string(text), node.Line, node.Column)
	entry := fmt.Sprintf("iam_user: %q", arn)
	if len(path) == 2 {
		entry = "snowflake: {" + entry + "}"
	}
	switch {
	case node.Anchor != "" || len(path) > 2:
		return nil, errLayout // an anchor would carry it into other environments
	case len(path) == 0:
		rest = strings.Replace(rest, node.Value, arn, 1)
	case node.Kind != yaml.MappingNode:
		return nil, errLayout
	case node.Style == yaml.FlowStyle:
		rest = strings.Replace(rest, "{", "{"+entry+", ", 1)
	case strings.Contains(before, "\r\n"):
		rest = entry + "\r\n" + strings.Repeat(" ", node.Column-1) + rest
	default:
		rest = entry + "\n" + strings.Repeat(" ", node.Column-1) + rest
	}

	edited := []byte(before + rest)
	file, err := config.Parse("", edited, catalogue.Views())
	if err != nil || !slices.ContainsFunc(file.Envs, func(env *config.Env) bool { return env.Name == envName && env.Snowflake.IAMUser == arn }) {
		return nil, errLayout
	}
	return edited, nil
}

func child(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}

// splitAt cuts text before a line and column, both from 1.
func splitAt(text string, line, column int) (before, rest string) {
	for offset, c := range text {
		switch {
		case line == 1 && column == 1:
			return text[:offset], text[offset:]
		case line == 1:
			column--
		case c == '\n':
			line--
		}
	}
	return text, ""
}
