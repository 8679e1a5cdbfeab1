package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// addCompletions goes by what each command's usage calls its first argument.
func (a *app) addCompletions(command *cobra.Command) {
	byArgument := map[string]cobra.CompletionFunc{"ID": a.completeSession, "KEY": completeKey}
	byFlag := map[string]cobra.CompletionFunc{
		"resume": a.completeSession, "fork": a.completeSession,
		"backend": cobra.FixedCompletions(config.Backends(), cobra.ShellCompDirectiveNoFileComp),
	}
	argument := strings.Fields(command.Use + " none")[1]
	if complete := byArgument[strings.Trim(argument, "[].")]; complete != nil {
		command.ValidArgsFunction = func(command *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 && !strings.Contains(argument, "...") {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return complete(command, args, begun)
		}
	}
	for name, complete := range byFlag {
		_ = command.RegisterFlagCompletionFunc(name, complete) // most commands have no such flag
	}
	for _, below := range command.Commands() {
		a.addCompletions(below)
	}
}

func completeKey(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return config.Keys(), cobra.ShellCompDirectiveNoFileComp
}

// completeSession offers the newest. A shell has no place for an error.
func (a *app) completeSession(command *cobra.Command, _ []string, begun string) (choices []string, _ cobra.ShellCompDirective) {
	const most = 200
	client, err := session.Open(session.Options{Dir: a.dir, ConfigFile: a.configFile, Set: a.set})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer client.Close()
	infos, _ := client.List(command.Context(), false, most)
	choices = []string{cobra.CompletionWithDesc("last", "the newest session")}
	for _, info := range infos {
		if info.State != session.Discarded {
			choices = append(choices, cobra.CompletionWithDesc(info.Session, display.OneLine(info.Title, 60)))
		}
	}
	choices = slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, begun) })
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
