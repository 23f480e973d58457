"""One module for each group of commands. Each has a `typer.Typer` called `commands`."""
