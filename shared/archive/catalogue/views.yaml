# The views of SNOWFLAKE.ACCOUNT_USAGE, from each view's page and from the index of the documentation.
# No entry has been tried on an account. docs/archive.md says what happens when one is wrong.
#
# name, kind, time, key, changing, window, retention and role are as in firn.yaml. A view with no role has
# none in the index. The other fields are:
#
#   latency     how late a row may appear. Where page and index differ it is the longer, and 3h if neither says
#   enterprise  Standard Edition lacks the view, or leaves it empty
#   witness     a view that cannot have rows unless this one has some too
#   follows     a view with the same sensitive columns, whose exclude, keep and skip apply to this one too
#
# Snowflake documents few keys, so none is trusted to be unique. A history view's key leaves out names, which
# a rename rewrites and a drop turns to NULL. A bucket's time is always part of its key. A window covers
# ordinary lateness, and 171h is for a time that is set when a query starts, since a query can run for seven days.

# Every account is expected to have these, and firn's answers rest on them. They are read on every run.
core:
  - {name: LOGIN_HISTORY, kind: event, role: SECURITY_VIEWER, time: EVENT_TIMESTAMP, key: [EVENT_ID, EVENT_TIMESTAMP],
     latency: 2h, window: 1d}
  # A query appears when it ends, so START_TIME would miss the long ones.
  - {name: QUERY_HISTORY, kind: event, role: GOVERNANCE_VIEWER, time: END_TIME, key: [QUERY_ID],
     changing: [DATABASE_NAME, SCHEMA_NAME, WAREHOUSE_NAME, USER_DATABASE_NAME, USER_SCHEMA_NAME], latency: 45m, window: 2d}
  # It has only a start time, and a query can run for seven days.
  - {name: ACCESS_HISTORY, kind: event, role: GOVERNANCE_VIEWER, time: QUERY_START_TIME, key: [QUERY_ID], latency: 3h,
     window: 171h, enterprise: true, witness: QUERY_HISTORY}
  - {name: SESSIONS, kind: event, role: SECURITY_VIEWER, time: CREATED_ON, key: [SESSION_ID],
     changing: [ACCESS_TIME, IS_OPEN, CLOSED_REASON], latency: 3h, window: 7d}
  - {name: COPY_HISTORY, kind: event, role: USAGE_VIEWER, time: LAST_LOAD_TIME,
     key: [TABLE_ID, STAGE_LOCATION, FILE_NAME, LAST_LOAD_TIME],
     changing: [TABLE_NAME, TABLE_SCHEMA_ID, TABLE_SCHEMA_NAME, TABLE_CATALOG_ID, TABLE_CATALOG_NAME, PIPE_CATALOG_NAME,
     PIPE_SCHEMA_NAME, PIPE_NAME, STATUS, ROW_COUNT, ROW_PARSED, ERROR_COUNT, BYTES_BILLED], latency: 2d, window: 3d}
  - {name: LOAD_HISTORY, kind: event, role: USAGE_VIEWER, time: LAST_LOAD_TIME,
     key: [TABLE_ID, FILE_NAME, LAST_LOAD_TIME],
     changing: [TABLE_NAME, SCHEMA_ID, SCHEMA_NAME, CATALOG_ID, CATALOG_NAME], latency: 2d, window: 3d}
  - {name: TASK_HISTORY, kind: event, role: USAGE_VIEWER, time: COMPLETED_TIME,
     key: [GRAPH_RUN_GROUP_ID, ATTEMPT_NUMBER, TASK_SCHEMA_ID, NAME, SCHEDULED_TIME],
     changing: [SCHEMA_NAME, DATABASE_NAME], latency: 45m, window: 2d}
  - {name: WAREHOUSE_EVENTS_HISTORY, kind: event, role: USAGE_VIEWER, time: TIMESTAMP, changing: [WAREHOUSE_NAME],
     latency: 3h, window: 1d}
  - {name: QUERY_ATTRIBUTION_HISTORY, kind: event, role: USAGE_VIEWER, time: END_TIME, key: [QUERY_ID],
     changing: [WAREHOUSE_NAME, CREDITS_ATTRIBUTED_COMPUTE, CREDITS_USED_QUERY_ACCELERATION], latency: 8h, window: 2d}
  - {name: METERING_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [SERVICE_TYPE, ENTITY_TYPE, ENTITY_ID], latency: 12h, window: 3d}
  - {name: METERING_DAILY_HISTORY, kind: bucket, role: USAGE_VIEWER, time: USAGE_DATE, key: [SERVICE_TYPE], latency: 3h,
     window: 3d}
  - {name: WAREHOUSE_METERING_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [WAREHOUSE_ID],
     latency: 6h, window: 3d}
  - {name: WAREHOUSE_LOAD_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [WAREHOUSE_ID], latency: 3h,
     window: 3d}
  - {name: DATA_TRANSFER_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [SOURCE_CLOUD, SOURCE_REGION, TARGET_CLOUD, TARGET_REGION, TRANSFER_TYPE], latency: 3h, window: 3d}
  - {name: STORAGE_USAGE, kind: bucket, role: USAGE_VIEWER, time: USAGE_DATE, latency: 3h, window: 3d}
  - {name: DATABASE_STORAGE_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: USAGE_DATE, key: [DATABASE_ID],
     latency: 3h, window: 3d}
  - {name: STAGE_STORAGE_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: USAGE_DATE, latency: 3h, window: 3d}
  - {name: PIPE_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [PIPE_ID], latency: 3h, window: 3d}
  - {name: AUTOMATIC_CLUSTERING_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [TABLE_ID, VERSION],
     latency: 3h, window: 3d}
  - {name: MATERIALIZED_VIEW_REFRESH_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [TABLE_ID],
     latency: 3h, window: 3d, enterprise: true}
  - {name: SERVERLESS_TASK_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [TASK_ID], latency: 3h, window: 3d}
  - {name: DATA_QUALITY_MONITORING_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [TABLE_ID],
     latency: 3h, window: 3d, enterprise: true}
  # LAST_SUCCESS_LOGIN moves with every login, which LOGIN_HISTORY has.
  - {name: USERS, kind: state, role: SECURITY_VIEWER, key: [USER_ID], changing: [LAST_SUCCESS_LOGIN]}
  - {name: ROLES, kind: state, role: SECURITY_VIEWER, key: [ROLE_ID, ROLE_TYPE]}
  - {name: GRANTS_TO_USERS, kind: state, role: SECURITY_VIEWER, key: [ROLE, GRANTEE_NAME, GRANTED_BY, CREATED_ON]}
  - {name: GRANTS_TO_ROLES, kind: state, role: SECURITY_VIEWER,
     key: [PRIVILEGE, GRANTED_ON, NAME, TABLE_CATALOG, TABLE_SCHEMA, GRANTED_TO, GRANTEE_NAME, GRANTED_BY, OBJECT_INSTANCE,
     CREATED_ON]}
  - {name: DATABASES, kind: state, role: OBJECT_VIEWER, key: [DATABASE_ID]}
  - {name: SCHEMATA, kind: state, role: OBJECT_VIEWER, key: [SCHEMA_ID]}
  - {name: TABLES, kind: state, role: OBJECT_VIEWER, key: [TABLE_ID]}
  - {name: VIEWS, kind: state, role: OBJECT_VIEWER, key: [TABLE_ID]}
  - {name: COLUMNS, kind: state, role: OBJECT_VIEWER, key: [TABLE_ID, COLUMN_ID]}
  - {name: STAGES, kind: state, role: OBJECT_VIEWER, key: [STAGE_ID]}
  - {name: FUNCTIONS, kind: state, role: OBJECT_VIEWER, key: [FUNCTION_ID]}
  - {name: OBJECT_DEPENDENCIES, kind: state, role: OBJECT_VIEWER}
  - {name: TABLE_STORAGE_METRICS, kind: state, role: USAGE_VIEWER, key: [ID]}
  - {name: TAGS, kind: state, role: GOVERNANCE_VIEWER, key: [TAG_ID]}
  - {name: TAG_REFERENCES, kind: state, role: GOVERNANCE_VIEWER,
     key: [TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_ID, DOMAIN, OBJECT_ID, COLUMN_ID]}
  - {name: MASKING_POLICIES, kind: state, role: GOVERNANCE_VIEWER, key: [POLICY_ID]}
  - {name: ROW_ACCESS_POLICIES, kind: state, role: GOVERNANCE_VIEWER, key: [POLICY_ID]}
  - {name: POLICY_REFERENCES, kind: state, role: GOVERNANCE_VIEWER}
  - {name: DATA_METRIC_FUNCTION_REFERENCES, kind: state, role: GOVERNANCE_VIEWER, key: [REF_ID], enterprise: true}
  - {name: DATA_CLASSIFICATION_LATEST, kind: state, role: GOVERNANCE_VIEWER, key: [TABLE_ID], enterprise: true}

