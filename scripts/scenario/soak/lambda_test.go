//go:build soak

package soak_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"firn/scripts/sandbox"
	"firn/shared/config"
	"firn/shared/job"
)

// The soak plays Lambda itself, so that a mishap befalls one invocation and not its neighbours.

type mishapKind string

const (
	refused mishapKind = "call failed"
	// A run that is killed sends nothing more, not even its logout, so its transaction stays open.
	killed mishapKind = "run killed"
	// A run that is stalled waits for later ticks, which overlap it.
	stalled mishapKind = "run stalled"
	// A straggler is a statement that arrives minutes after its run was killed.
	straggler mishapKind = "statement outlived its run"
	// A reply that is lost makes the driver or the SDK send the call again.
	replyLost mishapKind = "reply lost"
)

// mishap strikes an invocation's nth call, before or after it takes effect. Calls count from the first write,
// since most ticks only read.
type mishap struct {
	kind  mishapKind
	nth   int64
	after bool
	lasts time.Duration
}

// About how many calls a run with work makes.
var callsOfARun = map[config.Function]int64{config.Archiver: 180, config.Checker: 25, config.Loader: 45}

func (s *soak) drawMishap(function config.Function) mishap {
	// After a failure, lineage waits for the archiver's next run. So every other one of those is spared.
	if spared := function == config.Archiver && s.Now().Hour()%12 >= 6 || function != config.Archiver && !s.fate.oneIn(3); spared || s.Now().After(s.end) {
		return mishap{}
	}
	kinds := []mishapKind{refused, refused, refused, killed, killed, stalled, straggler, straggler}
	if s.fate.oneIn(5) { // seldom, as the driver waits a second or more before it sends again
		kinds = append(kinds, replyLost)
	}
	return mishap{
		kind: kinds[s.fate.random.IntN(len(kinds))], nth: 1 + s.fate.random.Int64N(callsOfARun[function]),
		after: s.fate.oneIn(2), lasts: time.Duration(1+s.fate.random.IntN(2)) * job.Tick,
	}
}

// mayStrike keeps mishaps passing: firn rightly takes a third failure in a row for a lasting one.
func (s *soak) mayStrike(function config.Function) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.struck(function, s.Now(), 2*time.Hour) >= 2 {
		return false
	}
	s.strikes[function] = append(s.strikes[function], s.Now())
	return true
}

// struck counts a function's mishaps in the period up to a moment.
func (s *soak) struck(function config.Function, moment time.Time, period time.Duration) (count int) {
	for _, at := range s.strikes[function] {
		if !at.After(moment) && moment.Sub(at) < period {
			count++
		}
	}
	return count
}

// invokeAll starts all that AWS would at this tick, side by side, and waits for whatever can finish.
func (s *soak) invokeAll() {
	for _, function := range config.Functions() {
		if s.isDown(schedulerDown) {
			break
		}
		s.invoke(function, []byte(`{"action":"tick"}`))
		if s.fate.oneIn(20) {
			s.count("tick repeated")
			s.invoke(function, []byte(`{"action":"tick"}`))
		}
	}
	s.poll(s.Env.Queue())
	for _, stream := range s.Env.Streams() {
		s.poll(s.Env.StreamQueue(stream))
	}
	s.running = slices.DeleteFunc(s.running, (*invocation).await)
}

// poll hands the loader what waits in a queue, and now and then the same again hours later.
func (s *soak) poll(queue string) {
	repeatAt, repeats := s.Now().Add(job.Tick+s.fate.within(5*time.Hour)), s.fate.oneIn(6)
	s.launch(config.Loader, func(v *invocation) {
		// A batch that fails stays in the queue.
		_, _ = s.Cloud.Poll(s.T.Context(), queue, func(_ context.Context, batch []byte) ([]byte, error) {
			if repeats {
				s.at(repeatAt, func() { s.count("batch redelivered"); s.invoke(config.Loader, batch) })
			}
			return v.run(batch)
		})
	})
}

func (s *soak) invoke(function config.Function, payload []byte) {
	s.launch(function, func(v *invocation) { _, _ = v.run(payload) })
}

func (s *soak) launch(function config.Function, work func(*invocation)) {
	v := &invocation{soak: s, function: function, mishap: s.drawMishap(function), done: make(chan struct{})}
	s.running = append(s.running, v)
	go func() {
		defer close(v.done)
		work(v)
	}()
}

// invocation stands between one run and both AWS and Snowflake.
type invocation struct {
	*soak
	function config.Function
	mishap   mishap
	aws      aws.HTTPClient
	done     chan struct{}

	calls, transactions atomic.Int64
	// failing counts the SDK's retries that are yet to fail.
	failing      atomic.Int64
	dead, parked atomic.Bool
}

// await reports whether the invocation ended. It gives up on one that only a later tick can free.
func (v *invocation) await() bool {
	for {
		select {
		case <-v.done:
			return true
		case <-time.After(20 * time.Millisecond):
		}
		v.mu.Lock()
		locked := v.lockedAt.Equal(v.Now())
		v.mu.Unlock()
		if locked || v.parked.Load() {
			return false
		}
	}
}

