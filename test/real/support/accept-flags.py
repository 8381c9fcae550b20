"""Gives each command line in argv[1] (JSON) to vLLM's own parser, and prints what it objects to. Needs no GPU."""

import contextlib
import io
import json
import sys

from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.reasoning import ReasoningParserManager
from vllm.tool_parsers import ToolParserManager
from vllm.utils.argparse_utils import FlexibleArgumentParser

parser = FlexibleArgumentParser()
serve = ServeSubcommand()
serve.subparser_init(parser.add_subparsers(dest="subparser"))


def objection(command):
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            args = parser.parse_args(["serve", *command])
        serve.validate(args)
    except SystemExit:
        return complaint.getvalue().splitlines()[-1]
    except Exception as error:
        return str(error)
    # The argument parser takes any name for these two.
    for name, known in [(args.tool_call_parser, ToolParserManager), (args.reasoning_parser, ReasoningParserManager)]:
        if name and name not in known.list_registered():
            return f"unknown parser {name}"
    return None


print(json.dumps([objection(command) for command in json.loads(sys.argv[1])]))
