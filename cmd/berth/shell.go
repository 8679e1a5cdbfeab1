package main

import "github.com/spf13/cobra"

func (a *app) shellCommand() *cobra.Command { return &cobra.Command{Use: "shell", Hidden: true} }
