package web

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/userfile"
)

// Fetched is a folder with a file for each page that has been read. A file's
// first line has the page's URLs, with spaces between them. Its title and text follow.
// Files are only ever added, each at once, so any number of steps can share the folder.
type Fetched string

const (
	indexName  = "index.tsv"
	pageSuffix = ".txt"
)

// Keep adds a page under the address that was asked for, and the one where it was found.
func (f Fetched) Keep(asked string, page Page) error {
	urls := []string{withScheme(oneLine(asked)), page.URL}
	for i := range urls {
		urls[i], _, _ = strings.Cut(urls[i], "#")
	}
	content := fmt.Sprintf("%s\n%s\n\n%s\n", strings.Join(slices.Compact(urls), " "), page.Title, page.Text)
	return userfile.Replace(filepath.Join(string(f), digest(content)+pageSuffix), []byte(content), 0o600)
}

// Each visits the pages' files, and then their index, which has a line of a URL, a tab and a file's name for each URL.
func (f Fetched) Each(visit func(name string, content []byte)) error {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var index []string
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), pageSuffix) {
			continue
		}
		content, err := os.ReadFile(filepath.Join(string(f), entry.Name()))
		if err != nil {
			return err
		}
		urls, _, _ := bytes.Cut(content, []byte("\n"))
		for url := range bytes.FieldsSeq(urls) {
			index = append(index, fmt.Sprintf("%s\t%s\n", url, entry.Name()))
		}
		visit(entry.Name(), content)
	}
	slices.Sort(index)
	visit(indexName, []byte(strings.Join(index, "")))
	return nil
}
