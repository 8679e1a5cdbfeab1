package provider

type words = []string

// known says only what the catalogue does not: the names and variables that Hermes Agent has for a provider, the
// providers that only Hermes has, and the servers that users run. It is in the order in which auto looks for keys.
var known = []*vendor{
	{name: openRouter, major: true, example: "anthropic/claude-opus-4.6"},
	{
		name: "anthropic", aliases: words{"claude", "claude-code"}, major: true, baseURL: "https://api.anthropic.com", apiMode: anthropicMessages,
		slug: "anthropic/", family: "claude-", example: "claude-opus-4-6",
	},
	{
		name: "openai", aliases: words{"openai-api"}, major: true, baseURL: "https://api.openai.com/v1", apiMode: openAIResponses,
		slug: "openai/", family: "gpt-", example: "gpt-5.4",
	},
	{
		name: "gemini", aliases: words{"google", "google-gemini", "google-ai-studio"}, major: true,
		baseURL: "https://generativelanguage.googleapis.com/v1beta/openai", keyVariables: words{"GOOGLE_API_KEY", "GEMINI_API_KEY"},
		slug: "google/", family: "gemini-", example: "gemini-3-flash-preview",
	},
	{
		name: "nous", aliases: words{"nous-api"}, major: true, baseURL: "https://inference-api.nousresearch.com/v1",
		keyVariables: words{"NOUS_API_KEY"}, example: "anthropic/claude-opus-4.6", signIn: "Hermes's log-in to the Portal",
	},
	{name: "deepseek", aliases: words{"deep-seek"}, major: true, slug: "deepseek/", family: "deepseek-"},
	{name: "xai", aliases: words{"x-ai", "x.ai", "grok"}, major: true, apiMode: openAIResponses, slug: "x-ai/", family: "grok-"},

	{
		name: "zai", aliases: words{"glm", "z-ai", "z.ai", "zhipu"}, baseURL: "https://api.z.ai/api/paas/v4", hosts: words{"open.bigmodel.cn"},
		keyVariables: zaiKeys, urlVariables: words{"GLM_BASE_URL"}, slug: "z-ai/",
	},
	{name: "zai-coding", listings: words{"zai"}, keyVariables: zaiKeys, slug: "z-ai/"},
	{name: "zhipu-cn", listings: words{"zhipu"}},
	{
		name: "kimi-coding", aliases: words{"kimi", "kimi-for-coding", "moonshot"}, listings: words{"moonshot", "kimi-coding"}, hosts: words{kimiCodeHost},
		keyVariables: words{"KIMI_API_KEY", "KIMI_CODING_API_KEY", "MOONSHOT_API_KEY"}, urlVariables: words{"KIMI_BASE_URL"}, slug: "moonshotai/", adapt: adaptToKimi,
	},
	{name: "kimi-coding-cn", aliases: words{"kimi-cn", "moonshot-cn"}, baseURL: "https://api.moonshot.cn/v1", keyVariables: words{"KIMI_CN_API_KEY"}, slug: "moonshotai/"},
	{name: "minimax", urlVariables: words{"MINIMAX_BASE_URL"}, slug: "minimax/"},
	{
		name: "minimax-cn", aliases: words{"minimax-china", "minimax_cn"}, listings: words{"minimax-china"},
		keyVariables: words{"MINIMAX_CN_API_KEY"}, urlVariables: words{"MINIMAX_CN_BASE_URL"}, slug: "minimax/",
	},
	{
		name: "alibaba", aliases: words{"dashscope", "aliyun", "qwen", "alibaba-cloud", "qwen-dashscope", "alibaba-singapore"}, listings: words{"alibaba-singapore"},
		hosts: words{"dashscope*.aliyuncs.com"}, keyVariables: words{"DASHSCOPE_API_KEY", "ALIBABA_SINGAPORE_API_KEY"}, urlVariables: words{"DASHSCOPE_BASE_URL"},
	},
	{
		name: "alibaba-cn", aliases: words{"dashscope-cn", "alibaba-cloud-cn"}, baseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1",
		keyVariables: words{"DASHSCOPE_API_KEY"}, urlVariables: words{"DASHSCOPE_CN_BASE_URL"},
	},
	{
		name: "alibaba-coding-plan", aliases: words{"alibaba-coding", "alibaba_coding", "alibaba_coding_plan", "dashscope-coding"},
		baseURL:      "https://coding-intl.dashscope.aliyuncs.com/v1",
		keyVariables: words{"ALIBABA_CODING_PLAN_API_KEY", "DASHSCOPE_API_KEY"}, urlVariables: words{"ALIBABA_CODING_PLAN_BASE_URL"},
	},
	{
		name: "alibaba-coding-plan-cn", baseURL: "https://coding.dashscope.aliyuncs.com/v1",
		keyVariables: words{"ALIBABA_CODING_PLAN_CN_API_KEY", "ALIBABA_CODING_PLAN_API_KEY", "DASHSCOPE_API_KEY"}, urlVariables: words{"ALIBABA_CODING_PLAN_CN_BASE_URL"},
	},
	{
		name: "alibaba-token-plan", aliases: words{"dashscope-token-plan"}, baseURL: "https://token-plan.ap-southeast-1.maas.aliyuncs.com/compatible-mode/v1",
		keyVariables: words{"ALIBABA_TOKEN_PLAN_API_KEY"}, urlVariables: words{"ALIBABA_TOKEN_PLAN_BASE_URL"},
	},
	{
		name: "alibaba-token-plan-cn", aliases: words{"dashscope-token-plan-cn"}, baseURL: "https://token-plan.cn-beijing.maas.aliyuncs.com/compatible-mode/v1",
		keyVariables: words{"ALIBABA_TOKEN_PLAN_CN_API_KEY", "ALIBABA_TOKEN_PLAN_API_KEY"}, urlVariables: words{"ALIBABA_TOKEN_PLAN_CN_BASE_URL"},
	},
	{
		name: "opencode-zen", aliases: words{"opencode", "zen"}, keyVariables: words{"OPENCODE_ZEN_API_KEY", "OPENCODE_API_KEY"},
		urlVariables: words{"OPENCODE_ZEN_BASE_URL"}, slug: "opencode-zen/", formats: openCodeFormats("claude-"), adapt: adaptToOpenCode,
	},
	{
		name: "opencode-go", aliases: words{"go", "opencode-go-sub"}, keyVariables: words{"OPENCODE_GO_API_KEY", "OPENCODE_API_KEY"},
		urlVariables: words{"OPENCODE_GO_BASE_URL"}, slug: "opencode-go/", formats: openCodeFormats("minimax-"), adapt: adaptToOpenCode,
	},
	{
		name: "kilocode", aliases: words{"kilo", "kilo-code", "kilo-gateway"}, baseURL: "https://api.kilo.ai/api/gateway",
		keyVariables: words{"KILOCODE_API_KEY"}, urlVariables: words{"KILOCODE_BASE_URL"},
	},
	{
		name: "ai-gateway", aliases: words{"vercel", "aigateway", "vercel-ai-gateway"}, listings: words{"vercel"},
		keyVariables: words{"AI_GATEWAY_API_KEY"}, urlVariables: words{"AI_GATEWAY_BASE_URL"},
	},
	{name: "huggingface", aliases: words{"hf", "hugging-face", "huggingface-hub"}, urlVariables: words{"HF_BASE_URL"}},
	{name: "fireworks", aliases: words{"fireworks-ai", "fw"}},
	{
		name: "nebius", aliases: words{"nebius-token-factory", "nebius-tokenfactory", "nebius-tf", "token-factory", "tokenfactory"},
		keyVariables: words{"NEBIUS_API_KEY", "NEBIUS_TOKEN_FACTORY_API_KEY"}, urlVariables: words{"NEBIUS_BASE_URL"},
	},
	{
		name: "io-net", aliases: words{"ionet", "io_net", "io-intelligence"}, listings: words{"ionet"},
		keyVariables: words{"IONET_API_KEY", "IOINTELLIGENCE_API_KEY"}, urlVariables: words{"IONET_BASE_URL"},
	},
	hermesOnly("https://integrate.api.nvidia.com/v1", "NVIDIA", "nvidia", "nim", "nvidia-nim", "build-nvidia", "nemotron"),
	hermesOnly("https://ollama.com/v1", "OLLAMA", "ollama-cloud"),
	hermesOnly("https://api.deepinfra.com/v1/openai", "DEEPINFRA", "deepinfra"),
	hermesOnly("https://api.novita.ai/openai/v1", "NOVITA", "novita", "novita-ai", "novitaai"),
	hermesOnly("https://api.gmi-serving.com/v1", "GMI", "gmi", "gmi-cloud", "gmicloud"),
	hermesOnly("https://api.upstage.ai/v1", "UPSTAGE", "upstage", "solar"),
	hermesOnly("https://api.actual.inc/v1", "ACTUAL", "actual", "actual-computer", "actualcomputer", "aci"),
	hermesOnly("https://tokenhub.tencentmaas.com/v1", "TOKENHUB", "tencent-tokenhub", "tencent", "tokenhub", "tencent-cloud", "tencentmaas"),
	hermesOnly("https://api.lkeap.cloud.tencent.com/plan/anthropic", "TOKENPLAN", "tencent-tokenplan", "tokenplan", "tencent-lkeap"),
	{
		name: "commandcode", aliases: words{"commandcode-chat", "commandcode-anthropic", "commandcode-claude"}, baseURL: "https://api.commandcode.ai/provider/v1",
		keyVariables: words{"COMMANDCODE_API_KEY"}, formats: []format{{anthropicMessages, words{"claude-"}}},
	},
	{
		name: "stepfun", aliases: words{"step", "stepfun-coding-plan"}, baseURL: "https://api.stepfun.ai/step_plan/v1", hosts: words{"api.stepfun.com"},
		keyVariables: words{"STEPFUN_API_KEY"}, urlVariables: words{"STEPFUN_BASE_URL"},
	},
	{
		name: "xiaomi", aliases: words{"mimo", "xiaomi-mimo"}, baseURL: "https://api.xiaomimimo.com/v1", hosts: words{"*.xiaomimimo.com"},
		keyVariables: words{"XIAOMI_API_KEY"}, urlVariables: words{"XIAOMI_BASE_URL"}, slug: "xiaomi/",
	},
	{name: "arcee", aliases: words{"arcee-ai", "arceeai"}, baseURL: "https://api.arcee.ai/api/v1", keyVariables: words{"ARCEEAI_API_KEY"}, urlVariables: words{"ARCEE_BASE_URL"}},
	{
		name: "router", aliases: words{"ramp", "ramp-router", "router.com"}, baseURL: "https://api.router.com/v1", apiMode: openAIResponses,
		keyVariables: words{"RAMP_ROUTER_API_KEY", "ROUTER_API_KEY"}, urlVariables: words{"RAMP_ROUTER_BASE_URL"},
	},
	{
		name: "meta-ai", aliases: words{"meta", "muse", "muse-spark"}, baseURL: "https://api.meta.ai/v1", apiMode: openAIResponses,
		keyVariables: words{"META_API_KEY", "META_MODEL_API_KEY", "MODEL_API_KEY"}, urlVariables: words{"META_BASE_URL"},
	},
	{
		name: "azure-foundry", aliases: words{"azure", "azure-openai", "azure-ai", "azure-ai-foundry"}, listings: words{"azure"}, perAccount: true,
		hosts:        words{"*.openai.azure.com", "*.services.ai.azure.com", "*.cognitiveservices.azure.com"},
		keyVariables: words{"AZURE_FOUNDRY_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_ANTHROPIC_KEY"},
		urlVariables: words{"AZURE_FOUNDRY_BASE_URL", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_ENDPOINT"},
		formats:      cloudFormats, adapt: adaptToAzure, signIn: "Entra ID",
	},
	{
		name: bedrock, aliases: words{"aws", "aws-bedrock", "amazon", "amazon-bedrock"}, listings: words{"bedrock", "bedrock-europe"}, perAccount: true,
		hosts:        words{"bedrock-runtime.*.amazonaws.com", "bedrock-mantle.*.api.aws"},
		keyVariables: words{"AWS_BEARER_TOKEN_BEDROCK"}, urlVariables: words{"BEDROCK_BASE_URL"},
		formats: cloudFormats, adapt: adaptToBedrock, signIn: "AWS profiles, roles or access keys",
	},

	{name: "lmstudio", aliases: words{"lm-studio", "lm_studio"}, baseURL: "http://127.0.0.1:1234/v1", keyVariables: words{"LM_API_KEY"}, selfHosted: true},
	{name: ollama, baseURL: "http://127.0.0.1:11434/v1", selfHosted: true},
	{name: "vllm", baseURL: "http://127.0.0.1:8000/v1", selfHosted: true},
	{name: "llama.cpp", aliases: words{"llama-cpp", "local"}, baseURL: llamaCppURL, selfHosted: true},
	{name: custom, aliases: words{"llamacpp"}, selfHosted: true},
}

// reserved are the names that always mean a vendor. Any other name is the user's own provider once a block of that
// name gives an address that is not the vendor's.
var reserved = words{
	openRouter, "anthropic", "claude", "openai", "openai-api", "gemini", "google", "nous", "nous-api", "deepseek", "xai", "x-ai", "grok",
	"lmstudio", "lm-studio", ollama, "vllm", custom, "llamacpp",
}

const llamaCppURL = "http://127.0.0.1:8080/v1"

var zaiKeys = words{"GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"}

// hermesOnly returns a vendor that the catalogue lacks, whose variables are PREFIX_API_KEY and PREFIX_BASE_URL.
func hermesOnly(baseURL, prefix, name string, aliases ...string) *vendor {
	return &vendor{name: name, aliases: aliases, baseURL: baseURL, keyVariables: words{prefix + "_API_KEY"}, urlVariables: words{prefix + "_BASE_URL"}}
}

// logins are the providers that Hermes Agent reaches without a key. Each comes with a vendor that has the same models for a key.
var logins = map[string]string{
	"openai-codex": "openai", "codex": "openai", "chatgpt": "openai", "chatgpt-codex": "openai", "openai-chatgpt": "openai", "chatgpt-plan": "openai",
	"xai-oauth": "xai", "grok-oauth": "xai", "x-ai-oauth": "xai", "xai-grok-oauth": "xai",
	"qwen-oauth": "alibaba", "qwen-portal": "alibaba", "minimax-oauth": "minimax", "opencode-free": "opencode-zen",
	"google-gemini-cli": "gemini", "gemini-cli": "gemini", "vertex": "gemini", "vertexai": "gemini", "vertex-ai": "gemini", "google-vertex": "gemini",
	"copilot": openRouter, "copilot-acp": openRouter, "github": openRouter, "github-copilot": openRouter, "github-copilot-acp": openRouter,
}