# State views about sharing and sign-in. They are read on every run too.
nightly:
  # A specification lets an application reach outside the account, sign in elsewhere or share data.
  - {name: APPLICATION_SPECIFICATIONS, kind: state, role: SECURITY_VIEWER, key: [ID], latency: 1h}
  # A deleted credential leaves no row. Nothing promises that ids differ between domains.
  - {name: CREDENTIALS, kind: state, role: SECURITY_VIEWER, key: [CREDENTIAL_ID, DOMAIN], changing: [LAST_USED_ON], latency: 2h}
  # It has no ids. A dropped share's grants vanish from it at once.
  - {name: GRANTS_TO_SHARES, kind: state, role: SECURITY_VIEWER,
     key: [SHARE_NAME, PRIVILEGE, GRANTED_ON, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, CREATED_ON], latency: 3h}
  # Nightly because SAML, OAuth and SCIM integrations are ways to sign in.
  - {name: INTEGRATIONS, kind: state, role: SECURITY_VIEWER, key: [ID], latency: 4h}
  - {name: LISTINGS, kind: state, role: SECURITY_VIEWER, key: [GLOBAL_NAME], latency: 3h}
  - {name: NETWORK_POLICIES, kind: state, role: SECURITY_VIEWER, key: [ID], latency: 2h}
  - {name: NETWORK_RULES, kind: state, role: SECURITY_VIEWER, key: [ID], latency: 2h}
  - {name: NETWORK_RULE_REFERENCES, kind: state, role: SECURITY_VIEWER,
     key: [NETWORK_RULE_ID, CONTAINER_TYPE, CONTAINER_ID, ACTION_TYPE], latency: 2h}
  - {name: PASSWORD_POLICIES, kind: state, role: SECURITY_VIEWER, key: [ID], latency: 2h}
  - {name: SECRETS, kind: state, role: SECURITY_VIEWER, key: [ID], changing: [OAUTH_ACCESS_TOKEN_EXPIRY_TIMESTAMP], latency: 2h}
  - {name: SESSION_POLICIES, kind: state, role: SECURITY_VIEWER, key: [ID], latency: 2h}
  # It has no id, and a dropped share stays beside a new one of the same name.
  - {name: SHARES, kind: state, role: SECURITY_VIEWER, key: [NAME, CREATED_ON], latency: 3h}

