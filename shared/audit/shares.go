package audit

import (
	"cmp"

	"firn/shared/sqltext"
)

var shares = source{"SHARES", "NAME TARGET_ACCOUNTS LISTING_GLOBAL_NAME " +
	"CREATED_ON:TIMESTAMP_LTZ MODIFIED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ" + versions}

// shareAccounts writes SHARE_ACCOUNTS: for each share, the accounts that it was open to at some time in a window.
// A change is dated by MODIFIED_ON if that lies between the runs, and otherwise by the run that saw it.
func shareAccounts(views *viewReader, w window) string {
	return together(views.read(shares), cte("SHARE_ACCOUNTS", `
		SELECT NAME AS SHARE_NAME, {accounts} AS ACCOUNTS, MAX(LISTING_GLOBAL_NAME) AS LISTING
		FROM (
		  SELECT v.*, COALESCE(LEAD(BEGAN) OVER ({inOrder}), DELETED_ON, {vanished}, {maxTime}) AS ENDED
		  FROM (
		    SELECT SHARES.*,
		      CASE WHEN ROW_NUMBER() OVER ({inOrder}) = 1 THEN COALESCE(CREATED_ON, {minTime})
		        WHEN MODIFIED_ON BETWEEN LAG(_VALID_FROM) OVER ({inOrder}) AND _VALID_FROM THEN MODIFIED_ON
		        ELSE COALESCE(DELETED_ON, _VALID_FROM) END AS BEGAN
		    FROM SHARES
		  ) v
		) s, LATERAL FLATTEN(INPUT => SPLIT(TARGET_ACCOUNTS, ','), OUTER => TRUE) a
		WHERE BEGAN <= {instant} AND ENDED > {opening}
		GROUP BY 1`, w.parts().With(sqltext.Parts{
		"accounts": listed("NULLIF(TRIM(a.VALUE::VARCHAR), '')"),
		"inOrder":  "PARTITION BY NAME, CREATED_ON ORDER BY _VALID_FROM NULLS FIRST",
		"vanished": vanished,
	})))
}

// sharedSQL lists what each share held at any time in the period, itself or through a database role.
func sharedSQL(q *inquiry) string {
	q.views.need(grantsToShares)
	q.views.need(shares)
	w := window{cmp.Or(q.period.Since, minTime), q.period.instant()}
	isShare := func(kind, _ string) string { return kind + " = 'SHARE'" }
	return with(hierarchy{q}.reach(w, isShare), shareAccounts(q.views, w)) + sqltext.Fill(`
		SELECT HOLDER AS SHARE_NAME, ACCOUNTS, LISTING, PRIVILEGE, GRANTED_ON, OBJECT_NAME, VIA,
		  NULLIF(HELD_FROM, {minTime}) AS HELD_FROM, NULLIF(HELD_UNTIL, {maxTime}) AS HELD_UNTIL
		FROM REACH
		LEFT JOIN SHARE_ACCOUNTS s ON s.SHARE_NAME = HOLDER
		ORDER BY 1, OBJECT_NAME, PRIVILEGE, VIA, 8`, openEnds)
}
