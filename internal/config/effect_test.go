package config

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/dev/expect"
)

// wordsOfFiles returns, for each file of the program, the names that it selects and the strings that it has.
func wordsOfFiles(t *testing.T) (files []map[string]bool) {
	expect.NoError(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, "config/table.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		words := map[string]bool{}
		ast.Inspect(file, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				words[selector.Sel.Name] = true
			} else if literal, ok := node.(*ast.BasicLit); ok {
				words[literal.Value] = true
			}
			return true
		})
		files = append(files, words)
		return err
	}))
	return files
}

// fieldsOf returns the names of those that lead from [Settings] to a key's value.
func fieldsOf(key string) (names []string) {
	at := reflect.TypeFor[Settings]()
	for part := range strings.SplitSeq(key, ".") {
		if at.Kind() == reflect.Map {
			at = at.Elem()
			continue
		}
		for _, f := range reflect.VisibleFields(at) {
			if f.Tag.Get("key") == part || strings.EqualFold(f.Name, strings.ReplaceAll(part, "_", "")) {
				names, at = append(names, f.Name), f.Type
				break
			}
		}
	}
	return names
}

// What a key does is tested with its feature. This shows that none has been forgotten.
func TestEveryKeyIsReadOrSaysWhyNot(t *testing.T) {
	files := wordsOfFiles(t)
	has := func(word string) bool {
		return slices.ContainsFunc(files, func(words map[string]bool) bool { return words[word] })
	}
	for _, s := range commonSettings { // the tests of backends/all look at the keys of the backends
		if strings.HasPrefix(s.Key, "provider_routing.") { // the section is sent as a whole
			continue
		}
		fields := fieldsOf(s.Key)
		last := s.Key[strings.LastIndexByte(s.Key, '.')+1:]
		read := s.Is(setting.PassesVariables) || has(fields[0]) && (has(fields[len(fields)-1]) || strings.HasPrefix(s.Key, "providers.") && has(strconv.Quote(last))) || has(strconv.Quote(s.Key))
		if !read {
			t.Errorf("nothing reads %s", s.Key)
		}
	}
}

func TestKeysForAnotherProductHaveAStatedReason(t *testing.T) {
	home := t.TempDir()
	expect.NoError(t, os.WriteFile(home+"/config.yaml", []byte("compression: {codex_threshold: 0.5}"), 0o600))
	c, err := Load(Options{Environ: []string{"HOME=" + home, "BERTH_HOME=" + home}})
	expect.NoError(t, err)
	expect.Equal(t, "what is unused, and warnings", strings.Join(append(c.Unused, c.Warnings...), " "), "compression.codex_threshold")
	manual, err := os.ReadFile("../../docs/settings.md")
	expect.NoError(t, err)
	expect.Contains(t, string(manual), "`compression.codex_*`, which steer another product's server")
}
