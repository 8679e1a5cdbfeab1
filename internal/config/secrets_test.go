package config

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// madeUp returns a value that looks generated, so that no key stands in this source.
func madeUp(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return base64.RawURLEncoding.EncodeToString(sum[:]) + "A1"
}

func secretsOf(t *testing.T, s setup) map[string]string {
	t.Helper()
	names := map[string]string{}
	for _, secret := range s.load(t).Secrets() {
		names[secret.Value] = secret.Name
	}
	return names
}

func TestSecretsComeFromEveryPlace(t *testing.T) {
	t.Parallel()
	s := setup{
		berthEnv: fmt.Sprintf("OPENAI_API_KEY=berth-value\nPGPASSWORD=hunter2\nODD=zebra-quartz-9981\nDATABASE_URL=postgres://app:p%%40ss-word@db/x\n"+
			"ALERTS_URL=https://chat.example/hooks/%s?token=query-value\nJOINED_KEY=${PART}-joined\n", madeUp("hook")),
		hermesEnv: "OPENAI_API_KEY=replaced-value\nTELEGRAM_BOT_TOKEN=123456:bot-value\nSECRET_KEY_DB=named-value-1\nSTORE=Server=db.example;Password=string-value;\n",
		berth: `model: {api_key: main-value}
providers: {own: {key_env: CORP, extra_headers: {Authorization: Bearer header-value, X-Title: My Application}}}
fallback_providers: [{provider: custom, model: m, api_key: fallback-value}]
mcp_servers: {db: {command: db, args: [--token, argument-value, --api-key=joined-value, --name, some-name], env: {DB_PASS: mcp-value, MODE: read-only}}}
terminal: {env_passthrough: [NPM_TOKEN, JAVA_OPTS], docker_forward_env: [DEPLOY_SECRET], docker_env: {APP_KEY: docker-value, APP_MODE: production}, ssh_key: keys/deploy}`,
		hermes: "model: {api_key: lower-value}\nstt: {groq: {apiKey: unused-value}}",
		env: []string{"PART=shell-part", "CORP=corp-value", "ANTHROPIC_API_KEY=vendor-value", "NPM_TOKEN=passed-value", "JAVA_OPTS=-Xmx2048m",
			"DEPLOY_SECRET=forwarded-value", "OTHER_TOKEN=never-passed", "HTTPS_PROXY=http://me:proxy-value@proxy:3128"},
		set: []string{"delegation.api_key=flag-value"},
	}
	want := map[string]string{
		"berth-value": "OPENAI_API_KEY", "replaced-value": "OPENAI_API_KEY", "hunter2": "PGPASSWORD", "zebra-quartz-9981": "ODD",
		"p@ss-word": "DATABASE_URL", "p%40ss-word": "DATABASE_URL", madeUp("hook"): "ALERTS_URL", "query-value": "ALERTS_URL",
		"shell-part-joined": "JOINED_KEY", "123456:bot-value": "TELEGRAM_BOT_TOKEN",
		"named-value-1": "SECRET_KEY_DB", "string-value": "STORE",
		"main-value": "model.api_key", "lower-value": "model.api_key", "unused-value": "stt.groq.apiKey", "flag-value": "delegation.api_key",
		"header-value": "providers.own.extra_headers.Authorization", "fallback-value": "fallback_providers.api_key",
		"argument-value": "mcp_servers.db.args.token", "joined-value": "mcp_servers.db.args", "mcp-value": "mcp_servers.db.env.DB_PASS",
		"docker-value": "terminal.docker_env.APP_KEY", "corp-value": "CORP", "vendor-value": "ANTHROPIC_API_KEY",
		"passed-value": "NPM_TOKEN", "forwarded-value": "DEPLOY_SECRET", "proxy-value": "HTTPS_PROXY",
	}
	if diff := cmp.Diff(want, secretsOf(t, s)); diff != "" {
		t.Error(diff)
	}
}

func TestOrdinarySettingsAreNoSecrets(t *testing.T) {
	t.Parallel()
	found := secretsOf(t, setup{
		berthEnv: `TERMINAL_ENV=docker
TERMINAL_DOCKER_IMAGE=nikolaik/python-nodejs:python3.11-nodejs20
LLM_MODEL=anthropic/claude-opus-4.6
FAST=claude-haiku-4-5-20251001
BIG=meta-llama/Llama-3.3-70B-Instruct-Turbo
OPENAI_BASE_URL=http://localhost:11434/v1
OPENAI_API_KEY=ollama
LM_API_KEY=lm-studio
VLLM_API_KEY=EMPTY
XAI_API_KEY=your-key-here
DEBUG=true
MAX_TOKENS=1000000
TOKEN_LIMIT=12800000
STAGE=development
AWS_REGION=ap-southeast-2
GOOGLE_APPLICATION_CREDENTIALS=/etc/app/account.json
DEPLOY_KEY=~/.ssh/deploy
ADMIN=someone1@example.com
MIRROR=packages1.example.com
GREETING=hello there, number 1
DATABASE_URL=postgres://postgres:postgres@localhost/app
`,
		hermes: "providers: {own: {key_env: CORP_API_KEY_2}}\nvoice: {record_key: ctrl+b}\nsecurity: {redact_secrets: true}\nmcp_servers: {a: {url: 'https://a.example/mcp', auth: oauth}}",
	})
	for value, name := range found {
		t.Errorf("%s=%s is taken for a secret", name, value)
	}
}