# These take turns over the week.
weekly:
  # One key can have several rows: one for each user, and for each set of objects that the query touched.
  - {name: AGGREGATE_ACCESS_HISTORY, kind: bucket, role: GOVERNANCE_VIEWER, time: INTERVAL_START_TIME,
     key: [QUERY_PARAMETERIZED_HASH], latency: 3h, window: 3d, enterprise: true, follows: ACCESS_HISTORY}
  # Rows are also split by query plan, which no column shows, so a key can have several.
  - {name: AGGREGATE_QUERY_HISTORY, kind: bucket, role: GOVERNANCE_VIEWER, time: INTERVAL_START_TIME,
     key: [QUERY_PARAMETERIZED_HASH, SESSION_ID, WAREHOUSE_ID, DATABASE_ID, SCHEMA_ID], latency: 3h, window: 3d,
     follows: QUERY_HISTORY}
  - {name: AGGREGATION_POLICIES, kind: state, role: GOVERNANCE_VIEWER, key: [POLICY_ID], latency: 2h}
  # It is a log of requests, but its page lists no time column. Public queries use an undocumented START_TIME.
  - {name: AI_GATEWAY_USAGE_HISTORY, kind: state, key: [REQUEST_ID], latency: 3h}
  # COMPLETED_TIME is NULL until a run ends. The view has no id for the alert, so its name is in the key.
  - {name: ALERT_HISTORY, kind: event, time: SCHEDULED_TIME, key: [SCHEMA_ID, NAME, SCHEDULED_TIME],
     changing: [DATABASE_NAME, SCHEMA_NAME, STATE, WAS_AUTO_SUSPENDED], latency: 3h, window: 171h}
  # There is one row a day, and nothing promises that ANOMALY_ID survives a new forecast.
  - {name: ANOMALIES_DAILY, kind: bucket, role: USAGE_VIEWER, time: DATE, latency: 8h, window: 3d}
  # A callback is listed while it is queued, when it has no COMPLETED_ON and may have no QUERY_ID.
  - {name: APPLICATION_CALLBACK_HISTORY, kind: event, role: SECURITY_VIEWER, time: STARTED_ON,
     key: [TYPE, TRIGGERING_QUERY_ID, STARTED_ON], changing: [APPLICATION_NAME, STATE], latency: 3h, window: 171h}
  - {name: APPLICATION_CONFIGURATIONS, kind: state, role: SECURITY_VIEWER, key: [ID], latency: 3h}
  # ID is the configuration's, not the change's. VALUE can be an application's name, which follows a rename.
  - {name: APPLICATION_CONFIGURATION_VALUE_HISTORY, kind: event, role: SECURITY_VIEWER, time: VALUE_UPDATED_ON,
     key: [ID, VALUE_UPDATED_ON], changing: [APPLICATION_NAME, VALUE, APPLICATION_ROLES], latency: 3h, window: 1d}
  # Its days follow the session's time zone.
  - {name: APPLICATION_DAILY_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: USAGE_DATE, key: [APPLICATION_ID],
     latency: 24h, window: 3d}
  # COMPLETED_ON is its only time.
  - {name: APPLICATION_REMOTE_OPERATION_HISTORY, kind: event, time: COMPLETED_ON, key: [REQUEST_ID],
     changing: [APPLICATION_NAME, REQUEST_STATUS], latency: 1h, window: 1d}
  # Each change of status is a row of its own, so STATUS is not changing.
  - {name: APPLICATION_SPECIFICATION_STATUS_HISTORY, kind: event, role: SECURITY_VIEWER, time: STATUS_UPDATED_ON,
     key: [ID, SEQUENCE_NUMBER, STATUS_UPDATED_ON], changing: [APPLICATION_NAME, USER_NAME], latency: 1h, window: 1d}
  - {name: ARCHIVE_STORAGE_DATA_RETRIEVAL_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [OBJECT_TYPE, OBJECT_ID, ARCHIVE_STORAGE_TIER], latency: 1h, window: 3d}
  - {name: BACKUPS, kind: state, key: [ID], latency: 6h}
  # Failed operations are listed too, and nothing promises them an END_TIME or a BACKUP_ID.
  - {name: BACKUP_OPERATION_HISTORY, kind: event, time: START_TIME,
     key: [BACKUP_SET_ID, OPERATION_TYPE, QUERY_ID, START_TIME], latency: 6h, window: 3d}
  - {name: BACKUP_POLICIES, kind: state, key: [ID], latency: 6h}
  - {name: BACKUP_SETS, kind: state, key: [ID], latency: 6h}
  # The index calls it historical, but it has no time column.
  - {name: BACKUP_STORAGE_USAGE, kind: state, key: [BACKUP_SET_ID, BACKUP_ID], latency: 6h}
  - {name: BLOCK_STORAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: USAGE_DATE,
     key: [STORAGE_TYPE, COMPUTE_POOL_ID], latency: 3h, window: 3d}
  - {name: BLOCK_STORAGE_SNAPSHOTS, kind: state, role: OBJECT_VIEWER, key: [SNAPSHOT_ID], latency: 3h}
  - {name: CATALOG_LINKED_DATABASE_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [DATABASE_ID], latency: 3h, window: 3d}
  - {name: CLASSES, kind: state, role: USAGE_VIEWER, key: [ID], latency: 3h}
  - {name: CLASS_INSTANCES, kind: state, role: USAGE_VIEWER, key: [ID], latency: 3h}
  - {name: COLUMN_QUERY_PRUNING_HISTORY, kind: bucket, role: USAGE_VIEWER, time: INTERVAL_START_TIME,
     key: [TABLE_ID, COLUMN_ID, VARIANT_PATH, ACCESS_TYPE, WAREHOUSE_ID, QUERY_HASH], latency: 4h, window: 3d}
  # Snowflake documents this key as unique.
  - {name: COMPLETE_TASK_GRAPHS, kind: event, role: OBJECT_VIEWER, time: COMPLETED_TIME,
     key: [GRAPH_RUN_GROUP_ID, ATTEMPT_NUMBER], changing: [ROOT_TASK_NAME, DATABASE_NAME, SCHEMA_NAME, GRAPH_NAME],
     latency: 45m, window: 2d}
  # The index calls it historical, but a row describes a pool as it is now.
  - {name: COMPUTE_POOLS, kind: state, key: [ID], changing: [IS_SUSPENDED, LAST_RESUMED], latency: 3h}
  - {name: CONTACTS, kind: state, role: GOVERNANCE_VIEWER, key: [CONTACT_ID], latency: 3h}
  - {name: CONTACT_REFERENCES, kind: state, role: GOVERNANCE_VIEWER,
     key: [CONTACT_ID, CONTACT_PURPOSE, OBJECT_DOMAIN, OBJECT_ID], latency: 3h}
  - {name: COPY_FILES_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [DATABASE_ID, SUB_SERVICE_TYPE, JOB_ROOT_ENTITY_ID], latency: 3h, window: 3d}
  # METADATA gains the credits of the request's SQL up to eight hours after the row appears.
  - {name: CORTEX_AGENT_USAGE_HISTORY, kind: event, role: USAGE_VIEWER, time: END_TIME, key: [REQUEST_ID],
     changing: [USER_NAME, AGENT_DATABASE_NAME, AGENT_SCHEMA_NAME, AGENT_NAME, METADATA], latency: 1h, window: 2d}
  - {name: CORTEX_AISQL_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: USAGE_TIME,
     key: [QUERY_ID, FUNCTION_NAME, MODEL_NAME, WAREHOUSE_ID], latency: 3h, window: 3d}
  # A query has a row for each hour in which it ran, and the figures grow while it runs.
  - {name: CORTEX_AI_FUNCTIONS_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [QUERY_ID, FUNCTION_NAME, MODEL_NAME, WAREHOUSE_ID], latency: 5m, window: 3d}
  # A request has a row for each tool use that was scanned, and no column numbers them.
  - {name: CORTEX_AI_GUARDRAILS_USAGE_HISTORY, kind: event, role: USAGE_VIEWER, time: USAGE_TIME,
     key: [REQUEST_ID, USAGE_TIME], changing: [USER_NAME], latency: 3h, window: 1d}
  # Only USERNAME tells the rows of an hour apart. A rename may rewrite it, so the hour alone is the key.
  - {name: CORTEX_ANALYST_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, latency: 1h, window: 3d}
  - {name: CORTEX_CODE_CLI_USAGE_HISTORY, kind: event, time: USAGE_TIME, key: [REQUEST_ID], changing: [USER_NAME],
     latency: 1h, window: 1d}
  - {name: CORTEX_CODE_DESKTOP_USAGE_HISTORY, kind: event, time: USAGE_TIME, key: [REQUEST_ID], changing: [USER_NAME],
     latency: 1h, window: 1d}
  - {name: CORTEX_CODE_SNOWSIGHT_USAGE_HISTORY, kind: event, time: USAGE_TIME, key: [REQUEST_ID], changing: [USER_NAME],
     latency: 1h, window: 1d}
  # The notice of decommissioning on its page is about Document AI. The view also covers functions that remain.
  - {name: CORTEX_DOCUMENT_PROCESSING_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [QUERY_ID, FUNCTION_NAME, MODEL_NAME, OPERATION_NAME], latency: 1h, window: 3d}
  - {name: CORTEX_FINE_TUNING_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [MODEL_NAME],
     latency: 1h, window: 3d}
  - {name: CORTEX_PROVISIONED_THROUGHPUT_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: INTERVAL_START_TIME,
     key: [PROVISIONED_THROUGHPUT_ID], latency: 3h, window: 3d}
  - {name: CORTEX_REST_API_RATE_LIMIT_POLICIES, kind: state, key: [MODEL_NAME], latency: 6h}
  # A row is one request, but its two times are documented as the bounds of a period, not as the request's own.
  - {name: CORTEX_REST_API_USAGE_HISTORY, kind: event, role: USAGE_VIEWER, time: START_TIME, key: [REQUEST_ID],
     latency: 3h, window: 2d}
  # A query has a row for each kind of charge.
  - {name: CORTEX_SEARCH_BATCH_QUERY_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [QUERY_ID, SERVICE_ID, CONSUMPTION_TYPE, MODEL_NAME], latency: 1h, window: 3d}
  - {name: CORTEX_SEARCH_DAILY_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: USAGE_DATE,
     key: [SERVICE_ID, CONSUMPTION_TYPE, MODEL_NAME], latency: 3h, window: 3d}
  - {name: CORTEX_SEARCH_SERVING_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [SERVICE_ID],
     latency: 1h, window: 3d}
  - {name: DATABASE_REPLICATION_USAGE_HISTORY, kind: bucket, time: START_TIME, key: [DATABASE_ID], latency: 3h, window: 3d}
  - {name: DATA_CLASSIFICATION_HISTORY, kind: event, role: GOVERNANCE_VIEWER, time: CLASSIFIED_ON,
     key: [TABLE_ID, CLASSIFIED_ON], changing: [TABLE_NAME, SCHEMA_NAME, DATABASE_NAME, TABLE_DELETED_ON], latency: 3h,
     window: 1d, enterprise: true}
  - {name: DATA_METRIC_FUNCTION_EXPECTATIONS, kind: state, role: GOVERNANCE_VIEWER, key: [REF_ID, EXPECTATION_ID],
     latency: 30m, enterprise: true}
  # The pages of the four DATA_MOVEMENT views ask for Enterprise Edition, though the index does not.
  - {name: DATA_MOVEMENT_POLICIES, kind: state, key: [ID], latency: 2h, enterprise: true}
  - {name: DATA_MOVEMENT_POLICY_RULES, kind: state, key: [ID], latency: 2h, enterprise: true}
  # The index calls it historical, but it holds only the assignments in force.
  - {name: DATA_MOVEMENT_RULE_REFERENCES, kind: state, key: [POLICY_ID, RULE_ID, RULE_CATEGORY], latency: 3h, enterprise: true}
  # TIMESTAMP may be the query's start. The names of policies and tables are evidence, so they are not overwritten.
  - {name: DATA_MOVEMENT_VIOLATIONS, kind: event, time: TIMESTAMP, key: [QUERY_ID], latency: 3h, window: 171h, enterprise: true}
  - {name: DBT_PROJECT_EXECUTION_HISTORY, kind: event, time: QUERY_END_TIME, key: [QUERY_ID],
     changing: [USER_NAME, OBJECT_NAME, DATABASE_NAME, SCHEMA_NAME, WAREHOUSE_NAME], latency: 2h, window: 2d}
  # A refresh that is still running has no end time, and one that never ran may have no start time.
  - {name: DYNAMIC_TABLE_REFRESH_HISTORY, kind: event, role: USAGE_VIEWER, time: DATA_TIMESTAMP,
     key: [ID, DATA_TIMESTAMP],
     changing: [NAME, SCHEMA_ID, SCHEMA_NAME, DATABASE_ID, DATABASE_NAME, QUALIFIED_NAME, STATE, STATE_CODE, STATE_MESSAGE,
     STATISTICS, REFRESH_ACTION, LAST_COMPLETED_DEPENDENCY], latency: 3h, window: 171h}
  - {name: ELEMENT_TYPES, kind: state, role: OBJECT_VIEWER, key: [OBJECT_ID, COLLECTION_TYPE_IDENTIFIER], latency: 90m}
  - {name: EVENT_ROUTING_TABLES, kind: state, key: [ID], latency: 2h}
  # A year of events with no time column, so it can only be read whole. A version ends when its row expires.
  - {name: EXTERNAL_ACCESS_HISTORY, kind: state, role: USAGE_VIEWER, key: [QUERY_ID, IP, STATUS], latency: 3h}
  - {name: EXTERNAL_BI_OBJECTS, kind: state, role: OBJECT_VIEWER, key: [REFERENCE_ID], latency: 24h}
  - {name: EXTERNAL_DWH_OBJECTS, kind: state, role: OBJECT_VIEWER, key: [REFERENCE_ID], latency: 24h}
  - {name: FEATURE_POLICIES, kind: state, key: [ID], latency: 2h}
  - {name: FIELDS, kind: state, role: OBJECT_VIEWER, key: [OBJECT_ID, ROW_IDENTIFIER, ORDINAL_POSITION], latency: 90m}
  - {name: FILE_FORMATS, kind: state, role: OBJECT_VIEWER, key: [FILE_FORMAT_ID], latency: 2h}
  - {name: HYBRID_TABLES, kind: state, role: OBJECT_VIEWER, key: [ID], latency: 3h}
  # Not deprecated, but metering stopped soon after March 2026, so only older rows remain.
  - {name: HYBRID_TABLE_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [OBJECT_TYPE, OBJECT_ID], latency: 3h, window: 3d}
  - {name: ICEBERG_STORAGE_OPTIMIZATION_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [TABLE_ID, ICEBERG_TABLE_UUID], latency: 2h, window: 3d}
  - {name: INDEXES, kind: state, role: OBJECT_VIEWER, key: [TABLE_ID, ID], latency: 3h}
  - {name: INDEX_COLUMNS, kind: state, role: OBJECT_VIEWER, key: [TABLE_ID, INDEX_ID, ID], latency: 3h}
  - {name: INGRESS_NETWORK_ACCESS_HISTORY, kind: event, role: SECURITY_VIEWER, time: EVENT_TIMESTAMP,
     key: [REQUEST_ID, EVENT_TIMESTAMP], latency: 4h, window: 1d}
  # The pool has no id here, and only its name tells an hour's rows apart.
  - {name: INTERNAL_DATA_TRANSFER_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [TRANSFER_TYPE, COMPUTE_POOL_NAME], latency: 3h, window: 3d}
  # Business Critical on AWS, and empty until the account opts in.
  - {name: INTERNAL_STAGE_NETWORK_ACCESS_HISTORY, kind: event, role: SECURITY_VIEWER, time: EVENT_TIMESTAMP,
     key: [EVENT_ID, EVENT_TIMESTAMP], latency: 6h, window: 1d, enterprise: true}
  - {name: JOIN_POLICIES, kind: state, role: GOVERNANCE_VIEWER, key: [POLICY_ID], latency: 2h, enterprise: true}
  # ACQUIRED_AT is when the holder got the lock, not the end of the wait. The window allows for a long wait.
  - {name: LOCK_WAIT_HISTORY, kind: event, time: REQUESTED_AT, key: [QUERY_ID, OBJECT_ID, REQUESTED_AT],
     changing: [OBJECT_NAME, SCHEMA_NAME, DATABASE_NAME], latency: 3h, window: 3d}
  # Hours of a service are mixed with single queries, which appear when they end.
  - {name: MODEL_SERVING_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: END_TIME,
     key: [MODEL_ID, MODEL_VERSION_ID, SERVICE_ID, QUERY_ID, FUNCTION_NAME], latency: 8h, window: 3d}
  - {name: MULTI_PARTY_APPROVAL_POLICIES, kind: state, key: [ID], latency: 2h, enterprise: true}
  # State, because status and votes change long after CREATED_TIME, and no retention is documented.
  - {name: MULTI_PARTY_APPROVAL_REQUESTS, kind: state, key: [REQUEST_ID], latency: 2h, enterprise: true}
  - {name: NOTEBOOKS_CONTAINER_RUNTIME_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [NOTEBOOK_ID, USER_ID, COMPUTE_POOL_ID, SERVICE_ID], latency: 3h, window: 3d}
  - {name: OBJECT_ACCESS_REQUEST_HISTORY, kind: event, role: OBJECT_VIEWER, time: TIMESTAMP,
     key: [REQUEST_ID, ACTION, TIMESTAMP],
     changing: [ORGANIZATION_NAME, ACCOUNT_NAME, USER_ACCOUNT_NAME, OBJECT_ACCOUNT_NAME, OBJECT_NAME], latency: 3h, window: 1d}
  # It has no ids, and a refresh shows while it runs, before it has an end time.
  - {name: ONLINE_FEATURE_TABLE_REFRESH_HISTORY, kind: event, role: USAGE_VIEWER, time: REFRESH_START_TIME,
     key: [REFRESH_START_TIME],
     changing: [NAME, SCHEMA_NAME, DATABASE_NAME, QUALIFIED_NAME, STATE, STATE_CODE, STATE_MESSAGE], latency: 3h, window: 3d}
  - {name: OPENFLOW_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [DATA_PLANE_ID, RUNTIME_KEY], latency: 3h, window: 3d}
  - {name: OUTBOUND_PRIVATELINK_ENDPOINTS, kind: state, role: SECURITY_VIEWER,
     key: [PROVIDER_RESOURCE_ID, SUBRESOURCE, CREATED_ON], latency: 2h, enterprise: true}
  - {name: PIPES, kind: state, role: OBJECT_VIEWER, key: [PIPE_ID], latency: 3h}
  # These two have one row an hour for the account, so the time is the whole key.
  - {name: POSTGRES_COMPUTE_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, latency: 3h, window: 3d}
  - {name: POSTGRES_STORAGE_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, latency: 3h, window: 3d}
  # It has no ids. BUDGET_SPENT is its only figure, so each change is worth a version.
  - {name: PRIVACY_BUDGETS, kind: state, role: GOVERNANCE_VIEWER,
     key: [DATABASE_NAME, SCHEMA_NAME, POLICY_NAME, BUDGET_NAME, CONSUMER_ID], latency: 24h, enterprise: true}
  - {name: PRIVACY_POLICIES, kind: state, role: GOVERNANCE_VIEWER, key: [POLICY_ID], latency: 2h, enterprise: true}
  # Unlike FUNCTIONS, it documents no id of its own.
  - {name: PROCEDURES, kind: state, role: OBJECT_VIEWER,
     key: [PROCEDURE_SCHEMA_ID, PROCEDURE_NAME, ARGUMENT_SIGNATURE, CREATED], latency: 2h}
  - {name: PROJECTION_POLICIES, kind: state, role: GOVERNANCE_VIEWER, key: [POLICY_ID], latency: 2h}
  - {name: QUERY_ACCELERATION_ELIGIBLE, kind: event, role: GOVERNANCE_VIEWER, time: END_TIME, key: [QUERY_ID],
     changing: [WAREHOUSE_NAME], latency: 3h, window: 2d, follows: QUERY_HISTORY}
  - {name: QUERY_ACCELERATION_HISTORY, kind: bucket, time: START_TIME, key: [WAREHOUSE_ID], latency: 3h, window: 3d,
     enterprise: true}
  - {name: QUERY_INSIGHTS, kind: event, role: GOVERNANCE_VIEWER, time: END_TIME,
     key: [QUERY_ID, INSIGHT_TYPE_ID, INSIGHT_INSTANCE_ID], changing: [WAREHOUSE_NAME], latency: 90m, window: 2d}
  # A row for each hour of a query, rewritten while it runs. Its start and end are NULL until it ends.
  - {name: QUERY_METERING_HISTORY, kind: bucket, role: USAGE_VIEWER, time: QUERY_METERING_HOUR, key: [QUERY_ID],
     latency: 1h, window: 3d, enterprise: true}
  # Documented as having no latency.
  - {name: QUOTA_ACCESS_BLOCK_HISTORY, kind: event, role: USAGE_VIEWER, time: ACTION_AT,
     key: [QUOTA_ID, USER_ID, CYCLE, ACTION, ACTION_AT], changing: [QUOTA_NAME, USER_NAME], window: 1d}
  - {name: REFERENTIAL_CONSTRAINTS, kind: state, role: OBJECT_VIEWER,
     key: [CONSTRAINT_SCHEMA_ID, CONSTRAINT_NAME, CREATED], latency: 2h}
  - {name: REPLICATION_GROUPS, kind: state, role: OBJECT_VIEWER, key: [NAME, CREATED], latency: 2h}
  # END_TIME is NULL while a refresh runs, and a first refresh can take days.
  - {name: REPLICATION_GROUP_REFRESH_HISTORY, kind: event, role: USAGE_VIEWER, time: START_TIME,
     key: [REPLICATION_GROUP_ID, JOB_UUID], changing: [REPLICATION_GROUP_NAME, PHASE_NAME, TOTAL_BYTES, OBJECT_COUNT],
     latency: 3h, window: 7d}
  - {name: REPLICATION_GROUP_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [REPLICATION_GROUP_ID], latency: 3h, window: 3d}
  - {name: RESOURCE_MONITORS, kind: state, role: OBJECT_VIEWER, key: [NAME, CREATED],
     changing: [USED_CREDITS, REMAINING_CREDITS], latency: 2h}
  - {name: SEARCH_OPTIMIZATION_BENEFITS, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [TABLE_ID],
     latency: 6h, window: 3d, enterprise: true}
  # INDEX_ID was TABLE_ID before the 2026_06 bundle.
  - {name: SEARCH_OPTIMIZATION_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [INDEX_ID], latency: 3h,
     window: 3d, enterprise: true}
  - {name: SEMANTIC_DIMENSIONS, kind: state, role: OBJECT_VIEWER, key: [SEMANTIC_VIEW_ID, SEMANTIC_DIMENSION_ID], latency: 2h}
  - {name: SEMANTIC_FACTS, kind: state, role: OBJECT_VIEWER, key: [SEMANTIC_VIEW_ID, SEMANTIC_FACT_ID], latency: 2h}
  - {name: SEMANTIC_METRICS, kind: state, role: OBJECT_VIEWER, key: [SEMANTIC_VIEW_ID, SEMANTIC_METRIC_ID], latency: 2h}
  - {name: SEMANTIC_RELATIONSHIPS, kind: state, role: OBJECT_VIEWER, key: [SEMANTIC_VIEW_ID, SEMANTIC_RELATIONSHIP_ID],
     latency: 2h}
  - {name: SEMANTIC_TABLES, kind: state, role: OBJECT_VIEWER, key: [SEMANTIC_VIEW_ID, SEMANTIC_TABLE_ID], latency: 2h}
  - {name: SEMANTIC_VARIABLES, kind: state, key: [SEMANTIC_VIEW_ID, SEMANTIC_VARIABLE_ID], latency: 2h}
  - {name: SEMANTIC_VIEWS, kind: state, role: OBJECT_VIEWER, key: [SEMANTIC_VIEW_ID], latency: 2h}
  - {name: SEMANTIC_VIEW_IMPORTS, kind: state, key: [SEMANTIC_VIEW_ID, SEMANTIC_VIEW_IMPORT_ID], latency: 2h}
  - {name: SEQUENCES, kind: state, role: OBJECT_VIEWER, key: [SEQUENCE_ID], changing: [NEXT_VALUE], latency: 2h}
  - {name: SERVERLESS_ALERT_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [ALERT_ID], latency: 3h, window: 3d}
  - {name: SERVICES, kind: state, role: OBJECT_VIEWER, key: [SERVICE_ID], changing: [LAST_RESUMED, LAST_SUSPENDED], latency: 3h}
  - {name: SNOWFLAKE_APP_RUNTIME_COMPUTE_HISTORY, kind: bucket, time: START_TIME,
     key: [COMPUTE_TYPE, APPLICATION_SERVICE_ID, USER_ID], latency: 3h, window: 3d}
  - {name: SNOWFLAKE_COCO_USAGE_HISTORY, kind: event, role: USAGE_VIEWER, time: USAGE_TIME, key: [REQUEST_ID],
     changing: [USER_NAME, USER_TAGS, METADATA], latency: 1h, window: 1d}
  # The SQL costs inside METADATA arrive up to eight hours after the row.
  - {name: SNOWFLAKE_COWORK_USAGE_HISTORY, kind: event, role: USAGE_VIEWER, time: END_TIME,
     key: [REQUEST_ID, AGENT_ID],
     changing: [USER_NAME, USER_TAGS, SNOWFLAKE_COWORK_NAME, SNOWFLAKE_COWORK_TAGS, AGENT_DATABASE_NAME, AGENT_SCHEMA_NAME,
     AGENT_NAME, AGENT_TAGS, METADATA], latency: 1h, window: 2d}
  - {name: SNOWPARK_CONTAINER_SERVICES_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME,
     key: [COMPUTE_POOL_ID], latency: 3h, window: 3d}
  # Neither latency nor retention is documented.
  - {name: SNOWPIPE_STREAMING_CHANNEL_HISTORY, kind: event, role: USAGE_VIEWER, time: CREATED_ON,
     key: [PIPE_ID, CHANNEL_ID, CREATED_ON, END_OFFSET],
     changing: [TABLE_NAME, TABLE_SCHEMA_ID, TABLE_SCHEMA_NAME, TABLE_DATABASE_ID, TABLE_DATABASE_NAME, PIPE_NAME,
     PIPE_SCHEMA_ID, PIPE_SCHEMA_NAME, PIPE_DATABASE_ID, PIPE_DATABASE_NAME], window: 3d}
  # Events, but timed to the second and with no id, so two can be identical. Only a bucket keeps both.
  - {name: SNOWPIPE_STREAMING_CLIENT_HISTORY, kind: bucket, time: EVENT_TIMESTAMP,
     key: [SNOWFLAKE_PROVIDED_ID, EVENT_TYPE, BLOB_SIZE_BYTES], latency: 2h, window: 3d}
  - {name: SNOWPIPE_STREAMING_FILE_MIGRATION_HISTORY, kind: bucket, time: START_TIME, key: [TABLE_ID], latency: 12h, window: 3d}
  - {name: STORAGE_LIFECYCLE_POLICIES, kind: state, role: GOVERNANCE_VIEWER, key: [ID], latency: 2h}
  # It has no ids, and shows only runs that have ended.
  - {name: STORAGE_LIFECYCLE_POLICY_HISTORY, kind: event, role: GOVERNANCE_VIEWER, time: END_TIME,
     key: [START_TIME, END_TIME],
     changing: [POLICY_DB, POLICY_SCHEMA, POLICY_NAME, REF_ENTITY_DB, REF_ENTITY_SCHEMA, REF_ENTITY_NAME], latency: 2h,
     window: 2d}
  - {name: STORAGE_REQUEST_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [OPERATION_TYPE],
     latency: 6h, window: 3d}
  - {name: STREAMS, kind: state, key: [STREAM_ID], changing: [STALE_AFTER], latency: 2h}
  - {name: TABLE_CONSTRAINTS, kind: state, role: OBJECT_VIEWER, key: [TABLE_ID, CONSTRAINT_ID], latency: 2h}
  - {name: TABLE_DML_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [TABLE_ID], latency: 6h, window: 3d}
  - {name: TABLE_OPTIMA_FEATURES, kind: state, role: OBJECT_VIEWER, key: [TABLE_ID], latency: 90m}
  - {name: TABLE_PRUNING_HISTORY, kind: bucket, role: USAGE_VIEWER, time: START_TIME, key: [TABLE_ID], latency: 6h, window: 3d}
  - {name: TABLE_QUERY_PRUNING_HISTORY, kind: bucket, role: USAGE_VIEWER, time: INTERVAL_START_TIME,
     key: [TABLE_ID, WAREHOUSE_ID, QUERY_HASH, QUERY_PARAMETERIZED_HASH], latency: 4h, window: 3d}
  - {name: TASKS, kind: state, role: OBJECT_VIEWER, key: [ID]}
  # State, because no retention is documented and the version in force may be years old.
  - {name: TASK_VERSIONS, kind: state, key: [ROOT_TASK_ID, GRAPH_VERSION, ID], latency: 3h}
  # A row for each key, whose times are all rewritten. The index lists no role; its page says SECURITY_VIEWER.
  - {name: TRI_SECRET_SECURE_HISTORY, kind: state, key: [ID], latency: 2h}
  # A finding's state changes at any age. The page calls ID the account's id, so it is not trusted alone.
  - {name: TRUST_CENTER_FINDINGS, kind: state, role: SECURITY_VIEWER,
     key: [ID, SCANNER_PACKAGE_ID, SCANNER_ID, CREATED_ON], changing: [UPDATED_ON], latency: 1h}
  - {name: TYPES, kind: state, key: [TYPE_ID], latency: 2h}
  # It holds twelve calendar months, counting this one, so as few as eleven. AI functions have a name and no id.
  - {name: USER_AI_USAGE_HISTORY, kind: bucket, role: USAGE_VIEWER, time: USAGE_HOUR,
     key: [USER_ID, SERVICE_TYPE, ENTITY_TYPE, ENTITY_ID, ENTITY_NAME], latency: 1h, window: 3d, retention: 334d}

# Deprecated or renamed. They are neither archived nor reported as new.
retired:
  - CORTEX_FUNCTIONS_QUERY_USAGE_HISTORY
  - CORTEX_FUNCTIONS_USAGE_HISTORY
  - DOCUMENT_AI_USAGE_HISTORY
  - EVENT_USAGE_HISTORY
  - REPLICATION_USAGE_HISTORY
  - SNAPSHOTS
  - SNAPSHOT_OPERATION_HISTORY
  - SNAPSHOT_POLICIES
  - SNAPSHOT_SETS
  - SNAPSHOT_STORAGE_USAGE
  - SNOWFLAKE_INTELLIGENCE_USAGE_HISTORY
