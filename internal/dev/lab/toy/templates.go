package toy

import "strings"

// jinjaTemplate is for llama.cpp, which learns from it how to parse the model's thoughts and calls.
const jinjaTemplate = `
{%- if tools -%}
	{{ '<|im_start|>system\nThe tools:\n' }}
	{%- for tool in tools -%}{{ tool | tojson }}{{ '\n' }}{%- endfor -%}
	{{ '<|im_end|>\n' }}
{%- endif -%}
{%- for turn in messages -%}
	{%- if turn.role == 'tool' -%}
		{{ '<|im_start|>user\n<tool_response>\n' ~ turn.content ~ '\n</tool_response>' }}
	{%- else -%}
		{{ '<|im_start|>' ~ turn.role ~ '\n' }}
		{%- if turn.reasoning_content -%}{{ '<think>\n' ~ turn.reasoning_content ~ '\n</think>\n\n' }}{%- endif -%}
		{{ turn.content or '' }}
		{%- for call in turn.tool_calls or [] -%}
			{{ '<tool_call>\n{"name": "' ~ call.function.name ~ '", "arguments": ' }}
			{{- call.function.arguments | tojson -}}
			{{ '}\n</tool_call>' }}
		{%- endfor -%}
	{%- endif -%}
	{{ '<|im_end|>\n' }}
{%- endfor -%}
{%- if add_generation_prompt -%}{{ '<|im_start|>assistant\n' }}{%- endif -%}`

// thoughts is the part of goTemplate by which Ollama knows that a model can think.
const thoughts = `{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}`

const goTemplate = `<|im_start|>system
{{ .System }}
{{ if .Tools }}The tools:
{{ range .Tools }}{{ json . }}
{{ end }}{{ end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>
{{ .Content }}
</tool_response><|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
` + thoughts + `{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
`

// OllamaTemplate returns the template that Ollama needs beside the file. Unless the model
// thinks, Ollama refuses a reasoning effort, and passes a thought on as text.
func OllamaTemplate(thinks bool) string {
	if thinks {
		return goTemplate
	}
	return strings.Replace(goTemplate, thoughts, "", 1)
}
