package audit_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

var renameSeed = flag.Uint64("renames.seed", 1, "the seed of TestAnswersSurviveRandomRenames")

// model is an account in which everything is known by its position, which never changes. A column c is in the table c / 2.
type model struct {
	random *rand.Rand
	now    time.Time

	schemas, tables, columns, users []string
	// handed counts how often each name has changed hands. At three it would be rotating, and answers would be wider.
	handed map[string]int
	fresh  int

	copies [][2]int
	// readsOf and readsBy hold the statements that read each column, and the number that each user ran.
	readsOf map[int][]string
	readsBy map[int]int
	// rows are those of ACCESS_HISTORY that have not been typed in yet.
	rows []string
}

func newModel(seed uint64) *model {
	m := &model{
		random: rand.New(rand.NewPCG(seed, 0)), schemas: []string{"S0", "S1", "S2"}, users: []string{"ANA", "BO", "CY"},
		handed: map[string]int{}, readsOf: map[int][]string{}, readsBy: map[int]int{},
	}
	for table := range 30 {
		m.tables = append(m.tables, fmt.Sprint("T", table/len(m.schemas)))
		m.columns = append(m.columns, "X", "Y")
	}
	return m
}

func (m *model) table(t int) string { return "D." + m.schemas[t%len(m.schemas)] + "." + m.tables[t] }

func (m *model) column(c int) column { return column{m.table(c / 2), c/2 + 1, m.columns[c], c + 100} }

func (m *model) record(user int, read, written, ddl string) (id string) {
	m.now = m.now.Add(time.Minute)
	id = m.now.Format("0102-1504")
	json := sqltext.List([]string{read, written, ddl}, sqltext.Literal[string])
	m.rows = append(m.rows, fmt.Sprintf("('%s', '%s', '%s', %s)", id, m.users[user], m.now.Format(time.RFC3339), json))
	return id
}

// ddl records a rename or a swap in either form, unless one of its names has changed hands too often.
func (m *model) ddl(domain, name, property, other string, slots ...string) bool {
	if slices.ContainsFunc(slots, func(slot string) bool { return m.handed[slot] == 2 }) {
		return false
	}
	for _, slot := range slots {
		m.handed[slot]++
	}
	m.record(0, "", "", alter(domain, name, property, fmt.Sprintf([]string{"%q", `{"value": %q}`}[m.random.IntN(2)], other)))
	return true
}

func (m *model) newName() string {
	m.fresh++
	return fmt.Sprint("N", m.fresh)
}

func (m *model) step() {
	c, user := m.random.IntN(len(m.columns)), m.random.IntN(len(m.users))
	t := c / 2
	switch roll := m.random.IntN(40); {
	case roll < 26:
		var written string
		if target := m.random.IntN(len(m.columns)); roll < 9 && target/2 != t {
			written = m.column(target).writtenFrom(m.column(c))
			m.copies = append(m.copies, [2]int{c, target})
		}
		m.readsOf[c] = append(m.readsOf[c], m.record(user, m.column(c).read(), written, ""))
		m.readsBy[user]++
	case roll < 31:
		// A table takes a new name, or one that another has given up.
		old, name := m.tables[t], fmt.Sprint("T", m.random.IntN(10))
		for other := t % len(m.schemas); other < len(m.tables); other += len(m.schemas) {
			if m.tables[other] == name {
				name = m.newName()
			}
		}
		if m.ddl("Table", m.table(t), "objectName", strings.TrimSuffix(m.table(t), old)+name, old, name) {
			m.tables[t] = name
		}
	case roll < 35:
		other := (t + len(m.schemas)*(1+m.random.IntN(9))) % len(m.tables)
		if m.ddl("Table", m.table(t), "swapTargetName", m.table(other), m.tables[t], m.tables[other]) {
			m.tables[t], m.tables[other] = m.tables[other], m.tables[t]
		}
	case roll < 36:
		s, other := t%3, (t+1)%3
		if m.ddl("Schema", "D."+m.schemas[s], "swapTargetName", "D."+m.schemas[other], m.schemas[s], m.schemas[other]) {
			m.schemas[s], m.schemas[other] = m.schemas[other], m.schemas[s]
		}
	case m.handed[fmt.Sprint(t)] == 0:
		// Only ids show these: a column is renamed, and its neighbour may take its name.
		m.handed[fmt.Sprint(t)]++
		if roll%2 == 0 {
			m.columns[c^1] = m.columns[c]
		}
		m.columns[c] = m.newName()
	}
}

