package berth_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan  = regexp.MustCompile("`[^`\n]+`")
	comment   = regexp.MustCompile(`(?m)^\s*//.*`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)`)
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	// notInAnchor matches what GitHub drops from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	pageMention = regexp.MustCompile(`\bdocs/[\w/-]+\.(md|svg)(#[\w-]+)?`)
	sourcePath  = regexp.MustCompile("`((?:agent|backends|cmd|docs|examples|internal|policy|session|worktree)/[\\w./-]*\\w)`")
)

func TestLinksInTheManualResolve(t *testing.T) {
	for _, page := range pages(t) {
		for _, target := range linksOf(t, page) {
			checkTarget(t, page, target)
		}
	}
}

func TestSourcePathsInTheManualExist(t *testing.T) {
	for _, page := range pages(t) {
		if page == "CHANGELOG.md" {
			continue // It also names what has been removed.
		}
		for _, match := range sourcePath.FindAllStringSubmatch(prose(t, page), -1) {
			checkTarget(t, page, match[1])
		}
	}
}

func TestPagesThatTheTreeMentionsExist(t *testing.T) {
	for _, file := range files(t) {
		text := read(t, file)
		if strings.HasSuffix(file, "_test.go") {
			// A test's code names the files of repositories that it has made up.
			text = strings.Join(comment.FindAllString(text, -1), "\n")
		}
		for _, target := range pageMention.FindAllString(text, -1) {
			checkTarget(t, file, target)
		}
	}
}

func TestEveryPageCanBeReachedFromTheReadme(t *testing.T) {
	all := pages(t)
	reached := []string{"README.md"}
	for i := 0; i < len(reached); i++ {
		for _, target := range linksOf(t, reached[i]) {
			page, _, _ := strings.Cut(target, "#")
			if slices.Contains(all, page) && !slices.Contains(reached, page) {
				reached = append(reached, page)
			}
		}
	}
	for _, page := range all {
		if !slices.Contains(reached, page) {
			t.Errorf("no links lead from README.md to %s", page)
		}
	}
}

// checkTarget fails the test unless target, a path with an optional anchor, exists.
func checkTarget(t *testing.T, source, target string) {
	t.Helper()
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := os.Stat(file); err != nil {
		t.Errorf("%s names %s, which does not exist", source, file)
		return
	}
	if hasAnchor && !slices.Contains(anchorsOf(t, file), anchor) {
		t.Errorf("%s names %s, but that page has no such heading", source, target)
	}
}

// linksOf returns the targets of a page's links within the tree, as paths from the root.
func linksOf(t *testing.T, page string) []string {
	var targets []string
	text := codeSpan.ReplaceAllString(prose(t, page), "")
	for _, match := range link.FindAllStringSubmatch(text, -1) {
		switch target := match[1]; {
		case strings.Contains(target, "://"):
		case strings.HasPrefix(target, "#"):
			targets = append(targets, page+target)
		default:
			targets = append(targets, path.Join(path.Dir(page), target))
		}
	}
	return targets
}

func anchorsOf(t *testing.T, page string) []string {
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// prose returns a page without its code blocks.
func prose(t *testing.T, page string) string {
	return codeBlock.ReplaceAllString(read(t, page), "")
}

func pages(t *testing.T) []string {
	return slices.DeleteFunc(files(t), func(file string) bool { return path.Ext(file) != ".md" })
}

// files lists the tree's files, without test data and the output of builds.
func files(t *testing.T) []string {
	skipped := []string{".git", "bin", "built", "dist", "testdata"}
	var found []string
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(skipped, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			found = append(found, file)
		}
		return nil
	})
	expect.NoError(t, err)
	return found
}

func read(t *testing.T, file string) string {
	content, err := os.ReadFile(file)
	expect.NoError(t, err)
	return string(content)
}
