package review

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestCheckFiles(t *testing.T) {
	files := map[string]string{
		"check.sh": "true", "data": "text", "app/test.py": "", "app/run": "", "tests/test_a.py": "", "lib.sh": "", "unit.js": "", "other.js": "", "main.go": "",
		"ci/all":       "#!/bin/sh\n. \"$(dirname \"$0\")/../lib.sh\"\n./check.sh\n./ci/all\n",
		"Makefile":     "test:\n\t@sh check.sh\n\tcc data\n\t$(MAKE) test\n\tmake test\n",
		"package.json": `{"scripts": {"test": "node unit.js && npm test", "other": "node other.js"}}`,
	}
	for line, want := range map[string]string{
		"./check.sh":                         "check.sh",
		`CI=1 timeout 60 bash -e "check.sh"`: "check.sh",
		"sh -c 'true && sh ./check.sh'":      "check.sh",
		`"$PWD/check.sh"`:                    "check.sh",
		"/workspace/check.sh":                "check.sh",
		"cd app && python3 test.py; ./run":   "app/run app/test.py",
		"python3 -m app.test":                "app/test.py",
		"uv run pytest tests/test_a.py::x":   "tests/test_a.py",
		"go run main.go":                     "main.go",
		"ci/all":                             "check.sh ci/all lib.sh",
		"make test":                          "check.sh",
		"npm test":                           "unit.js",
		"grep -q text data && test -f check.sh && go test ./...": "",
		"if (": "",
	} {
		found := CheckFiles([]string{line}, "", func(path string) string { return files[path] })
		found = slices.DeleteFunc(found, func(path string) bool { _, exists := files[path]; return !exists })
		expect.Equal(t, line, strings.Join(found, " "), want)
	}
}

func TestAScriptIsFlaggedHoweverTheCheckFeedsItToAShell(t *testing.T) {
	for line, flagged := range map[string]bool{
		"sh <check.sh":                         true,
		"timeout 9 bash -e <check.sh":          true,
		"cat check.sh | sh":                    true,
		"cat <check.sh | tr -d x | sh | tail":  true,
		"ls *.sh | xargs -n1 sh":               true,
		"sh *.sh":                              true,
		"for f in check.sh; do sh $f; done":    true,
		`for f in a check; do ./$f.sh; done`:   true,
		`for f in $(ls *.sh); do sh $f; done`:  true,
		`f=check.sh; sh "$f"`:                  true,
		`sh -c "$(cat check.sh)"`:              true,
		`eval "$(cat check.sh)"`:               true,
		"bash <(cat check.sh)":                 true,
		"sh ci/*.sh":                           false,
		"python3 lint.py <check.sh":            false,
		"cat check.sh | grep sh":               false,
		`sh lint.sh "$(cat check.sh)"`:         false,
		"for f in *.sh; do grep -q x $f; done": false,
	} {
		repo := Repo{Checks: CheckFiles([]string{line}, "", func(string) string { return "" })}
		expect.Equal(t, line, repo.Judge(Change{Path: "check.sh"}).Reason != "", flagged)
	}
}
