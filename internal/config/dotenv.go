package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// addDotenv lays a file's variables over the environment. A line that cannot
// be read is never quoted, since it may hold a key.
func (env *environment) addDotenv(f file.Text) (warnings []string, err error) {
	budget := file.MaxExpanded
	for _, a := range file.ParseDotenv(f.Lines()) {
		at := f.At(a.Start + 1)
		switch upper := strings.ToUpper(a.Name); {
		case (strings.HasPrefix(upper, setting.VariablePrefix) || strings.HasPrefix(upper, hermes.TerminalPrefix)) && a.Malformed:
			return nil, hint.Errorf("%s: this line sets one of Berth's settings and cannot be read", at).
				Hint("write it as NAME=value, and close any quotes")
		case a.Malformed:
			warnings = append(warnings, at+": skipped a line that is not NAME=value")
		case userfile.HasEscaped(a.Value) && (strings.HasPrefix(upper, setting.VariablePrefix) || strings.HasPrefix(upper, hermes.TerminalPrefix)):
			return nil, hint.Errorf("%s: %s: %w", at, a.Name, userfile.ErrNotUTF8).Hint("save the file as UTF-8")
		case userfile.HasEscaped(a.Value):
			env.vars[a.Name] = variable{file: at, err: fmt.Errorf("%s at %s: %w", a.Name, at, userfile.ErrNotUTF8)}
			warnings = append(warnings, fmt.Sprintf("%s: %s is not used: %v; save the file as UTF-8", at, a.Name, userfile.ErrNotUTF8))
		case a.Value != "": // templates list every key with an empty value
			v := variable{value: a.Value, file: at}
			if !a.Literal {
				v.value, v.err = env.expand(a.Value, &budget)
			}
			if errors.Is(v.err, errTooLarge) {
				return nil, hint.Errorf("%s: %s: %w", at, a.Name, v.err).Hint("look for variables that repeat each other")
			}
			env.vars[a.Name] = v
		}
	}
	return warnings, nil
}
