// Plainpool makes a slow call for each line, 100 at once, with goroutines and a slice: what a library has to match.
package main

import (
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

func main() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	lines := slices.Collect(strings.Lines(string(text)))
	slots := make(chan struct{}, 100)
	var calls sync.WaitGroup
	for i := range lines {
		slots <- struct{}{}
		calls.Go(func() {
			time.Sleep(50 * time.Millisecond)
			lines[i] = strings.ToUpper(lines[i])
			<-slots
		})
	}
	calls.Wait()
	if err := os.WriteFile(os.Args[2], []byte(strings.Join(lines, "")), 0o666); err != nil {
		log.Fatal(err)
	}
}
