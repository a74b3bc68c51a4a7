package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

//go:embed page/*.html page/*.css page/*.js page/vendor
var files embed.FS

// sourceMap is the comment that has a browser's tools ask for another file.
var sourceMap = regexp.MustCompile(`(?m)^//# sourceMappingURL=.*$`)

// joined puts files one after another. A licence becomes a comment, since the page is a copy that must carry it.
func joined(names ...string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := fs.ReadFile(files, "page/"+name)
		if err != nil {
			return "", err
		}
		if strings.HasSuffix(name, ".LICENSE") {
			text = fmt.Appendf(nil, "/*\n%s*/", text)
		}
		fmt.Fprintf(&all, "%s\n", sourceMap.ReplaceAll(text, nil))
	}
	// A browser reads CRLF as LF before it takes the digest.
	return strings.ReplaceAll(all.String(), "\r\n", "\n"), nil
}

// policy lets the page run its own scripts and styles, and nothing else: no request, and no markup made from text.
func policy(libraries, script, style string) string {
	digest := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return fmt.Sprintf("default-src 'none'; script-src %s %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
		digest(libraries), digest(script), digest(style))
}

var command = regexp.MustCompile("`(firn [^`]*)`")

// prose sets the commands in a message as code. All else stays text, backticks in a name too.
func prose(text string) template.HTML {
	return template.HTML(command.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>"))
}

// data is what the page's scripts read. page/data.d.ts describes it to them.
func (r *Report) data() any {
	c := &r.content
	views := map[string]days{}
	for _, v := range c.Archive.Views {
		views[v.Name.Display()] = v.Days
	}
	return map[string]any{
		"now": r.Through.Unix(), "checks": &c.Checks, "loads": &c.Loads, "lineage": &c.Lineage,
		"archive": map[string]any{"views": views, "labels": holdingLabels, "narrowed": !c.Archive.Since.IsZero()},
	}
}

// HTML returns the report as one page that needs no other file.
func (r *Report) HTML() ([]byte, error) {
	libraries, err := joined("vendor/uPlot.LICENSE", "vendor/uPlot.iife.min.js", "vendor/dagre.LICENSE", "vendor/dagre.min.js")
	if err != nil {
		return nil, err
	}
	script, err := joined("dom.js", "coverage.js", "plot.js", "deck.js", "checks.js", "loads.js", "drawing.js", "lineage.js", "main.js")
	if err != nil {
		return nil, err
	}
	style, err := joined("vendor/uPlot.min.css", "page.css", "figures.css", "print.css")
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(r.data()) // which escapes <, so that no name can end the element
	if err != nil {
		return nil, err
	}
	pages, err := template.New("").Funcs(template.FuncMap{
		"date": date, "minute": minute, "figure": figure[int64], "count": figure[int], "anchor": anchor, "prose": prose,
		"holdings": func() []holding { return []holding{onlyHere, inBoth, lost, pending, snapshot, between} },
	}).ParseFS(files, "page/*.html")
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = pages.ExecuteTemplate(&page, "page.html", map[string]any{
		"Report": r, "Content": &r.content, "Policy": policy(libraries, script, style),
		"Libraries": template.JS(libraries), "Script": template.JS(script), "Style": template.CSS(style), "Data": template.JS(data),
	})
	return page.Bytes(), err
}

// Save writes the page to a file. A new one is for its owner alone, since it names tables and files.
func (r *Report) Save(path string) error {
	page, err := r.HTML()
	if err != nil {
		return err
	}
	return os.WriteFile(path, page, 0o600)
}
