package stack

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/jsii-runtime-go"

	"firn/shared/config"
)

// newEvidenceBucket makes the bucket even while nothing is sealed. It outlives its place in the stack,
// so its name would otherwise be taken when sealing is switched on again.
func (s *stack) newEvidenceBucket() awss3.Bucket {
	bucket := s.newBucket(s.Stack, "Evidence", s.env.EvidenceBucket(), s.env.Evidence.Lock, &awss3.LifecycleRule{
		Id: new("old-data"), Prefix: new(config.EvidenceData), NoncurrentVersionExpiration: seconds(config.OldVersionDays * config.Day),
	})

	denyOnManifests := func(conditions *map[string]any, actions ...string) {
		bucket.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Effect: awsiam.Effect_DENY, Principals: &[]awsiam.IPrincipal{awsiam.NewAnyPrincipal()},
			Actions: jsii.Strings(actions...), Conditions: conditions,
			Resources: jsii.Strings(s.env.ARN("s3", s.env.EvidenceBucket()) + "/" + config.EvidenceManifests + "*"),
		}))
	}
	// A delete marker would let the next conditional write take the manifest's key.
	denyOnManifests(nil, "s3:DeleteObject", "s3:DeleteObjectVersion")
	// https://docs.aws.amazon.com/AmazonS3/latest/userguide/conditional-writes-enforce.html
	denyOnManifests(&map[string]any{"Null": map[string]any{"s3:if-none-match": "true"}}, "s3:PutObject")
	return bucket
}

func retention(lock *config.Lock) awss3.ObjectLockRetention {
	switch {
	case lock == nil:
		return nil
	case lock.Mode == "compliance":
		return awss3.ObjectLockRetention_Compliance(seconds(lock.Period.Duration))
	default:
		return awss3.ObjectLockRetention_Governance(seconds(lock.Period.Duration))
	}
}
