package snowflake

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"
)

// Code is Snowflake's error number. Branch on it and not on SQLSTATE, since
// one state covers unrelated cases.
type Code int

// The codes that firn acts on.
const (
	CodeInternal           Code = 603
	CodeCancelled          Code = 604
	CodeNoWarehouse        Code = 606
	CodeWarehouseSuspended Code = 608
	CodeLockTimeout        Code = 625
	CodeTimeout            Code = 630
	CodeInvalidIdentifier  Code = 904
	CodeNoTable            Code = 1757
	CodeNotFound           Code = 2003 // or not authorized: Snowflake does not say which
	CodeCannotPerform      Code = 2043
	CodeNoPrivilege        Code = 3001
	CodeOverQuota          Code = 90073
	CodeFileNotFound       Code = 91016
	CodeIsIceberg          Code = 91367
	CodeStageDenied        Code = 100089 // numbered like a data error, but quotes no data
	CodeSessionGone        Code = 390111
	CodeSessionExpired     Code = 390114
)

// refusedLogin is the SQLSTATE that the driver stamps on every refused sign-in.
const refusedLogin = "08004"

// Error is a statement or sign-in that failed. Code is zero when no answer
// came, in which case the statement may still have run.
type Error struct {
	Code    Code
	State   string
	QueryID string
	// Message is Snowflake's own text. For a data error it quotes the offending
	// value, so it is for the person who ran the statement, never for a log.
	Message string

	cause error
	// fix, if set, takes the place of the advice that the code gives.
	fix string
}

// Error leaves out the text of a data error, and says what to do where the
// code alone tells.
func (e *Error) Error() string {
	if advice := cmp.Or(e.fix, e.advice()); advice != "" {
		return e.summary() + "; " + advice
	}
	return e.summary()
}

func (e *Error) summary() string {
	if e.Code == 0 {
		return "no answer from Snowflake: " + e.Message
	}
	message := strings.Join(strings.Fields(e.Message), " ")
	if e.Code >= 100_000 && e.Code < 200_000 && e.Code != CodeStageDenied {
		message = "a value could not be processed; QUERY_HISTORY has the message"
	}
	text := fmt.Sprintf("Snowflake error %06d (%s): %s", e.Code, e.State, message)
	if e.QueryID != "" {
		text += " (query " + e.QueryID + ")"
	}
	return text
}

func (e *Error) Unwrap() error { return e.cause }

func (e *Error) advice() string {
	switch {
	case e.Code == CodeNoWarehouse:
		return "check snowflake.warehouse and that the role has USAGE on it"
	case e.Code == CodeWarehouseSuspended:
		return "resume the warehouse, or set AUTO_RESUME = TRUE on it"
	case e.Code == CodeOverQuota:
		return "raise the resource monitor's quota, or wait for its next period"
	case e.Code == codeRestrictedSession:
		return "this way of signing in cannot change roles, so sign in with a password or a key pair"
	case e.State == refusedLogin && !Retryable(e):
		return cmp.Or(accountRefusal(e.Code), "check the account, the user, its role and snowflake.auth")
	default:
		return ""
	}
}

// Detail is err's text with Snowflake's whole message, which can quote data. It
// is for the person who wrote the statement.
func Detail(err error) string {
	if e, ok := errors.AsType[*Error](err); ok && e.Code != 0 {
		return fmt.Sprintf("Snowflake error %06d (%s): %s", e.Code, e.State, e.Message)
	}
	return err.Error()
}

// Is reports whether err is a Snowflake error with one of the codes.
func Is(err error, codes ...Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, e.Code)
}

// NotFound reports whether an object is missing or hidden from the role.
func NotFound(err error) bool { return Is(err, CodeNotFound, CodeCannotPerform, CodeNoTable) }

// Retryable reports whether the same statement may succeed later with nobody
// changing anything. Every other Snowflake error is permanent.
func Retryable(err error) bool {
	return Is(err, 0, CodeInternal, CodeCancelled, CodeLockTimeout, CodeTimeout, CodeSessionGone, CodeSessionExpired)
}

// StopsRun reports whether the fault lies with the warehouse or the sign-in, so
// that every other item of the run would fail in the same way.
func StopsRun(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (Is(e, CodeNoWarehouse, CodeWarehouseSuspended, CodeOverQuota) || e.State == refusedLogin && !Retryable(e))
}

// The address of a part of a large result is signed in its query string.
var queryString = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

func classify(err error) *Error {
	driver, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	// 261000 to 261999 are the driver's own reports of a failed HTTP exchange.
	if !ok || driver.Number <= 0 || driver.Number/1000 == 261 || driver.Number == gosnowflake.ErrFailedToGetChunk {
		return &Error{Message: queryString.ReplaceAllString(err.Error(), "$1"), cause: err}
	}
	e := &Error{Code: Code(driver.Number), State: driver.SQLState, QueryID: driver.QueryID, Message: driver.Message}
	if len(driver.MessageArgs) > 0 {
		e.Message = fmt.Sprintf(driver.Message, driver.MessageArgs...)
	}
	if e.QueryID == "-1" {
		e.QueryID = ""
	}
	return e
}
