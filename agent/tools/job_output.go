package tools

import (
	"slices"

	"github.com/berth/berth/policy/secret"
)

// shownKept is how many bytes of a job's earlier output are kept. It is more than any private key has.
const shownKept = 16 << 10

// jobOutputs keeps the recent output of each background command, by job number, so that a secret is masked
// even if one poll returns its first half and the next poll its second.
type jobOutputs map[int]jobOutput

type jobOutput struct {
	// shown is the end of what the model has been given, unmasked.
	shown string
	// held is output that may be the start of a secret. It is withheld until more output arrives.
	held string
}

func (outputs jobOutputs) result(p Process, secrets *secret.Masker) Result {
	last := outputs[p.Job]
	if p.Omitted > 0 {
		head := last.shown + last.held + plain(p.Head)
		p.Head, last = []byte(secrets.Scan(head).Masked(len(last.shown), len(head))), jobOutput{}
		p.Tail = []byte(outputs.advance(p, last, plain(p.Tail), secrets))
	} else {
		p.Head, p.Tail = []byte(outputs.advance(p, last, plain(slices.Concat(p.Head, p.Tail)), secrets)), nil
	}
	if outputs[p.Job].held != "" {
		p.Note = join(p.Note, "the end of an unfinished line is held back until it goes on")
	}
	return p.Result()
}

// advance adds more output, and returns the masked text that can now be shown.
func (outputs jobOutputs) advance(p Process, last jobOutput, more string, secrets *secret.Masker) string {
	text := last.shown + last.held + more
	end := len(text)
	if p.Running {
		end = max(secrets.Settled(text), len(last.shown))
	}
	outputs[p.Job] = jobOutput{shown: text[max(0, end-shownKept):end], held: text[end:]}
	return secrets.Scan(text).Masked(len(last.shown), end)
}
