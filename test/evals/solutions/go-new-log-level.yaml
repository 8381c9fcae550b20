level.go: |
  package logs

  type Level int

  const (
  	Debug Level = iota
  	Info
  	Warn
  	Error
  )
parse.go: |
  package logs

  var levels = map[string]Level{"debug": Debug, "info": Info, "warn": Warn, "error": Error}

  func ParseLevel(name string) (Level, bool) {
  	level, ok := levels[name]
  	return level, ok
  }
format.go: |
  package logs

  var labels = []string{"DBG", "INF", "WRN", "ERR"}

  func Format(least, level Level, message string) string {
  	if level < least {
  		return ""
  	}
  	return labels[level] + " " + message
  }
