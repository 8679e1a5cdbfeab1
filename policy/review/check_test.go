package review

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/expect"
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
