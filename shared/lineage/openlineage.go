package lineage

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	producer         = "urn:firn:lineage"
	runEventURL      = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"
	columnLineageURL = "https://openlineage.io/spec/facets/1-1-0/ColumnLineageDatasetFacet.json#/$defs/ColumnLineageDatasetFacet"
)

// Event is an OpenLineage RunEvent: the inputs that one dataset was made from.
type Event struct {
	EventType string    `json:"eventType"`
	EventTime time.Time `json:"eventTime"`
	Producer  string    `json:"producer"`
	SchemaURL string    `json:"schemaURL"`
	Run       struct {
		RunID uuid.UUID `json:"runId"`
	} `json:"run"`
	Job     named     `json:"job"`
	Inputs  []named   `json:"inputs"`
	Outputs [1]output `json:"outputs"`
}

type named struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Field     string `json:"field,omitempty"`
}

type output struct {
	named
	Facets struct {
		ColumnLineage *columnLineage `json:"columnLineage,omitempty"`
	} `json:"facets,omitzero"`
}

type columnLineage struct {
	Producer  string                  `json:"_producer"`
	SchemaURL string                  `json:"_schemaURL"`
	Fields    map[string]*inputFields `json:"fields"`
}

type inputFields struct {
	InputFields []named `json:"inputFields"`
}

// Events gives an event for each object that the answer's edges lead into, dated
// when the latest of them was seen, or else at the end of what the archive covers.
// A run's id follows from its job and time, so sending it again adds no run.
func (a *Answer) Events(account string, now time.Time) []Event {
	events := map[string]*Event{}
	followed := map[[2]string]bool{}
	for _, h := range a.hops {
		source, target := a.ends(h)
		if events[target.Object] == nil {
			events[target.Object] = &Event{
				EventType: "COMPLETE", Producer: producer, SchemaURL: runEventURL,
				Job:     named{Namespace: "firn://" + account, Name: target.Object},
				Outputs: [1]output{{named: dataset(account, target.whole())}},
			}
		}
		event := events[target.Object]
		if pair := [2]string{source.Object, target.Object}; !followed[pair] {
			followed[pair] = true
			event.Inputs = append(event.Inputs, dataset(account, source.whole()))
		}
		if seen := cmp.Or(h.Last, h.First); seen.After(event.EventTime) {
			event.EventTime = seen
		}
		event.addFlow(account, source, target)
	}
	for _, e := range a.graph.Edges {
		if e.then != nil {
			e.Source, e.Target = e.then.source, e.then.target
		}
		if a.Name.Column == "" && followed[[2]string{e.Source.Object, e.Target.Object}] {
			events[e.Target.Object].addFlow(account, e.Source, e.Target)
		}
	}

	var list []Event
	for _, name := range slices.Sorted(maps.Keys(events)) {
		event := *events[name]
		event.EventTime = cmp.Or(event.EventTime, a.Covers.Through, now)
		event.Run.RunID = uuid.NewSHA1(uuid.NameSpaceURL, []byte(event.Job.Namespace+"/"+name+"@"+event.EventTime.Format(time.RFC3339Nano)))
		list = append(list, event)
	}
	return list
}

func (e *Event) addFlow(account string, source, target Ref) {
	if source.Column == "" || target.Column == "" {
		return
	}
	facets := &e.Outputs[0].Facets
	column := storedName(target.Column)
	input := dataset(account, source)
	if facets.ColumnLineage == nil {
		facets.ColumnLineage = &columnLineage{producer, columnLineageURL, map[string]*inputFields{}}
	}
	field := cmp.Or(facets.ColumnLineage.Fields[column], &inputFields{})
	facets.ColumnLineage.Fields[column] = field
	if !slices.Contains(field.InputFields, input) {
		field.InputFields = append(field.InputFields, input)
	}
}

// dataset follows OpenLineage's naming: a bucket or an account is the namespace.
func dataset(account string, ref Ref) named {
	if !isLocation(ref.Object) {
		return named{"snowflake://" + account, ref.Object, storedName(ref.Column)}
	}
	scheme, rest, _ := strings.Cut(ref.Object, "://")
	host, path, _ := strings.Cut(rest, "/")
	if host == "" {
		return named{Namespace: scheme, Name: rest}
	}
	return named{Namespace: scheme + "://" + host, Name: cmp.Or(strings.TrimSuffix(path, "/"), "/")}
}