func (v *invocation) run(payload []byte) ([]byte, error) {
	front := httptest.NewServer(v)
	defer front.Close()
	env, cloud, output := *v.Env, v.Cloud.Config(string(v.function)), &bytes.Buffer{}
	env.Snowflake.Port = front.Listener.Addr().(*net.TCPAddr).Port
	v.aws, cloud.HTTPClient = cloud.HTTPClient, v

	functions := sandbox.Functions()
	function := functions[slices.IndexFunc(functions, func(f job.Function) bool { return f.Name == v.function })]
	result, err := function.Invoke(v.T.Context(), job.Host{Env: &env, AWS: cloud, Now: v.Now, Output: output}, payload)
	if v.dead.Load() {
		return nil, errors.New("the run was killed")
	}
	for line := range strings.Lines(output.String()) {
		if strings.Contains(line, `"_aws"`) {
			v.measure(v.function, line)
		} else if !strings.Contains(line, `"INFO"`) {
			v.note("%s", strings.TrimSpace(line))
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

// strike returns the kind of mishap that befalls a call, if any. A stall is over when it returns.
func (v *invocation) strike(r *http.Request, what string) mishapKind {
	if r.Method == http.MethodGet && v.calls.Load() == 0 || v.calls.Add(1) != v.mishap.nth || !v.mayStrike(v.function) {
		return ""
	}
	kind := v.mishap.kind
	if kind == stalled && v.transactions.Load() > 0 {
		kind = straggler // no live run sits idle in a transaction
	}
	v.count(string(kind))
	v.note("MISHAP %s: %s (after: %t) at %.120s", v.function, kind, v.mishap.after, what)
	if kind != stalled {
		return kind
	}
	resume := make(chan struct{})
	v.at(v.Now().Add(v.mishap.lasts), func() { v.parked.Store(false); close(resume) })
	v.parked.Store(true)
	select {
	case <-resume:
	case <-v.T.Context().Done():
	}
	return ""
}

// leaveLocks tells await that a dead run's transaction may block others until the next tick.
func (v *invocation) leaveLocks() {
	if v.transactions.Load() > 0 {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.lockedAt = v.Now()
	}
}

func (v *invocation) die() {
	v.dead.Store(true)
	v.leaveLocks()
}

// Do carries a call to AWS.
func (v *invocation) Do(r *http.Request) (*http.Response, error) {
	reset := &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
	scope := r.Header.Get("Authorization")
	if v.dead.Load() || v.failing.Add(-1) >= 0 || v.isDown(s3Down) && strings.Contains(scope, "/s3/") || v.isDown(snsDown) && strings.Contains(scope, "/sns/") {
		return nil, reset
	}
	kind := v.strike(r, r.Method+" "+r.URL.Path)
	if kind == "" {
		return v.aws.Do(r)
	}
	if v.mishap.after || kind == replyLost {
		if response, err := v.aws.Do(r); err == nil {
			_ = response.Body.Close()
		}
	}
	if kind == refused {
		v.failing.Store(2)
	} else if kind != replyLost {
		v.die()
	}
	return nil, reset
}

// ServeHTTP carries a call to Snowflake.
func (v *invocation) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var statement struct{ SQLText string }
	_ = json.Unmarshal(body, &statement) // not every call is a statement
	send := func(w http.ResponseWriter) { v.forward(w, r, body, statement.SQLText) }
	unheard := func() { send(httptest.NewRecorder()) }
	fail := func(code, state string) {
		fmt.Fprintf(w, `{"success":false,"code":%q,"message":"staged by the soak","data":{"sqlState":%q}}`, code, state)
	}

	logout := r.URL.Path == "/session"
	switch {
	case logout && v.dead.Load():
		v.at(v.Now().Add(4*time.Hour), unheard) // when Snowflake gives up on the session
		fail("390111", "08003")
		return
	case logout:
		send(w)
		return
	case v.dead.Load() || v.isDown(snowflakeDown):
		fail("000603", "XX000")
		return
	}
	switch kind := v.strike(r, r.URL.Path+" "+strings.Join(strings.Fields(statement.SQLText), " ")); kind {
	case refused, killed:
		if v.mishap.after {
			unheard()
		}
		if kind == killed {
			v.die()
		}
		fail("000603", "XX000")
	case straggler:
		v.at(v.Now().Add(v.mishap.lasts), func() { v.launchStraggler(unheard) })
		v.die()
		fail("000603", "XX000")
	case replyLost:
		unheard()
		panic(http.ErrAbortHandler)
	default:
		send(w)
	}
}

// launchStraggler lets a statement race the runs of this tick.
func (v *invocation) launchStraggler(send func()) {
	v.leaveLocks()
	v.launch(v.function, func(*invocation) {
		send()
		v.leaveLocks() // it may have waited for a later tick
	})
}

func (v *invocation) forward(w http.ResponseWriter, r *http.Request, body []byte, statement string) {
	address := "http://" + net.JoinHostPort(v.Snowflake.Host, strconv.Itoa(v.Snowflake.Port)) + r.URL.RequestURI()
	request, _ := http.NewRequestWithContext(v.T.Context(), r.Method, address, bytes.NewReader(body))
	request.Header = r.Header
	response, err := v.aws.Do(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer response.Body.Close()
	v.transactions.Add(map[string]int64{"BEGIN": 1, "COMMIT": -1, "ROLLBACK": -1}[statement])
	w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(w, response.Body)
}
