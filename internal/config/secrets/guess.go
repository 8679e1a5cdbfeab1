package secrets

import (
	"slices"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
)

var (
	// secretEndings end a word that makes a name a secret's, as in PGPASSWORD or apiKey.
	secretEndings = strings.Fields("key token secret password passwd passphrase credential credentials authorization cookie")
	secretWords   = strings.Fields("keys secrets pass pwd pw pat auth jwt salt dsn creds mnemonic passcode")
	// settingWords end a name that says something about a secret, or about something else.
	settingWords = strings.Fields(`account agent arch backend branch bucket channel channels command database db dir directory domain email enabled endpoint
		engine env file flags folder format header home host hostname id ids image lang length level limit locale method mode model models name
		namespace options opts org path port prefix profile project provider region repo room server shell size sock timeout timezone ttl type tz
		url uri user username users version voice zone`)
	// dummies are what a local server, a template or a test takes for a key.
	dummies = strings.Fields(`password postgres changeme change-me change_me placeholder required optional disabled anything whatever redacted
		lm-studio lmstudio not-needed not_needed not-required not-used no-key no-key-required sk-no-key-required sk-no-key sk-dummy sk-1234 sk-none
		dummy-key dummy_key api-key api_key token-abc123 undefined localhost`)
	modelFamilies = strings.Fields("claude gpt gemini gemma deepseek grok llama qwen mistral mixtral hermes kimi glm phi whisper text-embedding")
)

// wordsOf splits the last part of a dotted name.
func wordsOf(name string) []string {
	name = strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
}

// namesSecret reports whether a variable, a header or a setting is named like a key, a token or a password.
// Where the name may only be about one, as TOKEN_LIMIT is, the value decides.
func namesSecret(name, value string) bool {
	words := wordsOf(name)
	named := slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(secretWords, word) || slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	})
	if !named || slices.Contains(words, "public") || name == "terminal.ssh_key" || isPath(value) {
		return false
	}
	namesVariable := file.IsVariableKey(value) && strings.Contains(value, "_")
	return !slices.Contains(settingWords, words[len(words)-1]) || isOpaque(value) && !namesVariable
}

func isSettingName(name string) bool {
	words := wordsOf(name)
	return len(words) > 0 && slices.Contains(settingWords, words[len(words)-1]) || slices.Contains(words, "public") ||
		strings.HasPrefix(name, setting.VariablePrefix) || strings.HasPrefix(name, hermes.TerminalPrefix)
}

// isDummy knows values that guard nothing, and that ordinary text is full of.
func isDummy(value string) bool {
	oneKind := !strings.ContainsFunc(value, unicode.IsLetter) || !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(value) < 6 || len(value) < 8 && oneKind || isStandIn(value)
}

// isStandIn knows the values that stand where a secret might.
func isStandIn(value string) bool {
	lower := strings.ToLower(value)
	return slices.Contains(dummies, lower) || strings.Trim(lower, "x*.-_0") == "" || strings.HasPrefix(lower, "ctrl+") ||
		strings.HasPrefix(lower, "your") && strings.ContainsAny(lower, "-_ ") || strings.HasSuffix(value, "...") ||
		strings.HasPrefix(value, "<") && strings.HasSuffix(value, ">") || strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}")
}

// isPath tells a key's file from a key, which in base64 may begin with a slash too.
func isPath(value string) bool {
	if strings.HasPrefix(value, "/") {
		return strings.ContainsAny(value, "._-") || !isGenerated(value)
	}
	return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")
}

// isOpaque reports whether a value is none of what settings are made of: words, numbers, paths, addresses and models.
func isOpaque(value string) bool {
	if len(value) < 12 || strings.ContainsAny(value, " ,") || strings.Contains(value, "://") || isPath(value) || strings.HasPrefix(value, "-") {
		return false
	}
	if slices.ContainsFunc(modelFamilies, func(family string) bool { return strings.HasPrefix(strings.ToLower(value), family) }) {
		return false
	}
	parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("./:@", r) })
	if len(parts) > 1 { // a host, an address or a name with its owner, unless a part gives it away
		return slices.ContainsFunc(parts, func(part string) bool { return isGenerated(part) && strings.Count(part, "-") < 3 })
	}
	return strings.ContainsFunc(value, unicode.IsLetter) && (strings.ContainsFunc(value, unicode.IsDigit) || len(value) >= 20)
}

// hasRandomRun reports whether a value has 8 or more letters and digits in a row,
// among which capitals, small letters and digits alternate as they do in no name.
func hasRandomRun(value string) bool {
	runs := strings.FieldsFunc(value, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(runs, func(run string) bool {
		changes := 0
		for i := 1; i < len(run); i++ {
			a, b := rune(run[i-1]), rune(run[i])
			if unicode.IsDigit(a) != unicode.IsDigit(b) || unicode.IsUpper(a) != unicode.IsUpper(b) {
				changes++
			}
		}
		return len(run) >= 8 && 3*changes >= len(run) && strings.ContainsFunc(run, unicode.IsDigit)
	})
}

// isPassphrase reports whether a value is several words in small letters, with or without spaces.
func isPassphrase(value string) bool {
	return len(value) >= 15 && !strings.ContainsFunc(value, func(r rune) bool { return r != ' ' && !unicode.IsLower(r) })
}

// isWordOrNumber also counts words that are joined, as in a name or a sentence.
func isWordOrNumber(value string) bool {
	return !strings.ContainsFunc(value, unicode.IsLetter) || !strings.ContainsFunc(value, unicode.IsDigit) && !strings.ContainsAny(value, "!@#$%^&*+=")
}
