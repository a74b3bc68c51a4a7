package lineage

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// deepestIndent keeps a chain of thousands of tables from drifting off the screen.
const deepestIndent = 24

// Lines writes the answer for people: a tree that has each node once, under its
// nearest parent, then the readers and the coverage. Names are not yet safe for a terminal.
func (a *Answer) Lines() []string {
	children := map[string][]Node{}
	for _, node := range a.Nodes {
		children[node.Via] = append(children[node.Via], node)
	}
	lines := []string{a.Name.String()}
	var draw func(parent, indent string)
	draw = func(parent, indent string) {
		for i, node := range children[parent] {
			branch, stem := "├─ ", "│  "
			notes := node.notes()
			if i == len(children[parent])-1 {
				branch, stem = "└─ ", "   "
			}
			if node.Distance >= deepestIndent {
				stem = ""
				notes += fmt.Sprintf("; distance %d, via %s", node.Distance, node.Via)
			}
			lines = append(lines, fmt.Sprintf("%s%s%s  (%s)", indent, branch, node.Name, notes))
			draw(node.Name, indent+stem)
		}
	}
	draw(lines[0], "")
	if len(a.Nodes) == 0 {
		lines = append(lines, fmt.Sprintf("Nothing %s is on record.", a.direction))
	}

	if len(a.OtherNames) > 0 {
		lines = append(lines, "", "Its other names: "+Some(a.OtherNames))
	}
	if len(a.Influenced) > 0 {
		lines = append(lines, "", "Read while these were written, as for a filter or join: "+Some(a.Influenced))
	}
	if len(a.Readers) > 0 {
		lines = append(lines, "", fmt.Sprintf("Read since %s by:", day(a.ReadSince)))
	} else if a.direction == Downstream {
		lines = append(lines, "", fmt.Sprintf("No read since %s is on record.", day(a.ReadSince)))
	}
	for _, reader := range a.Readers {
		lines = append(lines, fmt.Sprintf("  %s, last on %s: %s", reader.User, day(reader.LastRead), Some(reader.Names)))
	}
	return append(append(lines, ""), a.Caveats()...)
}

// Caveats says what period the answer covers, and why it may be incomplete.
func (a *Answer) Caveats() []string {
	lines := []string{a.Covers.String()}
	for _, reason := range a.Incomplete {
		lines = append(lines, "Incomplete: "+reason)
	}
	return lines
}

func (n Node) notes() string {
	how := string(n.Kind)
	switch first, last := day(n.FirstSeen), day(n.LastSeen); {
	case n.Kind == Dependency && !n.LastSeen.IsZero():
		how += " until " + last
	case n.LastSeen.IsZero():
	case first == last:
		how += " on " + last
	default:
		how += " from " + first + " to " + last
	}
	if n.Now != "" {
		how += "; now " + n.Now
	}
	return strings.TrimPrefix(strings.ToLower(n.Domain)+"; "+how, "; ")
}

func day(moment time.Time) string {
	if moment.IsZero() {
		return "an unknown day"
	}
	return moment.Format(time.DateOnly)
}

// Mermaid draws every edge that the answer followed, with data flowing to the right.
func (a *Answer) Mermaid() []string {
	lines := []string{"flowchart LR"}
	for _, caveat := range a.Caveats() {
		lines = append(lines, "  %% "+mermaidText(caveat))
	}
	ids := map[Ref]int{}
	for i, node := range append([]Node{{Ref: a.Name}}, a.Nodes...) {
		ids[node.Ref] = i
		lines = append(lines, fmt.Sprintf(`  n%d["%s"]`, i, mermaidText(node.Ref.String())))
	}
	drawn := map[string]bool{}
	for _, h := range a.hops {
		source, target := a.ends(h)
		arrow := "-->"
		if h.Kind == Dependency {
			arrow = "-.->"
		} else if h.Kind != Write {
			arrow += "|" + mermaidText(string(h.Kind)) + "|"
		}
		line := fmt.Sprintf("  n%d %s n%d", ids[source], arrow, ids[target])
		if !drawn[line] {
			drawn[line] = true
			lines = append(lines, line)
		}
	}
	return append(lines, "  style n0 stroke-width:3px")
}

// ends returns a hop's ends in the direction of the data.
func (a *Answer) ends(h hop) (source, target Ref) {
	if a.direction == Upstream && !h.forward {
		return h.to, h.from
	}
	return h.from, h.to
}

// mermaidText spells as an entity whatever could be markup, HTML or a directive.
func mermaidText(text string) string {
	var safe strings.Builder
	for _, c := range text {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune(" ._-/:,", c) {
			safe.WriteRune(c)
		} else {
			fmt.Fprintf(&safe, "#%d;", c)
		}
	}
	return safe.String()
}
