package broker

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

// askForReadableReply has a server answer in a form in which secrets can be found: whole, and in no coding that the broker lacks.
func askForReadableReply(request *http.Request) {
	header := request.Header
	header.Del("Range")
	header.Del("Request-Range")
	header.Del("If-Range")
	coding := "identity"
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") && !isArchive(request.URL.Path) {
		coding = "gzip"
	}
	header.Set("Accept-Encoding", coding)
}

// ScrubReply blanks the secrets in a reply's headers, and in its body and trailers as those are read. The body is decompressed.
func (s *Scrubber) ScrubReply(response *http.Response) error {
	content, err := decompress(response)
	if err != nil {
		return err
	}
	response.Header.Del("Accept-Ranges")
	s.scrubHeader(response.Header)
	s.scrubHeader(response.Trailer)
	body := response.Body
	response.Body = scrubbedBody{&scrubbedReader{secrets: s, source: content}, func() error {
		err := body.Close()
		s.scrubHeader(response.Trailer)
		return err
	}}
	return nil
}

type scrubbedBody struct {
	io.Reader
	close func() error
}

func (b scrubbedBody) Close() error { return b.close() }

func (s *Scrubber) scrubHeader(header http.Header) {
	for name, values := range header {
		// A name has lost its letter case on the way.
		folded := []byte(strings.ToLower(name))
		if slices.ContainsFunc(s.spellings, func(spelling []byte) bool {
			return len(spelling) <= len(folded) && bytes.Contains(folded, bytes.ToLower(spelling))
		}) {
			delete(header, name)
		}
		for i, value := range values {
			values[i] = s.ScrubText(value)
		}
	}
}

// uncompressed has the values of Content-Encoding that leave a body as it is. Object stores send what an uploader has typed.
var uncompressed = []string{"", "identity", "none", "binary", "utf-8", "utf8"}

// decompress returns a reply's content without its coding, and makes the headers agree.
func decompress(response *http.Response) (io.Reader, error) {
	coding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ","))
	// Some servers label a stored .tar.gz as gzip. The label then describes the file, whose hash the client checks.
	isStoredFile := response.StatusCode == http.StatusOK && isArchive(response.Request.URL.Path)
	if isStoredFile || slices.Contains(uncompressed, coding) {
		return response.Body, nil
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	isEmpty := response.ContentLength == 0 || response.Request.Method == http.MethodHead ||
		response.StatusCode == http.StatusNoContent || response.StatusCode == http.StatusNotModified
	response.ContentLength = -1
	switch {
	case isEmpty:
		return http.NoBody, nil
	case coding == "gzip" || coding == "x-gzip":
		return gzip.NewReader(response.Body)
	case coding == "deflate":
		return zlib.NewReader(response.Body)
	}
	return nil, errors.New("the reply has a Content-Encoding that was not asked for, so it cannot be searched for credentials")
}
