store.go: |
  package kv

  type Store interface {
  	Get(key string) (string, bool)
  	Put(key, value string)
  	Delete(key string) bool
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

  func (m memory) Delete(key string) bool {
  	_, ok := m[key]
  	delete(m, key)
  	return ok
  }
prefixed.go: |
  package kv

  type prefixed struct {
  	inner  Store
  	prefix string
  }

  func WithPrefix(inner Store, prefix string) Store { return prefixed{inner, prefix} }

  func (p prefixed) Get(key string) (string, bool) { return p.inner.Get(p.prefix + key) }

  func (p prefixed) Put(key, value string) { p.inner.Put(p.prefix+key, value) }

  func (p prefixed) Delete(key string) bool { return p.inner.Delete(p.prefix + key) }
