# Every section is optional. An environment overrides what is above it: maps merge, lists replace.
# For completion in an editor, see `firn schema --help`.

snowflake:
  db: FIRN
  warehouse: FIRN_WH

# Keeps every ACCOUNT_USAGE view, for ever, and seals a copy in S3. To keep only some, list them under views.
archive:
  schedule: 0 1 * * * UTC

# Files that are dropped under web/ in the landing bucket go to FIRN.PUBLIC.EVENTS.
loads:
  - name: web
    table: EVENTS

## To use a section below, remove the # and the space that start its lines.

# quality:
#   role: ANALYST  # a role of yours that can read the checked tables
# checks:
#   - table: SHOP.PUBLIC.ORDERS
#     rules:
#       - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
#       - {metric: ROW_COUNT, anomaly: true}

## Then: firn setup --env prod --apply; cdk bootstrap; cdk deploy -c env=prod; firn doctor --env prod

# environments:
#   prod:
#     aws: {account: "111122223333", region: us-east-1}
#     snowflake: {account: myorg-prod}
#     alerts: {email: data@example.com}
