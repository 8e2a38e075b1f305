// Generate brings the bundled table up to date from a copy of the public catalogue. It keeps the models
// that have left the catalogue, so that no name that a release took is refused by the next.
//
//	go run ./config/internal/catalogue/generate api.json config/internal/catalogue/bundled.txt
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/agent-muster/muster/config/internal/catalogue"
)

func main() {
	if err := generate(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate(args []string) error {
	if len(args) != 2 {
		return errors.New("give a copy of " + catalogue.PublicURL + ", and the file to write")
	}
	source, target := args[0], args[1]
	downloaded, err := os.Stat(source)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	fresh, err := catalogue.ParsePublic(data, downloaded.ModTime().UTC())
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return os.WriteFile(target, []byte(fresh.Keeping(catalogue.Bundled()).Text()), 0o600)
}