// downstream lists the columns that some column's data has reached or, for a whole table, the tables.
func (m *model) downstream(start int, whole bool) (names []string) {
	size := map[bool]int{false: 1, true: 2}[whole]
	reached := []int{start / size}
	for i := 0; i < len(reached); i++ {
		for _, copied := range m.copies {
			if to := copied[1] / size; copied[0]/size == reached[i] && !slices.Contains(reached, to) {
				reached = append(reached, to)
				names = append(names, m.ref(copied[1], whole).String())
			}
		}
	}
	return slices.Sorted(slices.Values(names))
}

func (m *model) ref(c int, whole bool) lineage.Ref {
	if whole {
		return lineage.Ref{Object: m.table(c / 2)}
	}
	return lineage.Ref{Object: m.table(c / 2), Column: m.columns[c]}
}

// publish types the model into ACCOUNT_USAGE. The column tagged has the only tag.
func (m *model) publish(a auditing, tagged int) {
	var columns, users []string
	for c, name := range m.columns {
		columns = append(columns, fmt.Sprintf("(%d, %d, 'D', '%s', '%s', '%s')", c/2+1, c+100, m.schemas[c/2%3], m.tables[c/2], name))
	}
	for id, name := range m.users {
		users = append(users, fmt.Sprintf("(%d, '%s')", id+1, name))
	}
	a.Exec(sqltext.Fill(`
		USE SCHEMA SNOWFLAKE.ACCOUNT_USAGE;
		INSERT INTO ACCESS_HISTORY (QUERY_ID, USER_NAME, QUERY_START_TIME, DIRECT_OBJECTS_ACCESSED, OBJECTS_MODIFIED, OBJECT_MODIFIED_BY_DDL)
		SELECT COLUMN1, COLUMN2, COLUMN3::TIMESTAMP_LTZ, TRY_PARSE_JSON(COLUMN4), TRY_PARSE_JSON(COLUMN5), TRY_PARSE_JSON(COLUMN6) FROM VALUES {rows};
		DELETE FROM COLUMNS; DELETE FROM TAG_REFERENCES; DELETE FROM USERS;
		INSERT INTO COLUMNS (TABLE_ID, COLUMN_ID, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME) VALUES {columns};
		INSERT INTO TAG_REFERENCES (OBJECT_ID, COLUMN_ID, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, COLUMN_NAME, DOMAIN, TAG_NAME)
		SELECT *, 'COLUMN', 'PII' FROM VALUES {tagged};
		INSERT INTO USERS (USER_ID, NAME) VALUES {users}`, sqltext.Parts{
		"rows": strings.Join(m.rows, ", "), "columns": strings.Join(columns, ", "), "tagged": columns[tagged], "users": strings.Join(users, ", "),
	}))
	m.rows = nil
}

// trial is a question as of one day, with the model's answer. It says whether its own answer is in doubt.
type trial struct {
	name string
	want []string
	ask  func() (got []string, inDoubt bool)
}

