package policy

import (
	"maps"
	"slices"
	"strings"

	"firn/shared/config"
)

// sources is the ARNs of where some loads' files are, and of what encrypts those in existing buckets.
type sources struct{ buckets, folders, keys []string }

func sourcesOf(env *config.Env, chosen func(config.Load) bool) sources {
	buckets, keys := map[string]bool{}, map[string]bool{}
	var s sources
	for _, load := range env.Loads {
		if !chosen(load) {
			continue
		}
		buckets[env.ARN("s3", env.BucketOf(&load))] = true
		s.folders = append(s.folders, Folder(env, load))
		if load.KMSKey != "" {
			keys[load.KMSKey] = true
		}
	}
	s.buckets = slices.Sorted(maps.Keys(buckets))
	s.keys = slices.Sorted(maps.Keys(keys))
	return s
}

// loaderReads lets the loader read each load's folder. Only in the landing bucket may it tag a file.
func loaderReads(env *config.Env) []Statement {
	own := sourcesOf(env, func(l config.Load) bool { return l.Bucket == "" })
	existing := sourcesOf(env, func(l config.Load) bool { return l.Bucket != "" })
	opened := sourcesOf(env, func(l config.Load) bool { return l.Mode != config.Direct })
	return withResources(
		allow(append(existing.buckets, env.ARN("s3", env.LandingBucket())), "s3:ListBucket", "s3:ListBucketVersions"),
		allow(own.folders, "s3:GetObject", "s3:GetObjectVersion", "s3:GetObjectVersionTagging", "s3:PutObjectVersionTagging"),
		allow(existing.folders, "s3:GetObject", "s3:GetObjectVersion"),
		allow(opened.keys, "kms:Decrypt"),
	)
}

// directReads lets Snowflake read the folders of direct loads.
func directReads(env *config.Env) []Statement {
	direct := sourcesOf(env, func(l config.Load) bool { return l.Mode == config.Direct })
	statements := withResources(
		allow(direct.folders, "s3:GetObject", "s3:GetObjectVersion"),
		allow(direct.buckets, "s3:GetBucketLocation"),
		allow(direct.keys, "kms:Decrypt"),
	)
	for _, bucket := range direct.buckets {
		var prefixes []string
		for _, folder := range direct.folders {
			if prefix, inside := strings.CutPrefix(folder, bucket+"/"); inside {
				prefixes = append(prefixes, prefix)
			}
		}
		statements = append(statements, listing(bucket, prefixes))
	}
	return statements
}

func withResources(statements ...Statement) []Statement {
	return slices.DeleteFunc(statements, func(s Statement) bool { return len(s.Resources) == 0 })
}
