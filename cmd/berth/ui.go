package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/page"
	"github.com/berth/berth/internal/ui/page/access"
	"github.com/berth/berth/internal/ui/page/highlight"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func uiCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "ui", Short: "Review, steer and merge sessions in the browser", Args: cobra.NoArgs,
		Long: `Serve a page with every session on 127.0.0.1, print its link, and open it.
The link lets one browser in. The page lasts until you interrupt this command,
and sessions that it has started go on.`,
	}
	port := command.Flags().Uint16("port", 0, "listen on the port `N` (default: one that stays the same for this folder)")
	noOpen := command.Flags().Bool("no-open", false, "only print the link")
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, _ []string) error {
		return a.serveUI(ctx, client, int(*port), !*noOpen)
	})
	return command
}

func (a *app) serveUI(ctx context.Context, client *session.Client, port int, open bool) error {
	outliveReaders()
	dir, err := filepath.Abs(a.dir)
	if err != nil {
		return err
	}
	secret, err := access.Secret(client.Home())
	if err != nil {
		return err
	}
	listener, err := access.Listen(ctx, port, secret, dir)
	if err != nil {
		return err
	}
	defer listener.Close()
	guard := access.NewGuard(listener.Addr().String(), secret)
	if a.Err.Watched() {
		guard.Used = func() { a.Err.Print(view.Remark("for another browser: " + guard.NewLink())) }
	}
	link := guard.NewLink()
	if err := a.report(map[string]string{"url": link}, view.Rowf("%s", link)); err != nil {
		return err
	}
	if open {
		go a.openBrowser(link)
	}
	ctx, cancel := context.WithCancel(ctx)
	highlighter := highlight.Start(ctx, filepath.Join(client.Home(), "guests"), func(text string) { a.Err.Print(view.Note(text)) })
	defer highlighter.Close()
	defer cancel()
	options := a.sessionOptions()
	options.Dir = dir
	return page.Serve(ctx, listener, page.Options{Client: client, Session: options, Guard: guard, Highlighter: highlighter})
}

// openBrowser gives the browser a session of its own, so that the interrupt which ends the page does not close it.
func (a *app) openBrowser(link string) {
	program := "xdg-open"
	if runtime.GOOS == "darwin" {
		program = "open"
	}
	cmd := exec.Command(cmp.Or(os.Getenv("BROWSER"), program), link)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Run(); err != nil {
		a.Err.Print(view.Note("no browser has opened, so open the link yourself: " + hint.OneLine(err)))
	}
}
