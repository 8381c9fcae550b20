# yaml-language-server: $schema=case.schema.json
level: task
description: Fix two packages behind one failing test
tags: [multi-file, go, fix, goal]
needs: [go]
git: true
files:
  go.mod: "module freq\n\ngo 1.18\n"
  words/words.go: |
    package words

    import "strings"

    // Split gives the words of text in lower case. A word is a run of letters, in any alphabet.
    func Split(text string) []string {
    	return strings.Split(strings.ToLower(text), " ")
    }
  rank/rank.go: |
    package rank

    import "sort"

    // Top gives at most n words, the most frequent first. Ties are in alphabetical order.
    func Top(counts map[string]int, n int) []string {
    	var all []string
    	for word := range counts {
    		all = append(all, word)
    	}
    	sort.Strings(all)
    	sort.SliceStable(all, func(i, j int) bool { return counts[all[i]] < counts[all[j]] })
    	return all[:n]
    }
  freq.go: |
    package freq

    import (
    	"freq/rank"
    	"freq/words"
    )

    func Common(text string, n int) []string {
    	counts := map[string]int{}
    	for _, word := range words.Split(text) {
    		counts[word]++
    	}
    	return rank.Top(counts, n)
    }
  freq_test.go: |
    package freq

    import (
    	"fmt"
    	"testing"
    )

    func TestCommon(t *testing.T) {
    	if got := fmt.Sprint(Common("Tea, tea. Milk? TEA! milk, jam", 2)); got != "[tea milk]" {
    		t.Errorf("got %s, want [tea milk]", got)
    	}
    }
request: TestCommon fails. Make the functions that Common uses do all that their comments say.
goal: [go test .]
expect:
  commands: [go test ./hidden]
  hidden:
    hidden/hidden_test.go: |
      package hidden

      import (
      	"fmt"
      	"freq"
      	"freq/rank"
      	"freq/words"
      	"testing"
      )

      func TestAll(t *testing.T) {
      	for want, got := range map[string][]string{
      		"[café au lait]": words.Split("  Café-au\nLAIT; "),
      		"[c a b]":        rank.Top(map[string]int{"b": 1, "a": 1, "c": 2}, 9),
      		"[no]":           freq.Common("Yes: no, no.", 1),
      		"[]":             freq.Common("", 3),
      	} {
      		if fmt.Sprint(got) != want {
      			t.Errorf("got %v, want %s", got, want)
      		}
      	}
      }
