package all_test

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/all"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/dev/expect"
)

// spy notes the structs that a backend asks to have filled.
type spy struct {
	*config.Config
	asked *[]reflect.Type
}

func (s spy) DecodeTerminal(into any) {
	*s.asked = append(*s.asked, reflect.TypeOf(into).Elem())
	s.Config.DecodeTerminal(into)
}

func load(t *testing.T, set ...string) (*config.Config, error) {
	return config.Load(config.Options{Environ: []string{"HOME=" + t.TempDir()}, Set: set})
}

func TestEachBackendReadsTheKeysThatItDeclares(t *testing.T) {
	t.Parallel()
	defaults, err := load(t)
	expect.NoError(t, err)
	for _, backend := range all.Backends {
		var asked []reflect.Type
		// Most backends fail for want of credentials, once they have read their keys.
		_, _, _ = backend.New(backends.Request{Settings: spy{defaults, &asked}, Shared: new(sync.Map)})
		decoded := func(c *config.Config) (structs []any) {
			for _, kind := range asked {
				structs = append(structs, reflect.New(kind).Interface())
				c.DecodeTerminal(structs[len(structs)-1])
			}
			return structs
		}
		for _, s := range backend.Settings {
			if s.Is(setting.PassesVariables | setting.AllowsNetwork) { // package config acts on these
				continue
			}
			hasEffect := slices.ContainsFunc(append([]string{"7", "true", "false", "a=b"}, s.Kind.Choices...), func(value string) bool {
				changed, err := load(t, s.Key+"="+value)
				return err == nil && !reflect.DeepEqual(decoded(changed), decoded(defaults))
			})
			if !hasEffect {
				t.Errorf("the %s backend does not read %s", backend.Name, s.Key)
			}
		}
	}
}

func TestDeclarationsAreSound(t *testing.T) {
	t.Parallel()
	for _, backend := range all.Backends {
		for _, name := range append([]string{string(backend.Name)}, backend.Aliases...) {
			c, err := load(t, "terminal.backend="+name)
			expect.NoError(t, err)
			expect.Equal(t, "the backend for "+name, c.Backend.Name, backend.Name)
		}
		if backend.HostKey != "" && !backend.Declares(backend.HostKey) {
			t.Errorf("the %s backend does not declare %s", backend.Name, backend.HostKey)
		}
		for _, s := range backend.Settings {
			if !strings.HasPrefix(s.Key, "terminal.") || s.Help == "" {
				t.Errorf("%s must be under terminal, and have help", s.Key)
			}
			if s.Is(setting.Kept) && s.Is(setting.Secret) {
				t.Errorf("%s is secret, and a session would store it", s.Key)
			}
		}
	}
}
