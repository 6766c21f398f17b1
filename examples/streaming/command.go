package main

import (
	"errors"
	"fmt"
	"strings"
)

// A command is a program and its arguments.
type command []string

func (c command) String() string { return strings.Join(c, " ") }

// Set divides text into words, by a shell's rules for spaces, quotes and backslashes. Nothing is expanded.
func (c *command) Set(text string) error {
	var words command
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quote == 0 && strings.IndexByte(" \t\n", b) >= 0:
			if inWord {
				words = append(words, string(word))
			}
			word, inWord = nil, false
			continue
		case quote == 0 && (b == '\'' || b == '"'):
			quote = b
		case b == quote:
			quote = 0
		case b == '\\' && i+1 < len(text) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", text[i+1]) >= 0):
			i++
			word = append(word, text[i])
		default:
			word = append(word, b)
		}
		inWord = true
	}
	if inWord {
		words = append(words, string(word))
	}
	switch {
	case quote != 0:
		return fmt.Errorf("a %c is not closed", quote)
	case words.String() == "":
		return errors.New("it names no program")
	}
	*c = words
	return nil
}
