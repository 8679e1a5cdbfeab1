package web

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/berth/berth/internal/hint"
)

// readable returns the title and the text of an answer.
func readable(u *url.URL, a answer) (Page, error) {
	if coding := a.header.Get("Content-Encoding"); !slices.Contains([]string{"", "identity", "none", "utf-8"}, strings.ToLower(coding)) {
		return Page{}, fmt.Errorf("it is compressed as %.20q, which was not asked for and cannot be read", coding)
	}
	kind := kindOf(a)
	text := decode(a, kind)
	switch {
	case kind == "application/pdf":
		return Page{}, hint.Errorf("it is a PDF, and only HTML, text and JSON can be read").Hint("look for an HTML version of it")
	case isBinary(kind, text):
		return Page{}, hint.Errorf("it is a binary file (%.60s), and only HTML, text and JSON can be read", kind).
			Hint("use another source")
	}
	page := Page{Text: text}
	if kind == "text/html" || kind == "application/xhtml+xml" {
		page = fromHTML(u, text)
	}
	page.Text = strings.Trim(printable(page.Text), "\n")
	page.Partial = page.Partial || a.cut
	if strings.TrimSpace(page.Text) == "" {
		return Page{}, hint.Errorf("the page has no text").Hint("it may need JavaScript, which is not run; use another source")
	}
	return page, nil
}

// kindOf believes the server, unless it does not know, or calls a PDF something else.
func kindOf(a answer) string {
	declared, _, _ := mime.ParseMediaType(a.header.Get("Content-Type"))
	sniffed, _, _ := strings.Cut(http.DetectContentType(a.body), ";")
	if declared == "" || strings.HasSuffix(declared, "/octet-stream") || sniffed == "application/pdf" {
		return sniffed
	}
	return declared
}

// isBinary goes by the content where it can, since source code comes under all sorts of types.
func isBinary(kind, text string) bool {
	family, _, _ := strings.Cut(kind, "/")
	isMedia := slices.Contains([]string{"image", "audio", "video", "font"}, family) && !strings.HasSuffix(kind, "+xml")
	const sample, strays = 4096, 2
	controls := 0
	for _, b := range []byte(text[:min(len(text), sample)]) {
		if b < '\a' || '\r' < b && b < '\x1b' {
			controls++
		}
	}
	return isMedia || controls > strays || controls > 0 && family != "text"
}

// decode reads an answer in the charset that its header names. Without one, a page is read as a browser would, and all else as UTF-8.
func decode(a answer, kind string) string {
	contentType := a.header.Get("Content-Type")
	if _, parameters, _ := mime.ParseMediaType(contentType); kind != "text/html" && parameters["charset"] == "" {
		contentType = "text/plain; charset=utf-8"
	}
	reader, err := charset.NewReader(bytes.NewReader(a.body), contentType)
	if err != nil {
		return "" // the body is empty
	}
	text, _ := io.ReadAll(reader) // the decoder replaces what it cannot read
	if a.cut {                    // perhaps within a character
		text = bytes.TrimRight(text, "\ufffd")
	}
	return strings.TrimPrefix(string(text), "\ufeff")
}
