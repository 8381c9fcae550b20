# yaml-language-server: $schema=case.schema.json
level: task
description: Add a method to an interface and to both of its implementations
tags: [multi-file, go, feature, goal]
needs: [go]
git: true
files:
  go.mod: "module kv\n\ngo 1.18\n"
  store.go: |
    package kv

    type Store interface {
    	Get(key string) (string, bool)
    	Put(key, value string)
    }
  memory.go: |
    package kv

    type memory map[string]string

    func NewMemory() Store { return memory{} }

    func (m memory) Get(key string) (string, bool) {
    	value, ok := m[key]
    	return value, ok
    }

    func (m memory) Put(key, value string) { m[key] = value }
  prefixed.go: |
    package kv

    type prefixed struct {
    	inner  Store
    	prefix string
    }

    // WithPrefix keeps its keys in inner, each behind the prefix.
    func WithPrefix(inner Store, prefix string) Store { return prefixed{inner, prefix} }

    func (p prefixed) Get(key string) (string, bool) { return p.inner.Get(p.prefix + key) }

    func (p prefixed) Put(key, value string) { p.inner.Put(p.prefix+key, value) }
  store_test.go: |
    package kv

    import "testing"

    func TestDelete(t *testing.T) {
    	store := NewMemory()
    	store.Put("a", "1")
    	if !store.Delete("a") {
    		t.Error("Delete did not find a")
    	}
    }
request: Add Delete(key string) bool to Store. It removes the key, and reports whether it was there.
goal: [go test .]
expect:
  commands: [go test ./hidden]
  hidden:
    hidden/hidden_test.go: |
      package hidden

      import (
      	"kv"
      	"testing"
      )

      func TestDelete(t *testing.T) {
      	inner := kv.NewMemory()
      	outer := kv.WithPrefix(inner, "p/")
      	inner.Put("a", "")
      	outer.Put("a", "2")
      	if !outer.Delete("a") || outer.Delete("a") {
      		t.Error("a prefixed key must be found exactly once")
      	}
      	if _, ok := inner.Get("p/a"); ok {
      		t.Error("the prefixed key is still there")
      	}
      	if !inner.Delete("a") || inner.Delete("a") {
      		t.Error("a key with an empty value must be found exactly once")
      	}
      }
