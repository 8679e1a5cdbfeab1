package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/agents"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/ui/view"
)

func agentCommand(a *app) *cobra.Command {
	return group("agent", "Install other makers' agents, to run in the sandbox", agentInstallCommand(a), agentLsCommand(a), agentRemoveCommand(a))
}

// agentStore returns the installed agents, once the names have been checked for the systems.
func (a *app) agentStore(names []string, systems ...string) (agents.Store, error) {
	for _, name := range names {
		for _, system := range systems {
			if err := agents.Check(name, system); err != nil {
				return agents.Store{}, usage(err)
			}
		}
	}
	settings, err := config.Load(a.configOptions())
	if err != nil {
		return agents.Store{}, usage(err)
	}
	return agents.Store{Dir: filepath.Join(settings.Home, "agents")}, nil
}

// takeAgents has a command take the names of agents, and a system.
func takeAgents(command *cobra.Command, systemHelp string) (system *string) {
	command.Args = explainArgs(cobra.MinimumNArgs(1), "needs an agent", "give one of "+strings.Join(agents.Names(), ", "))
	command.ValidArgsFunction = cobra.FixedCompletions(agents.Names(), cobra.ShellCompDirectiveNoFileComp)
	system = command.Flags().String("system", "", systemHelp)
	systems := cobra.FixedCompletions(agents.Systems(), cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc("system", systems) // the flag has just been declared
	return system
}

func agentInstallCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "install NAME...", Short: "Install claude, codex or opencode",
		Long: `Install claude, codex or opencode from its maker's npm packages, at the version that
this Berth was tested with. Your own npm settings apply, and no package's script runs.`,
		Example: `  berth agent install claude
  berth agent install codex --system linux/arm64    # for an SSH host`,
	}
	system := takeAgents(command, "install for `SYSTEM`, linux/amd64 or linux/arm64, in place of Linux on this machine's CPU")
	command.RunE = func(command *cobra.Command, names []string) error {
		if *system == "" {
			*system = agents.DefaultSystem
		}
		store, err := a.agentStore(names, *system)
		if err != nil {
			return err
		}
		progress := func(what string, done, total int64) {
			a.Progress.Notices(agent.Record{Event: agent.Waiting{For: what, Done: int(done), Total: int(total), Bytes: true}})
		}
		var results []agents.Result
		var rows view.Rows
		for _, name := range names {
			result, err := store.Install(command.Context(), name, *system, progress)
			if err != nil {
				return err
			}
			outcome := "was already installed"
			if result.Changed {
				outcome = "is installed"
			}
			results = append(results, result)
			rows = append(rows, view.Rowf("%s %s %s for %s", name, result.Version, outcome, *system))
		}
		return a.report(results, rows...)
	}
	return command
}

func agentLsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "ls", Short: "List the agents, installed or not", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			store, err := a.agentStore(nil)
			if err != nil {
				return err
			}
			list, err := store.List()
			if err != nil {
				return err
			}
			return a.report(list, view.InstalledTable(list)...)
		},
	}
}

func agentRemoveCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "remove NAME...", Short: "Remove an installed agent, unless a session is using it"}
	system := takeAgents(command, "remove it only for `SYSTEM`")
	command.RunE = func(command *cobra.Command, names []string) error {
		systems := agents.Systems()
		if *system != "" {
			systems = []string{*system}
		}
		store, err := a.agentStore(names, systems...)
		if err != nil {
			return err
		}
		results := []agents.Result{}
		var rows view.Rows
		for _, name := range names {
			removed, err := store.Remove(command.Context(), name, systems)
			if err != nil {
				return err
			}
			if len(removed) == 0 {
				rows = append(rows, view.Rowf("%s was not installed", name))
			}
			for _, result := range removed {
				rows = append(rows, view.Rowf("%s is removed for %s", name, result.System))
			}
			results = append(results, removed...)
		}
		return a.report(results, rows...)
	}
	return command
}
