package json

import "github.com/thence/thence/internal/format/scan"

// mostPassed is the deepest nesting that pass follows.
const mostPassed = 63

// pass returns the index after the value at text[at:]. It makes few calls and words no errors:
// it returns -1 for a value that has a fault, or is rare, and leaves that to the [scanner].
func pass(text string, specials scan.Marks, at int) int {
	// open has a bit for each bracket that is open, set for an object's, under a leading one.
	open, isName := uint64(1), false
	for uint(at) < uint(len(text)) {
		switch c := text[at]; {
		case c == '"':
			for at = specials.Next(at + 1); ; at = specials.Next(at) {
				if at < len(text) && text[at] == '"' {
					break
				}
				n := escapeLength(text[at:])
				if n == 0 {
					return -1
				}
				at += n
			}
			at++
			if isName {
				if at >= len(text) || text[at] != ':' {
					return -1
				}
				at, isName = at+1, false
				continue
			}
		case c <= ' ' && isSpace(c):
			at++
			continue
		case isName:
			return -1
		case c-'0' <= 9 || c == '-':
			at = pastNumber(text, at)
		case c|0x20 == '{':
			if at+1 < len(text) && text[at+1] == c+2 {
				at += 2
				break
			}
			if open>>mostPassed != 0 {
				return -1
			}
			at, open, isName = at+1, open<<1|uint64(c>>5&1), c == '{'
			continue
		case len(text)-at >= 4 && (text[at:at+4] == "true" || text[at:at+4] == "null"):
			at += 4
		case len(text)-at >= 5 && text[at:at+5] == "false":
			at += 5
		default:
			return -1
		}
		for ; ; at++ {
			if open == 1 {
				return at
			}
			if uint(at) >= uint(len(text)) {
				return -1
			}
			c := text[at]
			if c == ',' {
				at, isName = at+1, open&1 == 1
				break
			}
			if c == ']'|byte(open&1)<<5 {
				open >>= 1
			} else if !isSpace(c) {
				return -1
			}
		}
	}
	return -1
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// escapeLength returns the length of the escape that starts a text, or 0.
func escapeLength(text string) int {
	if len(text) < 2 || text[0] != '\\' {
		return 0
	}
	switch text[1] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return 2
	case 'u':
		if len(text) >= 6 && isHex(text[2]) && isHex(text[3]) && isHex(text[4]) && isHex(text[5]) {
			return 6
		}
	}
	return 0
}

func isHex(c byte) bool { return c-'0' <= 9 || c|0x20-'a' < 6 }

// pastNumber returns the index after the number at text[at:], or -1.
func pastNumber(text string, at int) int {
	if at < len(text) && text[at] == '-' {
		at++
	}
	end := pastDigits(text, at)
	if end == at || text[at] == '0' && end > at+1 {
		return -1
	}
	if end+1 < len(text) && text[end] == '.' && text[end+1]-'0' <= 9 {
		end = pastDigits(text, end+1)
	}
	if end+1 < len(text) && text[end]|0x20 == 'e' {
		power := end + 1
		if text[power] == '+' || text[power] == '-' {
			power++
		}
		if past := pastDigits(text, power); past > power {
			return past
		}
	}
	return end
}

func pastDigits(text string, at int) int {
	for n := 8; n == 8; at += n {
		n = scan.LeadingDigits(scan.Word(text, at))
	}
	return at
}
