# yaml-language-server: $schema=case.schema.json
level: task
description: Find two causes of one symptom, in two files
tags: [multi-file, python, fix, goal]
needs: [python3]
git: true
files:
  .gitignore: "__pycache__/\n"
  conf/__init__.py: ''
  conf/defaults.py: |
    DEFAULTS = {"cache": True, "db": {"host": "localhost", "port": 5432, "pool": {"size": 4, "wait": 30}}}
  conf/merge.py: |
    def merge(base, extra):
        """A new dict: base with extra laid over it, at every depth. Neither argument is changed."""
        result = dict(base)
        result.update(extra)
        return result
  conf/environment.py: |
    def convert(text):
        """Digits become an int, and "true" or "false", in any case, a bool. Other text stays as it is."""
        if text.isdigit():
            return int(text)
        if text.lower() in ("true", "false"):
            return bool(text)
        return text


    def from_environment(variables):
        """APP_DB_PORT=1 becomes {"db": {"port": 1}}."""
        found = {}
        for name, text in variables.items():
            if name.startswith("APP_"):
                *parents, key = name[4:].lower().split("_")
                section = found
                for parent in parents:
                    section = section.setdefault(parent, {})
                section[key] = convert(text)
        return found
  conf/load.py: |
    from .defaults import DEFAULTS
    from .environment import from_environment
    from .merge import merge


    def load(variables):
        return merge(DEFAULTS, from_environment(variables))
  test_conf.py: |
    import unittest

    from conf.load import load


    class Load(unittest.TestCase):
        def test_other_settings_stay(self):
            self.assertEqual(load({"APP_DB_PORT": "1"})["db"].get("host"), "localhost")

        def test_switch_off(self):
            self.assertIs(load({"APP_CACHE": "false"})["cache"], False)
request: Settings from the environment do not load as the docstrings say, and test_conf.py fails. Fix the code.
goal: [python3 -m unittest test_conf]
expect:
  commands: [python3 -m unittest hidden_test]
  hidden:
    hidden_test.py: |
      import unittest

      from conf.environment import convert
      from conf.load import load
      from conf.merge import merge


      class Hidden(unittest.TestCase):
          def test_every_depth(self):
              db = {"host": "localhost", "port": 5432, "pool": {"size": 9, "wait": 30}}
              self.assertEqual(load({"APP_DB_POOL_SIZE": "9", "HOME": "/"}), {"cache": True, "db": db})

          def test_arguments_stay(self):
              base = {"a": {"b": 1}}
              self.assertEqual(merge(base, {"a": {"c": 2}}), {"a": {"b": 1, "c": 2}})
              self.assertEqual(base, {"a": {"b": 1}})

          def test_convert(self):
              self.assertIs(convert("FALSE"), False)
              self.assertIs(convert("True"), True)
              self.assertEqual([convert("0"), convert("No")], [0, "No"])
