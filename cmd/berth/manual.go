package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const manualStart = `.SH DESCRIPTION
Each session gets its own copy of the repository's files, and runs its commands in a sandbox.
The work comes back as the branch \fBberth/\fIID\fR, and your checkout stays untouched until you merge it.
Without a command, \fBberth\fR opens a chat.
.PP
\fIID\fR is a session's id, any unique prefix of it, or \fBlast\fR for the newest in this repository.
`

const manualEnd = `.SH EXIT STATUS
.IP 0
Completed.
.IP 1
The provider, the sandbox, the setup, git or the store has failed.
.IP 2
Wrong usage or settings. Nothing was started.
.IP 3
Stopped by a limit. The work is on the branch.
.IP 4
The work has failed its check.
.IP 5
\fBmerge\fR, \fBapply\fR or \fBupdate\fR has met a conflict, and has left that session out.
.IP 130
Interrupted. The work is on the branch.
.PP
\fBexec\fR exits with its command's code, 124 after a timeout, and 125 when Berth has failed.
.SH FILES
.TP
.I ~/.berth
Settings in \fIconfig.yaml\fR, keys in \fI.env\fR, and all sessions. \fBBERTH_HOME\fR names another folder.
.TP
.I ~/.hermes
Hermes Agent's settings, memories and skills, which are only read. \fBHERMES_HOME\fR names another folder.
.TP
.I .berth.yaml
A repository's preparation, setup, check, variables, services and image.
.SH ENVIRONMENT
\fBBERTH_\fR and a setting's key in capitals, such as \fBBERTH_AGENT_MAX_TURNS\fR, overrides that setting.
\fBNO_COLOR\fR turns colour off.
.SH SEE ALSO
The whole manual is in \fI/usr/share/doc/berth\fR, or in the folder \fIdocs\fR of the archive and of the source.
`

// manualCommand writes one page for all commands. Cobra's own generator writes
// one for each, and would bring a Markdown parser into every start.
func manualCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "manual", Short: "Print the man page", Example: "  berth manual | man -l -", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			root := command.Root()
			var page manPage
			page.printf(".TH BERTH 1 \"\" \"Berth %s\"\n.SH NAME\nberth \\- %s\n", roff(root.Version), roff(root.Short))
			page.printf(".SH SYNOPSIS\n.B berth\n[\\fICOMMAND\\fR] [\\fIFLAGS\\fR]\n%s", manualStart)
			page.verbatim(root.Example)
			page.printf(".SH OPTIONS\nEvery command takes these.\n")
			root.PersistentFlags().VisitAll(page.flag)
			page.printf(".SH COMMANDS\n")
			page.commandsOf(root)
			a.Out.Printf("%s%s", page.String(), manualEnd)
			return a.Out.Failure()
		},
	}
}

type manPage struct{ strings.Builder }

func (p *manPage) printf(format string, args ...any) { fmt.Fprintf(&p.Builder, format, args...) }

func (p *manPage) commandsOf(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		switch {
		case !command.IsAvailableCommand():
		case command.Name() == "completion":
			p.printf(".SS berth completion bash|zsh|fish\n%s.\n", roff(command.Short))
		case command.HasSubCommands():
			p.commandsOf(command)
		default:
			p.printf(".SS %s\n%s\n", roff(parent.CommandPath()+" "+command.Use), roff(cmp.Or(command.Long, command.Short+".")))
			p.verbatim(command.Example)
			command.LocalFlags().VisitAll(p.flag)
		}
	}
}

func (p *manPage) verbatim(text string) {
	if text != "" {
		p.printf(".PP\n.nf\n%s\n.fi\n", roff(text))
	}
}

func (p *manPage) flag(flag *pflag.Flag) {
	if flag.Hidden || flag.Name == "help" {
		return
	}
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}
	value, help := pflag.UnquoteUsage(flag)
	p.printf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(help))
}

// roff keeps text from being taken for requests, and has it typed as it is shown.
func roff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n.", "\n\\&.", "\n\n", "\n.sp\n").Replace(text)
}