func (m *model) trials(a auditing, tagged int) (trials []trial) {
	period := ledger.Period{Until: a.Now().Add(time.Hour)}
	cells := func(question audit.Question, section string, columns ...string) (got []string, reasons string) {
		answer := a.ask(question, audit.Options{Period: period, Each: true})
		for row := range answer.Section(section).Records() {
			got = append(got, strings.ReplaceAll(sqltext.List(columns, func(name string) string { return row[name] }), ", ", "."))
		}
		return slices.Sorted(slices.Values(got)), strings.Join(answer.Incomplete, "\n")
	}

	// One graph serves the walk from every table and column.
	var walks []string
	var starts []lineage.Ref
	for c := range 2 * len(m.columns) {
		if whole := c%2 == 0; !whole || c%4 == 0 {
			starts = append(starts, m.ref(c/2, whole))
			walks = append(walks, fmt.Sprint(m.ref(c/2, whole), m.downstream(c/2, whole)))
		}
	}
	trials = append(trials, trial{"impact", walks, func() (got []string, _ bool) {
		graph, err := lineage.Reader{Session: a.person, Env: a.Env}.Graph(a.T.Context(), period, true)
		a.Must(err)
		for i, start := range starts {
			walk := graph.Walk(start, period.Until, lineage.Downstream)
			var names []string
			for _, node := range walk.Nodes {
				if node.Now == "" {
					names = append(names, node.Name)
				}
			}
			got = append(got, fmt.Sprint(start, slices.Sorted(slices.Values(names))))
			if strings.Contains(strings.Join(walk.Incomplete, ""), "changed hands") {
				got[i] = walks[i]
			}
		}
		return got, false
	}})

	trials = append(trials, trial{"tag", m.downstream(tagged, false), func() ([]string, bool) {
		got, reasons := cells(audit.Tag(sqltext.Name{}), "unprotected", "OBJECT_NAME", "COLUMN_NAME")
		return got, strings.Contains(reasons, "changed hands")
	}})
	for _, whole := range []bool{true, false, false} {
		read := slices.Sorted(maps.Keys(m.readsOf))
		c := read[m.random.IntN(len(read))]
		want, name := slices.Clone(m.readsOf[c]), m.ref(c, whole).String()
		if whole {
			want = append(want, m.readsOf[c^1]...)
		}
		trials = append(trials, trial{"reads " + name, slices.Sorted(slices.Values(want)), func() ([]string, bool) {
			got, reasons := cells(audit.Reads(a.path(name)), "reads", "QUERY_ID")
			return got, reasons != ""
		}})
	}
	user := m.users[1]
	return append(trials, trial{"user " + user, []string{fmt.Sprint(m.readsBy[1])}, func() ([]string, bool) {
		rows, reasons := cells(audit.User(user), "objects", "QUERIES", "ACCESS")
		reads := 0
		for _, row := range rows {
			var queries int
			if _, err := fmt.Sscanf(row, "%d.direct", &queries); err == nil {
				reads += queries
			}
		}
		return []string{fmt.Sprint(reads)}, strings.Contains(reasons, user)
	}})
}

// Tables, schemas, columns and users are renamed and swapped at random. Each answer is the model's,
// or says that it is in doubt, and what happens later does not change it.
func TestAnswersSurviveRandomRenames(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY, COLUMNS, TAG_REFERENCES, USERS]}")
	m := newModel(*renameSeed)
	var trials []trial
	var answers [][]string
	doubted := 0
	for day := range 3 {
		m.now = a.Now().Add(2 * time.Hour)
		for step := range 120 {
			m.step()
			if step == 60 && day == 1 {
				m.users[1] = m.newName()
			} else if step == 60 && day == 2 {
				m.users[1], m.users[2] = m.users[2], m.users[1]
			}
		}
		tagged := m.copies[0][0]
		m.publish(a, tagged)
		a.Advance(config.Day)
		a.archive()
		for _, trial := range m.trials(a, tagged) {
			got, inDoubt := trial.ask()
			if inDoubt {
				doubted++
			} else {
				a.Equal(append([]string{trial.name}, got...), append([]string{trial.name}, trial.want...))
			}
			if day < 2 {
				trials, answers = append(trials, trial), append(answers, got)
			}
		}
	}
	if doubted > 3 {
		t.Errorf("%d answers were in doubt, so too few were tested", doubted)
	}
	for i, trial := range trials {
		if again, _ := trial.ask(); !slices.Equal(again, answers[i]) {
			t.Errorf("%s was %q, and is now %q", trial.name, answers[i], again)
		}
	}
}
