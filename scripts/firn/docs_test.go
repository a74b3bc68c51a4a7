package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func TestDocumentedConfigurationsAreValid(t *testing.T) {
	t.Parallel()
	block, found := regexp.MustCompile("(?s)```yaml\n(.*?)```"), 0
	for path, text := range manual(t) {
		for _, match := range block.FindAllStringSubmatch(text, -1) {
			if _, err := config.Parse(filepath.Base(path), []byte(match[1]), catalogue.Views()); err != nil {
				t.Errorf("%s\n%v", match[1], err)
			}
			found++
		}
	}
	if found == 0 {
		t.Error("the manual has no configuration")
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	t.Parallel()
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for path, text := range manual(t) {
	links:
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err == nil && match[2] == "" {
				continue
			}
			page, _ := os.ReadFile(target)
			for _, title := range heading.FindAllStringSubmatch(string(page), -1) {
				if "#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == match[2] {
					continue links
				}
			}
			t.Errorf("%s links to %s%s", path, match[1], match[2])
		}
	}
}
