package console

import (
	"fmt"
	"os"

	"golang.org/x/term"
)

// SecretPrompt returns a function that asks for a secret without showing it, or nil if standard input is not a terminal.
func SecretPrompt() func(prompt string) (string, error) {
	terminal := int(os.Stdin.Fd())
	if !term.IsTerminal(terminal) {
		return nil
	}
	return func(prompt string) (string, error) {
		fmt.Fprintf(os.Stderr, "%s: ", Clean(prompt))
		secret, err := term.ReadPassword(terminal)
		fmt.Fprintln(os.Stderr)
		return string(secret), err
	}
}
