package stack

import (
	"encoding/json"
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"firn/infra/policy"
)

// maxPolicySize is IAM's limit on a role's inline policies, in characters:
// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_iam-quotas.html
const maxPolicySize = 10_240

// newRole makes a role with one inline policy, so that nothing can use the role
// before its policy is in place.
func (s *stack) newRole(scope constructs.Construct, id, name string, trusted awsiam.IPrincipal, allowed []policy.Statement) awsiam.Role {
	document := awsiam.NewPolicyDocument(nil)
	for _, statement := range allowed {
		props := &awsiam.PolicyStatementProps{
			Actions: jsii.Strings(statement.Actions...), Resources: jsii.Strings(statement.Resources...),
		}
		if statement.Conditions != nil {
			props.Conditions = &statement.Conditions
		}
		document.AddStatements(awsiam.NewPolicyStatement(props))
	}
	s.refusals = append(s.refusals, checkSize(name, document))
	return awsiam.NewRole(scope, &id, &awsiam.RoleProps{
		RoleName: &name, AssumedBy: trusted, InlinePolicies: &map[string]awsiam.PolicyDocument{"firn": document},
	})
}

// checkSize refuses a policy that IAM would refuse halfway through a deploy. A shorter one would have to
// allow more than the loads' own folders.
func checkSize(role string, document awsiam.PolicyDocument) error {
	text, err := json.Marshal(document.ToJSON())
	if err != nil || len(text) <= maxPolicySize {
		return err
	}
	return fmt.Errorf("the policy of the role %s names each load's folder, which takes %d characters where IAM allows %d: "+
		"shorten the loads' prefixes, or move some loads to another environment", role, len(text), maxPolicySize)
}
