package tools

import (
	"slices"

	"github.com/berth/berth/policy/secret"
)

// remembered is more than a private key has.
const remembered = 16 << 10

// jobOutputs lets a secret be masked that a background command prints across two polls.
type jobOutputs map[int]jobOutput

type jobOutput struct {
	// shown is the end of what the model has been given, unmasked.
	shown string
	// held waits for what follows, since it may begin a secret.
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

// advance returns what can be shown, masked, now that there is more output.
func (outputs jobOutputs) advance(p Process, last jobOutput, more string, secrets *secret.Masker) string {
	text := last.shown + last.held + more
	end := len(text)
	if p.Running {
		end = max(secrets.Settled(text), len(last.shown))
	}
	outputs[p.Job] = jobOutput{shown: text[max(0, end-remembered):end], held: text[end:]}
	return secrets.Scan(text).Masked(len(last.shown), end)
}
