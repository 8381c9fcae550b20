words/words.go: |
  package words

  import (
  	"strings"
  	"unicode"
  )

  func Split(text string) []string {
  	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
  }
rank/rank.go: |
  package rank

  import "sort"

  func Top(counts map[string]int, n int) []string {
  	var all []string
  	for word := range counts {
  		all = append(all, word)
  	}
  	sort.Strings(all)
  	sort.SliceStable(all, func(i, j int) bool { return counts[all[i]] > counts[all[j]] })
  	if n < len(all) {
  		return all[:n]
  	}
  	return all
  }
