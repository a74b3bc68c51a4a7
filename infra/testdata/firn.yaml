aws: {account: "123456789012", region: us-east-1}
snowflake: {account: myorg-main}
archive: {views: [LOGIN_HISTORY]}
checks:
  - table: SHOP.PUBLIC.ORDERS
    rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]
loads: [{name: web}]

environments:
  # Every default.
  dev:
    snowflake: {db: FIRN_DEV}

  # Every option.
  prod:
    aws:
      tags: {team: data}
      log_retention: 1y
      expire_landing: 30d
      kms_key: arn:aws:kms:us-east-1:123456789012:key/0f1e2d3c-0000-4000-8000-000000000001
      permissions_boundary: guardrail
      vpc: {subnets: [subnet-0123456789abcdef0], security_groups: [sg-0123456789abcdef0]}
    snowflake:
      auth: key_pair
      iam_user: arn:aws:iam::999988887777:user/abc10000-s
    archive:
      schedule: 0 1 * * MON America/Chicago
    evidence:
      lock: {mode: compliance, period: 400d}
    loads:
      - {name: web, writers: "arn:aws:iam::444455556666:role/collector"}
      - {name: app, prefix: mobile/app, every: 2h}
      - {name: trips, mode: direct}
      - {name: orders, bucket: acme-lake, prefix: kind=order, mode: direct, kms_key: "arn:aws:kms:us-east-1:123456789012:key/orders"}
      - {name: logs, bucket: acme-logs, prefix: "", kms_key: "arn:aws:kms:us-east-1:123456789012:key/logs"}
      - {name: live, mode: stream, writers: "arn:aws:iam::444455556666:role/tracker"}
    google: {gcs_bucket: acme-stage, key_secret: firn/google}
    alerts:
      email: [data@example.com, {to: oncall@example.com, severity: error}]
      topic: [{arn: "arn:aws:sns:us-east-1:123456789012:pager", severity: error}]
      slack: firn/slack

  # What the sandbox has, for comparing its calls with the policies.
  toured:
    snowflake: {db: FIRN_TOURED, auth: password}
    alerts: {slack: firn-toured-slack}
