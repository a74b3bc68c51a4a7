# Nothing local may ask a cloud's metadata address who it is.
export AWS_EC2_METADATA_DISABLED = true
export SNOWFLAKE_DISABLE_PLATFORM_DETECTION = true

# Not ./..., which would take in the Go templates under node_modules.
PACKAGES = ./events/... ./functions/... ./infra/... ./scripts/... ./shared/...

# Go records the commit, for firn version, wherever Git can tell it.
BUILDFLAGS = -ldflags='-s -w' -buildvcs=$(shell git rev-parse HEAD >/dev/null 2>&1 && echo auto || echo false)

DIST = dist
RELEASE = firn-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: build install dist demo test test-live test-outside soak bench generate clean

build:
	go build $(BUILDFLAGS) -o bin/firn ./scripts/firn

# Into GOBIN, or else GOPATH/bin.
install:
	go install $(BUILDFLAGS) ./scripts/firn

# The command and the CDK app are for this platform, as the command links DuckDB.
# The functions are built as infra/stack/code.go builds them.
dist: build
	rm -rf "$(DIST)/$(RELEASE)"
	mkdir -p "$(DIST)/$(RELEASE)/functions" "$(DIST)/$(RELEASE)/events"
	GOOS=linux GOARCH=arm64 CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags=lambda.norpc,minicore_disabled \
		-ldflags='-s -w -buildid=' -o "$(DIST)/$(RELEASE)/functions/" ./functions/archiver ./functions/checker ./functions/loader
	cd "$(DIST)/$(RELEASE)/functions" && for f in *; do \
		mv $$f bootstrap && chmod 755 bootstrap && zip -qmX $$f.zip bootstrap || exit; done
	go build -ldflags='-s -w -X main.zips=functions' -buildvcs=false -o "$(DIST)/$(RELEASE)/firn-cdk" ./infra
	go run ./scripts/notices > "$(DIST)/$(RELEASE)/NOTICES.txt"
	cp -R bin/firn README.md CHANGELOG.md docs "$(DIST)/$(RELEASE)"
	cp -R events/files events/jitsu "$(DIST)/$(RELEASE)/events"
	tar -czf "$(DIST)/$(RELEASE).tar.gz" -C "$(DIST)" $(RELEASE)
	rm -rf "$(DIST)/$(RELEASE)"

demo: build
	@bin/firn demo

test:
	FIRN_LIVE_ACCOUNT= go test -timeout 40m $(TESTFLAGS) $(PACKAGES)

# The scenarios and the sandbox's rules, on a real account: see docs/deployment.md.
test-live:
ifdef FIRN_LIVE_ACCOUNT
	go test -count 1 -p 1 -parallel 4 -timeout 12h ./scripts/sandbox ./scripts/scenario/...
else
	@echo "test-live ran nothing: set FIRN_LIVE_ACCOUNT, as docs/deployment.md describes."
endif

# Other people's programs check firn's SQL, binaries and stack. .ci/run installs them.
# The command also runs here as users get it: from make dist, and from make install.
test-outside:
	go test -count 1 -tags outside -run '^TestOutside' -timeout 30m -v ./infra ./scripts/...

# All three functions together, for 30 simulated days of random faults.
soak:
	go test -count 1 -tags soak -run '^TestSoak' -timeout 2h -v ./scripts/scenario/soak
	go test -count 1 -run '^TestSteadyFiles' -v ./scripts/scenario/load -steady.hours 24
	go test -count 1 -run '^TestArchive(ThreeYears|ReadsEveryView)' -v ./scripts/scenario/archive -archive.long

# One package at a time, since they measure. Each fails if it misses its target.
bench:
	go test -p 1 -tags outside -run '^$$' -bench . -benchtime 1x -timeout 1h $(PACKAGES)

# The JSON Schema of firn.yaml, and the golden SQL.
generate:
	go test ./scripts/firn -run TestSchemaIsUpToDate -update
	go test ./scripts/scenario/golden -update

clean:
	rm -rf bin dist cdk.out firn-demo
