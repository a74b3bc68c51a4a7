package stack

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"firn/infra/policy"
)

// newSnowflakeRole makes the role that Snowflake assumes, to load and to seal. Until firn.yaml names
// Snowflake's IAM user, nobody can assume it.
//
// It belongs to the loader's construct, because another logical id would replace it in a deployed stack.
func (s *stack) newSnowflakeRole(loader *function) {
	env := s.env
	conditions := map[string]any{"StringEquals": map[string]any{"sts:ExternalId": env.ExternalID()}}
	trusted := env.Snowflake.IAMUser
	if trusted == "" {
		trusted = env.ARN("iam", "root")
		conditions["Null"] = map[string]any{"sts:ExternalId": "true"}
		if env.ReadsS3() || env.Seals() {
			warning := "snowflake.iam_user is not set, so Snowflake cannot reach S3 to load files or seal the archive: " +
				"run `firn setup --env " + env.Name + " --apply` first"
			awscdk.Annotations_Of(s.Stack).AddWarningV2(new("firn:iam-user"), &warning, nil)
		}
	}
	statements := policy.StageReader(env)
	principal := awsiam.NewArnPrincipal(&trusted).WithConditions(&conditions)
	excuseWildcards(s.newRole(loader.Construct, "StageReader", env.StageReader(), principal, statements), statements)
}
