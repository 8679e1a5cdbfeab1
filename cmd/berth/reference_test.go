package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/dev/expect"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/commands.md")

func TestReferenceIsCurrent(t *testing.T) {
	const page, marker = "../../docs/commands.md", "<!-- The rest is generated: go test ./cmd/berth -run Reference -update -->\n"
	text, err := os.ReadFile(page)
	expect.NoError(t, err)
	prose, _, _ := strings.Cut(string(text), marker)
	want := prose + marker + reference(rootCommand(&app{}))
	if *update {
		expect.NoError(t, os.WriteFile(page, []byte(want), 0o644))
	} else if string(text) != want {
		t.Error("docs/commands.md is stale; run this test with -update")
	}
}

// reference returns the flags that commands share, and then a section for each command.
func reference(root *cobra.Command) string {
	starting := &cobra.Command{}
	addStartFlags(starting)
	var page strings.Builder
	page.WriteString("\n## Flags of every command\n" + flagTable(flagsOf(root.PersistentFlags())))
	page.WriteString("\n## Flags for starting a session\n" + flagTable(flagsOf(starting.Flags())))
	var describe func(parent *cobra.Command)
	describe = func(parent *cobra.Command) {
		for _, command := range parent.Commands() {
			if command.HasSubCommands() {
				describe(command)
			} else {
				page.WriteString(section(command, flagsOf(starting.Flags())))
			}
		}
	}
	describe(root)
	return page.String()
}

func section(command *cobra.Command, starting []*pflag.Flag) string {
	text := fmt.Sprintf("\n## %s\n\n`%s %s`\n\n%s\n", command.CommandPath(), command.Parent().CommandPath(), command.Use,
		escape(cmp.Or(command.Long, command.Short+".")))
	own := flagsOf(command.LocalFlags())
	if command.Flags().Lookup("dirty") != nil {
		var lacking []string
		for _, shared := range starting {
			if i := slices.Index(own, command.Flags().Lookup(shared.Name)); i >= 0 {
				own = slices.Delete(own, i, i+1)
			} else {
				lacking = append(lacking, "`--"+shared.Name+"`")
			}
		}
		text += "\nIt takes [the flags for starting a session](#flags-for-starting-a-session)"
		if len(lacking) > 0 {
			text += ", except " + strings.Join(lacking, ", ")
		}
		text += ".\n"
	}
	text += flagTable(own)
	if command.Example != "" {
		text += "\n```sh\n" + strings.ReplaceAll(strings.TrimSpace(command.Example), "\n  ", "\n") + "\n```\n"
	}
	return text
}

// flagsOf returns the flags that the help shows.
func flagsOf(set *pflag.FlagSet) (flags []*pflag.Flag) {
	set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			flags = append(flags, flag)
		}
	})
	return flags
}

func flagTable(flags []*pflag.Flag) string {
	if len(flags) == 0 {
		return ""
	}
	table := "\n| Flag | Effect |\n|---|---|\n"
	for _, flag := range flags {
		value, help := pflag.UnquoteUsage(flag)
		names := "`" + strings.TrimSpace("--"+flag.Name+" "+value) + "`"
		if flag.Shorthand != "" {
			names = "`-" + flag.Shorthand + "`, " + names
		}
		table += fmt.Sprintf("| %s | %s%s |\n", names, strings.ToUpper(help[:1]), escape(help[1:]))
	}
	return table
}

var escape = strings.NewReplacer("<", `\<`, "|", `\|`).Replace
