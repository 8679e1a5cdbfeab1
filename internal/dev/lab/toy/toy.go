// Package toy makes language models that real servers can run, without any trained weights.
//
// A toy is a llama of one layer that does nothing, so each token depends only on the token before it. A whole
// phrase is one token. All other text costs one token a byte, about four times what a trained model counts.
package toy

import (
	"fmt"
	"maps"
	"slices"
)

// The tokens of ChatML, in which the templates write a conversation.
const (
	start = "<|im_start|>"
	// End ends the model's reply.
	End = "<|im_end|>"
	// AfterUser is the last token of a prompt that ends with a user's message.
	AfterUser = End + "\n" + start + "assistant\n"
	// AfterTool is the last token of a prompt that ends with a tool's result.
	AfterTool = "</tool_response>" + AfterUser
)

// A Table gives the phrase that follows each phrase. [End] follows a phrase that is not a key.
// A phrase that follows itself is repeated until the server cuts the reply off. The longest phrase wins,
// so the key "please"+AfterUser answers only a message that ends in "please".
type Table map[string]string

// Think returns the phrase for a thought.
func Think(thought string) string { return "<think>\n" + thought + "\n</think>\n\n" }

// Call returns the phrase that calls a tool, with arguments in JSON. A grammar cannot steer within a
// token, so llama.cpp fails on a call that breaks the tool's schema, if only by the order of its arguments.
func Call(tool, arguments string) string {
	return fmt.Sprintf("<tool_call>\n{\"name\": %q, \"arguments\": %s}\n</tool_call>", tool, arguments)
}

// Byte returns the token for one byte, which need not be valid UTF-8.
func Byte(b byte) string { return fmt.Sprintf("<0x%02X>", b) }

// The kinds of token, as GGUF numbers them.
const (
	normalToken  = 1
	unknownToken = 2
	controlToken = 3
	phraseToken  = 4
	byteToken    = 6
)

// A vocabulary lists the tokens and their kinds. A token's id is its index.
type vocabulary struct {
	tokens []string
	kinds  []int32
}

const (
	unknown   = "<unk>"
	beginning = "<s>"
	space     = "\u2581"
)

func (t Table) vocabulary() *vocabulary {
	v := new(vocabulary)
	v.add(unknownToken, unknown)
	v.add(controlToken, beginning, start, End)
	v.add(normalToken, space)
	for b := range 256 {
		v.add(byteToken, Byte(byte(b)))
	}
	v.add(phraseToken, AfterUser, AfterTool)
	for _, phrase := range slices.Sorted(maps.Keys(t)) {
		v.add(phraseToken, phrase, t[phrase])
	}
	return v
}

// add passes over the tokens that the vocabulary has already.
func (v *vocabulary) add(kind int32, tokens ...string) {
	for _, token := range tokens {
		if !slices.Contains(v.tokens, token) {
			v.tokens = append(v.tokens, token)
			v.kinds = append(v.kinds, kind)
		}
	}
}

func (v *vocabulary) id(token string) int { return slices.Index(v.tokens, token) }

// trainedWindow is the largest context window that a toy claims to support.
const trainedWindow = 131072

// GGUF returns the file of the model that follows the table.
func (t Table) GGUF() []byte {
	const block = 32
	width := (len(t)/block + 1) * block // an axis for each key, and one for all other tokens
	v := t.vocabulary()

	f := new(file)
	f.setString("general.architecture", "llama")
	f.setString("general.name", "toy")
	f.setInt("llama.context_length", trainedWindow)
	f.setInt("llama.block_count", 1)
	f.setInt("llama.embedding_length", width)
	f.setInt("llama.feed_forward_length", width)
	f.setInt("llama.attention.head_count", 1)
	f.setInt("llama.attention.head_count_kv", 1)
	f.set("llama.attention.layer_norm_rms_epsilon", float32Type, float32(1e-5))

	f.setString("tokenizer.chat_template", jinjaTemplate)
	f.setString("tokenizer.ggml.model", "llama")
	f.setStrings("tokenizer.ggml.tokens", v.tokens)
	f.set("tokenizer.ggml.token_type", arrayType, int32Type, uint64(len(v.kinds)), v.kinds)
	f.set("tokenizer.ggml.scores", arrayType, float32Type, uint64(len(v.tokens)), make([]float32, len(v.tokens)))
	f.setInt("tokenizer.ggml.unknown_token_id", v.id(unknown))
	f.setInt("tokenizer.ggml.bos_token_id", v.id(beginning))
	f.setInt("tokenizer.ggml.eos_token_id", v.id(End))
	f.set("tokenizer.ggml.add_bos_token", boolType, false)
	f.set("tokenizer.ggml.add_space_prefix", boolType, false)

	embedding, output := t.weights(v, width)
	f.addTensor("token_embd.weight", embedding, width, len(v.tokens))
	f.addTensor("output.weight", output, width, len(v.tokens))
	for _, norm := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		f.addTensor(norm+".weight", slices.Repeat([]float32{1}, width), width)
	}
	for _, matrix := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		f.addTensor("blk.0."+matrix+".weight", make([]float32, width*width), width, width)
	}
	return f.bytes()
}

// weights returns two matrices with a row for each token. The embedding puts a token on
// its axis, and the output gives that axis to the token that follows.
func (t Table) weights(v *vocabulary, width int) (embedding, output []float32) {
	const certain = 10 // so far ahead that no sampler picks another token
	keys := slices.Sorted(maps.Keys(t))
	embedding = make([]float32, len(v.tokens)*width)
	output = make([]float32, len(v.tokens)*width)
	for id, token := range v.tokens {
		axis := slices.Index(keys, token) + 1
		next, listed := t[token]
		if !listed {
			next = End
		}
		embedding[id*width+axis] = 1
		output[v.id(next)*width+axis] = certain
	}
	return embedding, output
}
