package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func imageCommand(a *app) *cobra.Command {
	build := &cobra.Command{
		Use:   "build",
		Short: "Build the default image of the docker backend",
		Long: `Build the default image of the docker backend, which its first session does too.
Sessions use the result, whatever it was built on.`,
		Args: cobra.NoArgs,
	}
	base := build.Flags().String("base", "", "build on `IMAGE`, a Debian or Ubuntu one, in place of Debian slim")
	fresh := build.Flags().Bool("no-cache", false, "run every step again, which brings newer packages")
	build.RunE = a.withClient("building the image", func(ctx context.Context, client *session.Client, _ []string) error {
		name, err := client.BuildImage(ctx, *base, *fresh)
		if err != nil {
			return err
		}
		return a.report(map[string]string{"image": name}, view.Rowf("%s", name))
	})
	return group("image", "Build the default sandbox image", build)
}
