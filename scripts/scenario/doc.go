// Package scenario holds the end-to-end tests and benchmarks, a package for each
// area. They invoke the functions as AWS would and look at the result through SQL
// and the AWS SDK, so `make test-live` can run them on a real account. The words
// that they share are the methods of sandboxtest.Account.
package scenario
