// Package events holds samples, all made up: event files to load, the payloads that each function is sent, and a
// configuration of Jitsu's to import.
package events

import "embed"

// Files holds files/<load>/<name>.
//
//go:embed files
var Files embed.FS

// Direct holds direct/trips.parquet, and the event with which an existing bucket announces it.
//
//go:embed direct
var Direct embed.FS

// Changes holds two files of inserts, updates and deletes, laid out as AWS DMS writes them.
//
//go:embed changes
var Changes embed.FS

// Stream holds stream/live.json: what Lambda hands the loader from the queue of a load called live.
//
//go:embed stream
var Stream embed.FS

// Payloads holds payloads/<function>/<name>.json.
//
//go:embed payloads
var Payloads embed.FS

// LandingBucket is the bucket that the payloads name: the one of the environment local.
const LandingBucket = "firn-local-landing-000000000000-us-east-1"
