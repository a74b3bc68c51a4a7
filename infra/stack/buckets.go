package stack

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"firn/infra/policy"
	"firn/shared/config"
	"firn/shared/load/inbox"
)

// newBucket makes a bucket that outlives the stack, as does its policy, so that
// it stays TLS-only and producers can go on writing. Both are named by constants,
// which is what `cdk deploy --import-existing-resources` needs to take them up again.
func (s *stack) newBucket(scope constructs.Construct, id, name string, lock *config.Lock, rules ...*awss3.LifecycleRule) awss3.Bucket {
	rules = append(rules, &awss3.LifecycleRule{
		Id: new("leftovers"), AbortIncompleteMultipartUploadAfter: seconds(config.Day), ExpiredObjectDeleteMarker: new(true),
	})
	props := &awss3.BucketProps{
		BucketName: &name, RemovalPolicy: awscdk.RemovalPolicy_RETAIN, LifecycleRules: &rules,
		// CloudFormation turns Object Lock on for a bucket that exists, without replacing it.
		ObjectLockDefaultRetention: retention(lock),
		Versioned:                  new(true), EnforceSSL: new(true), Encryption: awss3.BucketEncryption_S3_MANAGED,
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(), ObjectOwnership: awss3.ObjectOwnership_BUCKET_OWNER_ENFORCED,
	}
	if s.key != nil {
		props.Encryption, props.EncryptionKey, props.BucketKeyEnabled = awss3.BucketEncryption_KMS, s.key, new(true)
	}
	bucket := awss3.NewBucket(scope, &id, props)
	bucket.Policy().ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN)
	resource(bucket.Policy()).AddPropertyOverride(new("Bucket"), name)
	excuse(bucket, "AwsSolutions-S1", "Access logs need a further bucket and are left to the account: a CloudTrail trail with S3 data events covers this one.")
	return bucket
}

func (s *stack) newStateBucket() awss3.Bucket {
	// These folders hold rows in transit. A run deletes its files, but that leaves their versions, and it may be killed first.
	inTransit := func(id, prefix string) *awss3.LifecycleRule {
		return &awss3.LifecycleRule{Id: &id, Prefix: &prefix, Expiration: seconds(config.Day), NoncurrentVersionExpiration: seconds(config.Day)}
	}
	return s.newBucket(s.Stack, "State", s.env.StateBucket(), nil,
		inTransit("stage", config.StagePrefix),
		inTransit("unload", config.UnloadPrefix),
		&awss3.LifecycleRule{Id: new("old-versions"), NoncurrentVersionExpiration: seconds(config.OldRecordDays * config.Day)},
	)
}

func (s *stack) newLandingBucket(scope constructs.Construct) awss3.Bucket {
	var rules []*awss3.LifecycleRule
	if after := s.env.AWS.ExpireLanding.Duration; after > 0 {
		// The loader tags a version once it has committed it. No other ever expires.
		rules = append(rules, &awss3.LifecycleRule{
			Id: new("loaded"), TagFilters: &map[string]any{inbox.LoadedTagKey: inbox.LoadedTagValue},
			Expiration: seconds(after), NoncurrentVersionExpiration: seconds(config.Day),
		})
	}
	bucket := s.newBucket(scope, "Landing", s.env.LandingBucket(), nil, rules...)
	for _, l := range s.env.Loads {
		if len(l.Writers) == 0 {
			continue
		}
		statement := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Actions:   jsii.Strings("s3:PutObject", "s3:AbortMultipartUpload", "s3:ListMultipartUploadParts"),
			Resources: jsii.Strings(policy.Folder(s.env, l)),
		})
		for _, writer := range l.Writers {
			statement.AddArnPrincipal(&writer)
		}
		bucket.AddToResourcePolicy(statement)
	}
	return bucket
}
