package gateway

import (
	"hash/maphash"

	"github.com/berth/berth/policy/secret"
)

// maxRemembered bounds the strings that a masker remembers, together with their edits.
const maxRemembered = 1 << 18

// A masker finds the edits that mask the strings of requests. It remembers them, since each request repeats
// the history of the one before. It serves one goroutine at a time.
type masker struct {
	secrets *secret.Masker
	seeds   [2]maphash.Seed
	// edits holds while the secrets have this version. size counts its entries and their edits.
	edits         map[fingerprint][]edit
	version, size int
}

// A fingerprint stands for a quoted string. Its hashes have seeds that the sandbox does not know.
type fingerprint struct {
	hashes    [2]uint64
	holdsJSON bool
}

func newMasker(secrets *secret.Masker) *masker {
	return &masker{secrets: secrets, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, edits: map[fingerprint][]edit{}}
}

// refresh comes before each request. It forgets what was found before the secrets had their latest values.
func (m *masker) refresh() {
	if version := m.secrets.Version(); version != m.version {
		m.version = version
		m.forget()
	}
}

func (m *masker) forget() {
	clear(m.edits)
	m.size = 0
}

// all adds the edits for every string and key within a value.
func (m *masker) all(edits []edit, v *value) []edit {
	if v.isString() {
		return m.one(edits, v.span, false)
	}
	for child := range v.children {
		edits = m.one(edits, child.key, false)
		edits = m.all(edits, child)
	}
	return edits
}

// one adds the edits for a quoted string. With holdsJSON, JSON in the string stays valid.
func (m *masker) one(edits []edit, quoted span, holdsJSON bool) []edit {
	if quoted.raw == "" {
		return edits
	}
	key := fingerprint{[2]uint64{maphash.String(m.seeds[0], quoted.raw), maphash.String(m.seeds[1], quoted.raw)}, holdsJSON}
	found, known := m.edits[key]
	if !known {
		found = m.find(meaning(quoted.raw), holdsJSON)
		requote(quoted.raw, found)
		if m.size > maxRemembered {
			m.forget()
		}
		m.edits[key] = found
		m.size += 1 + len(found)
	}
	for _, e := range found {
		edits = append(edits, edit{quoted.start + e.start, quoted.start + e.end, e.text})
	}
	return edits
}

// find returns the edits that mask a text. A placeholder needs no escaping at any depth.
func (m *masker) find(text string, holdsJSON bool) (edits []edit) {
	scanned := m.secrets.Scan(text)
	if holdsJSON && len(scanned.Matches) > 0 {
		// A secret may also span a name and its value. The JSON is then given up, and the secret is not.
		if inner, err := parse(text); err == nil {
			if edits := m.all(nil, inner); len(m.secrets.Scan(string(apply(text, edits))).Matches) == 0 {
				return edits
			}
		}
	}
	for _, match := range scanned.Matches {
		edits = append(edits, edit{match.Start, match.End, scanned.Masked(match.Start, match.End)})
	}
	return edits
}
