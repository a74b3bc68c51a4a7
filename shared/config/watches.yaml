# The built-in watches. Each could stand in firn.yaml as it is.
watch:
  - name: admin-grant
    granted: [ACCOUNTADMIN, SECURITYADMIN, SYSADMIN, USERADMIN, ORGADMIN, GLOBALORGADMIN]
    look_back: 7d

  - name: dormant-login
    view: LOGIN_HISTORY
    look_back: 7d
    title: a dormant or never-used user signed in
    message: "{USER_NAME} signed in from {CLIENT_IP} at {EVENT_TIMESTAMP}, for the first time in 90 days or more"
    command: firn audit user {USER_NAME}
    query: |
      SELECT USER_NAME, CLIENT_IP, EVENT_TIMESTAMP
      FROM {logins}
      WHERE SUCCEEDED AND EVENT_TIMESTAMP > (SELECT DATEADD(DAY, -90, MIN(EVENT_TIMESTAMP)) FROM {table})
      QUALIFY _NEW AND DATEADD(DAY, 90, COALESCE(
        LAG(EVENT_TIMESTAMP) OVER (PARTITION BY USER_ID ORDER BY EVENT_TIMESTAMP, _NEW), KNOWN_SINCE)) <= EVENT_TIMESTAMP

  # Snowflake locks a user out after five failures, so more is no slip of the fingers.
  # Failures count by user, and by address for one password that is tried on many users.
  - name: guessed-password
    view: LOGIN_HISTORY
    look_back: 7d
    title: many failed logins were followed by a success
    message: "{USER_NAME} signed in from {CLIENT_IP} at {EVENT_TIMESTAMP}, after {FAILURES} failures in a row"
    command: firn audit logins --address {CLIENT_IP} --each
    query: |
      WITH ATTEMPTS AS (
        SELECT l.*, IFF(BY_USER, 'user ' || USER_ID, CLIENT_IP) AS WHOSE
        FROM {logins} l
        CROSS JOIN (VALUES (TRUE), (FALSE)) ways (BY_USER)
        WHERE EVENT_TIMESTAMP > (SELECT DATEADD(DAY, -1, MIN(EVENT_TIMESTAMP)) FROM {table})
      ), RUNS AS (
        SELECT a.*, COALESCE(SUM(IFF(SUCCEEDED, 1, 0)) OVER (
          PARTITION BY WHOSE ORDER BY EVENT_TIMESTAMP, SUCCEEDED, _NEW ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS RUN
        FROM ATTEMPTS a
      )
      SELECT USER_NAME, CLIENT_IP, EVENT_TIMESTAMP, MAX(FAILURES) AS FAILURES
      FROM (
        SELECT s.USER_NAME, s.CLIENT_IP, s.EVENT_TIMESTAMP, COUNT(*) AS FAILURES
        FROM RUNS s
        JOIN RUNS f ON f.WHOSE = s.WHOSE AND f.RUN = s.RUN
        WHERE s.SUCCEEDED AND s._NEW AND NOT f.SUCCEEDED AND f.EVENT_TIMESTAMP > DATEADD(DAY, -1, s.EVENT_TIMESTAMP)
        GROUP BY 1, 2, 3, s.WHOSE
      )
      WHERE FAILURES > 5
      GROUP BY 1, 2, 3

  # A location is a bucket or a stage, so that each day's folder is not a new one.
  # ACCESS_HISTORY has it in full. Standard Edition has only the statement's text.
  - name: new-unload-location
    view: [ACCESS_HISTORY, QUERY_HISTORY]
    look_back: 7d
    title: data was unloaded to a new location
    message: "{USER_NAME} unloaded data to {LOCATION}"
    command: firn audit exports
    query: |
      WITH UNLOADS AS (
        SELECT QUERY_ID, QUERY_START_TIME AS STARTED, USER_NAME, _NEW, TRUE AS IN_FULL,
          COALESCE(
            LOWER(REGEXP_SUBSTR(COALESCE(o.VALUE:location, o.VALUE:locations[0])::VARCHAR, '\\w+://[^/]+')),
            IFF(o.VALUE:stageKind IS NOT NULL OR UPPER(o.VALUE:objectDomain::VARCHAR) = 'STAGE',
              '@' || UPPER(REPLACE(o.VALUE:objectName::VARCHAR, '"', '')), NULL)) AS LOCATION
        FROM {ACCESS_HISTORY}, LATERAL FLATTEN(INPUT => OBJECTS_MODIFIED) o
        WHERE QUERY_START_TIME > DATEADD(DAY, -400, CURRENT_TIMESTAMP())
          AND NOT COALESCE(CONTAINS(TO_JSON(DIRECT_OBJECTS_ACCESSED), '"location'), FALSE) -- an upload reads a file
        UNION ALL
        SELECT QUERY_ID, END_TIME, USER_NAME, _NEW, FALSE, IFF(STARTSWITH(TARGET, '@'), REPLACE(TARGET, '"', ''), LOWER(TARGET))
        FROM (
          SELECT QUERY_ID, END_TIME, USER_NAME, _NEW, REGEXP_SUBSTR(
            REGEXP_SUBSTR(UPPER(QUERY_TEXT), 'INTO\\s*''?(@|\\w+://)[^[:space:]/'']+'), '(@|\\w+://).+') AS TARGET
          FROM {QUERY_HISTORY}
          WHERE END_TIME > DATEADD(DAY, -400, CURRENT_TIMESTAMP())
            AND UPPER(QUERY_TYPE) = 'UNLOAD' AND COALESCE(UPPER(EXECUTION_STATUS), 'SUCCESS') = 'SUCCESS'
        )
      )
      SELECT USER_NAME, LOCATION, MIN_BY(QUERY_ID, STARTED) AS QUERY_ID
      FROM (
        SELECT * FROM UNLOADS
        WHERE LOCATION IS NOT NULL AND NOT STARTSWITH(LOCATION, 'file:')
        QUALIFY BOOLAND_AGG(_NEW) OVER (PARTITION BY LOCATION)
          AND BOOLAND_AGG(_NEW) OVER (PARTITION BY COALESCE(QUERY_ID, LOCATION))
          AND IN_FULL = BOOLOR_AGG(IN_FULL) OVER (PARTITION BY COALESCE(QUERY_ID, LOCATION))
      )
      GROUP BY 1, 2

  # SHARES misses an account that is added and removed between two runs, and does not say who added it.
  - name: new-share-account
    view: [SHARES, QUERY_HISTORY, ACCESS_HISTORY]
    look_back: 7d
    title: a share was given a new account
    message: "{USER_NAME} gave the share {SHARE_NAME} the account {ACCOUNT_NAME}"
    command: firn audit exports
    query: |
      WITH LISTS AS (
        SELECT NAME AS SHARE_NAME, CREATED_ON, TARGET_ACCOUNTS AS ACCOUNTS, NULL::VARCHAR AS USER_NAME, NULL::VARCHAR AS QUERY_ID, _NEW
        FROM {SHARES}
        UNION ALL
        SELECT REGEXP_REPLACE(CLAUSE, '^ALTER\\s+SHARE\\s+(IF\\s+EXISTS\\s+)?|\\s+(ADD|SET)\\s[^;]*$', ''), NULL,
          REGEXP_REPLACE(CLAUSE, '^[^=]*=', ''), USER_NAME, QUERY_ID, _NEW
        FROM (
          SELECT USER_NAME, QUERY_ID, _NEW, REGEXP_SUBSTR(REPLACE(UPPER(QUERY_TEXT), '"', ''),
            'ALTER\\s+SHARE\\s+(IF\\s+EXISTS\\s+)?\\S+\\s+(ADD|SET)\\s+ACCOUNTS?\\s*=\\s*[[:alnum:]_.-]+(\\s*,\\s*[[:alnum:]_.-]+)*') AS CLAUSE
          FROM {QUERY_HISTORY}
          WHERE (_NEW OR END_TIME > DATEADD(DAY, -7, CURRENT_TIMESTAMP()))
            AND COALESCE(STARTSWITH(UPPER(QUERY_TYPE), 'ALTER'), TRUE) AND COALESCE(UPPER(EXECUTION_STATUS), 'SUCCESS') = 'SUCCESS'
        )
        UNION ALL
        SELECT OBJECT_MODIFIED_BY_DDL:objectName::VARCHAR, NULL, ARRAY_TO_STRING(TO_ARRAY(COALESCE(
          OBJECT_MODIFIED_BY_DDL:properties:accountsToAdd:value, OBJECT_MODIFIED_BY_DDL:properties:accountsToAdd)), ','),
          USER_NAME, QUERY_ID, _NEW
        FROM {ACCESS_HISTORY}
        WHERE (_NEW OR QUERY_START_TIME > DATEADD(DAY, -7, CURRENT_TIMESTAMP()))
          AND UPPER(OBJECT_MODIFIED_BY_DDL:objectDomain::VARCHAR) = 'SHARE'
      )
      SELECT MAX(USER_NAME) AS USER_NAME, SHARE_NAME, ACCOUNT_NAME, MAX_BY(QUERY_ID, USER_NAME) AS QUERY_ID
      FROM (
        SELECT UPPER(REPLACE(SHARE_NAME, '"', '')) AS SHARE_NAME, UPPER(TRIM(a.VALUE::VARCHAR, ' \t\r\n')) AS ACCOUNT_NAME,
          USER_NAME, QUERY_ID,
          -- A share that is renamed keeps its CREATED_ON.
          IFF(CREATED_ON IS NULL, _NEW, BOOLAND_AGG(_NEW) OVER (PARTITION BY CREATED_ON, TRIM(a.VALUE::VARCHAR))) AS UNSEEN
        FROM LISTS, LATERAL FLATTEN(INPUT => SPLIT(ACCOUNTS, ',')) a
      )
      WHERE ACCOUNT_NAME <> ''
      GROUP BY 2, 3
      HAVING BOOLAND_AGG(UNSEEN)

  # The state views tell of a removal only where no statement of the days before does.
  - name: policy-removed
    view: [QUERY_HISTORY, NETWORK_POLICIES, POLICY_REFERENCES]
    look_back: 7d
    title: a network or authentication policy was removed
    message: "{USER_NAME} removed a policy: {REMOVAL}"
    command: firn audit user {USER_NAME} --each
    query: |
      WITH STATEMENTS AS (
        SELECT * FROM (
          SELECT USER_NAME, QUERY_ID, _NEW, UPPER(QUERY_TEXT) AS TEXT,
            -- Only the words that name the policy are kept, since the rest of a statement may hold a secret.
            REGEXP_SUBSTR(UPPER(QUERY_TEXT), 'DROP\\s+(NETWORK|AUTHENTICATION)\\s+POLICY\\s+(IF\\s+EXISTS\\s+)?[^[:space:];]+|'
              || 'ALTER\\s+(ACCOUNT|USER|SECURITY\\s+INTEGRATION|INTEGRATION)\\s[^;=]*UNSET\\s[^;=]*(NETWORK_POLICY|AUTHENTICATION\\s+POLICY)'
            ) AS REMOVAL
          FROM {QUERY_HISTORY}
          WHERE (_NEW OR END_TIME > DATEADD(DAY, -3, CURRENT_TIMESTAMP()))
            AND COALESCE(REGEXP_LIKE(UPPER(QUERY_TYPE), '(ALTER|DROP|UNSET).*'), TRUE)
            AND COALESCE(UPPER(EXECUTION_STATUS), 'SUCCESS') = 'SUCCESS'
        )
        WHERE REMOVAL IS NOT NULL
      ), MISSING AS (
        SELECT 'the network policy ' || NAME || ' was dropped' AS REMOVAL, NAME AS NAMED
        FROM {NETWORK_POLICIES}
        WHERE _NEW AND DELETED IS NOT NULL
        UNION ALL
        SELECT POLICY_NAME || ' is no longer set on the ' || LOWER(REF_ENTITY_DOMAIN) || COALESCE(' ' || REF_ENTITY_NAME, ''),
          IFF(UPPER(REF_ENTITY_DOMAIN) = 'ACCOUNT', 'ACCOUNT', REF_ENTITY_NAME)
        FROM (
          SELECT * FROM {POLICY_REFERENCES}
          WHERE UPPER(POLICY_KIND) IN ('NETWORK_POLICY', 'AUTHENTICATION_POLICY')
          QUALIFY _VANISHED AND NOT BOOLOR_AGG(_VALID_TO IS NULL AND _MISSING_SINCE IS NULL) OVER (
            PARTITION BY POLICY_KIND, REF_ENTITY_DOMAIN, REF_ENTITY_NAME) -- it was not replaced by another
        )
        -- A user who is dropped or renamed takes the reference along.
        WHERE UPPER(REF_ENTITY_DOMAIN) <> 'USER' OR REF_ENTITY_NAME IN (
          SELECT NAME FROM {USERS} WHERE DELETED_ON IS NULL AND _VALID_TO IS NULL AND _MISSING_SINCE IS NULL)
      )
      SELECT USER_NAME, REMOVAL, QUERY_ID FROM STATEMENTS WHERE _NEW
      UNION ALL
      SELECT NULL, m.REMOVAL, NULL
      FROM MISSING m
      LEFT JOIN STATEMENTS s ON CONTAINS(s.TEXT, UPPER(m.NAMED))
      WHERE s.TEXT IS NULL
