#!/usr/bin/env bash
# Writes the lists beside this file. To move to a newer agent, change its version here and run this.
# A line has a package's folder, its name and version, and its integrity hash.
set -euo pipefail
cd "$(dirname "$0")"

# pin AGENT KEEP DROP PACKAGE... resolves the packages, and lists the folders that match KEEP and not DROP.
pin() {
	local agent=$1 keep=$2 drop=$3 scratch
	shift 3
	scratch=$(mktemp -d)
	echo '{}' >"$scratch/package.json"
	(cd "$scratch" && npm install --package-lock-only --ignore-scripts --no-audit --no-fund --loglevel error "$@")
	jq -r --arg keep "$keep" --arg drop "$drop" '
		.packages | to_entries[] | select(.key | test($keep) and (test($drop) | not))
		| "\(.key) \(.value.name // (.key | sub(".*node_modules/"; "")))@\(.value.version) \(.value.integrity)"
	' "$scratch/package-lock.json" >"$agent.txt"
	rm -r "$scratch"
}

# The adapters depend on second copies of the native programs, which are dropped. Codex's adapter is one file with its libraries in it.
pin claude . 'claude-agent-sdk-|claude-code(-(darwin|win32).*|.*-musl)?$' \
	@anthropic-ai/claude-code@2.1.358 @agentclientprotocol/claude-agent-acp@0.117.1
pin codex 'codex-acp$|codex-linux-' 'codex-acp/' \
	@openai/codex@0.177.3 @agentclientprotocol/codex-acp@2.13.0
pin opencode 'linux-(x64-baseline|arm64)$' '^$' opencode-ai@1.19.5
