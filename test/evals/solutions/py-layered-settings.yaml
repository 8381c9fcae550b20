conf/merge.py: |
  def merge(base, extra):
      result = dict(base)
      for key, value in extra.items():
          both = isinstance(value, dict) and isinstance(base.get(key), dict)
          result[key] = merge(base[key], value) if both else value
      return result
conf/environment.py: |
  def convert(text):
      if text.isdigit():
          return int(text)
      return {"true": True, "false": False}.get(text.lower(), text)


  def from_environment(variables):
      found = {}
      for name, text in variables.items():
          if name.startswith("APP_"):
              *parents, key = name[4:].lower().split("_")
              section = found
              for parent in parents:
                  section = section.setdefault(parent, {})
              section[key] = convert(text)
      return found
