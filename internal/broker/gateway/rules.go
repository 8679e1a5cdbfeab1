package gateway

import (
	"slices"
	"strings"
)

// The lists in this file say what may pass. They hold for all three formats, since proxies such as LiteLLM
// and OpenRouter take the parts of one format within another.

type set map[string]bool

func setOf(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

// rules has the lists.
type rules struct {
	// The fields of a request. conversations hold what the model reads, and settings only tune the reply.
	// unused may be there if they ask for nothing.
	conversations, settings, unused set
	// parts has the types of the objects in a conversation.
	parts set
	// data has the members of those objects whose values no provider acts on, and signed those that a provider verifies.
	data, signed set
	// toolTypes has the kinds of tool that the client runs, and toolMembers the members of their declarations.
	toolTypes, toolMembers set
	// choices has the types of tool_choice that are no kind of tool.
	choices set
}

func newRules() *rules {
	return &rules{
		conversations: setOf("messages input system instructions prediction"),
		settings: setOf(`stream stream_options usage include store user safety_identifier client_metadata diagnostics
			max_tokens max_completion_tokens max_output_tokens max_tool_calls n stop stop_sequences truncation
			temperature top_p top_k top_a min_p seed frequency_penalty presence_penalty repetition_penalty repeat_penalty
			logit_bias logprobs top_logprobs parallel_tool_calls function_call tool_stream
			thinking reasoning reasoning_effort include_reasoning enable_thinking thinking_budget reasoning_split reasoning_format
			chat_template_kwargs chat_template_args reasoningEffort reasoningSummary textVerbosity promptCacheKey
			text verbosity response_format output_config output_format context_management compaction
			cache_control cache_prompt prompt_cache_key prompt_cache_retention prompt_cache_options service_tier speed inference_geo`),
		unused: setOf("background previous_response_id conversation prompt container mcp_servers plugins"),
		parts: setOf(`message agent_message text input_text output_text refusal content search_result
			image image_url input_image document file input_file input_audio base64
			thinking redacted_thinking reasoning reasoning_text summary_text encrypted_content
			tool_use tool_result tool_reference tool_addition tool_removal tool_definition additional_tools
			function function_call function_call_output custom custom_tool_call custom_tool_call_output tool_search_call tool_search_output
			local_shell_call local_shell_call_output shell_call shell_call_output apply_patch_call apply_patch_call_output
			computer_call computer_call_output computer_screenshot local
			compaction compaction_summary compaction_trigger context_compaction configuration_update`),
		data: setOf(`arguments action actions operation outcome caller annotations citations logprobs output_config
			cache_control prompt_cache_breakpoint internal_chat_message_metadata_passthrough`),
		signed:    setOf("signature thought_signature encrypted_content encrypted_function_args reasoning_opaque extra_content provider_specific_fields"),
		toolTypes: setOf("function custom namespace local_shell apply_patch computer computer_use_preview"),
		toolMembers: setOf(`type name description parameters input_schema output_schema input_examples strict format function custom tools
			cache_control defer_loading eager_input_streaming allowed_callers async execution environment
			max_characters enable_zoom display_number display_width display_height display_width_px display_height_px`),
		choices: setOf("auto any none required tool allowed_tools"),
	}
}

// datedTools begin the types of Anthropic's tools that the client runs. A date follows.
var datedTools = []string{"bash_20", "text_editor_20", "computer_20", "memory_20"}

// runsInClient reports whether a tool is of a kind that the provider only asks for, and never runs.
func (r *rules) runsInClient(tool *value) bool {
	switch kind := tool.get("type").text(); kind {
	case "": // as Anthropic declares a function
		return tool.get("name").isString()
	case "tool_search":
		return tool.get("execution").text() == "client"
	case "shell":
		return tool.get("environment").get("type").text() == "local"
	default:
		return r.toolTypes[kind] || slices.ContainsFunc(datedTools, func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
	}
}

// reachingWords are words in the names of the models, variants, presets and routers that search or run code by themselves.
var reachingWords = strings.Fields("online search websearch deepsearch research deepresearch sonar perplexity compound preset openrouter")

// reachesOut reports whether a model's name may make the provider do more than run a model. Proxies also read an address,
// a list or parameters from a name.
func reachesOut(name string) bool {
	isPlain := !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`,;?#%&=\`, r) })
	// LiteLLM puts this in front of any model of OpenRouter's. Elsewhere the word names one of OpenRouter's own routers.
	if rest, found := strings.CutPrefix(name, "openrouter/"); found && strings.Contains(rest, "/") {
		name = rest
	}
	return !isPlain || strings.Contains(name, "//") || hasWord(name, reachingWords)
}

// isLocator reports whether a member of a part may hold an address that the provider would fetch.
func isLocator(name string) bool {
	name = strings.TrimSuffix(name, "s")
	return strings.HasSuffix(name, "url") || strings.HasSuffix(name, "uri") ||
		slices.Contains([]string{"image", "video", "audio", "file", "source", "data", "file_data", "input_audio"}, name)
}

// isStoredID reports whether a member of a part names something that the provider keeps for the account.
func isStoredID(name string) bool {
	name = strings.TrimSuffix(name, "s")
	return strings.HasSuffix(name, "id") && slices.Contains([]string{"fileid", "containerid", "vectorstoreid", "skillid"}, strings.ReplaceAll(name, "_", ""))
}
