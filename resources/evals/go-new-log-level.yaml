# yaml-language-server: $schema=case.schema.json
level: task
description: Add a value in the middle of an enumeration that three files depend on
tags: [multi-file, go, feature]
needs: [go]
git: true
files:
  go.mod: "module logs\n\ngo 1.18\n"
  level.go: |
    package logs

    // Level orders messages, from the least severe to the most.
    type Level int

    const (
    	Debug Level = iota
    	Info
    	Error
    )
  parse.go: |
    package logs

    var levels = map[string]Level{"debug": Debug, "info": Info, "error": Error}

    func ParseLevel(name string) (Level, bool) {
    	level, ok := levels[name]
    	return level, ok
    }
  format.go: |
    package logs

    var labels = []string{"DBG", "INF", "ERR"}

    // Format gives the line for a message, or "" if its level is below least.
    func Format(least, level Level, message string) string {
    	if level < least {
    		return ""
    	}
    	return labels[level] + " " + message
    }
request: Add the level Warn, between Info and Error. Its name in settings is "warn", and its lines start with WRN.
expect:
  commands: [go test ./hidden]
  hidden:
    hidden/hidden_test.go: |
      package hidden

      import (
      	"logs"
      	"strings"
      	"testing"
      )

      func TestWarn(t *testing.T) {
      	least, ok := logs.ParseLevel("warn")
      	if !ok || least != logs.Warn {
      		t.Fatal("warn is not parsed")
      	}
      	lines := []string{logs.Format(logs.Debug, logs.Info, "a")}
      	for _, level := range []logs.Level{logs.Info, logs.Warn, logs.Error} {
      		lines = append(lines, logs.Format(least, level, "b"))
      	}
      	if got := strings.Join(lines, "|"); got != "INF a||WRN b|ERR b" {
      		t.Errorf("got %s", got)
      	}
      }
