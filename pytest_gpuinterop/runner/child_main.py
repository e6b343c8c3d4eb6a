"""The child's main loop: one JSON line asks for some calls, and one JSON line answers each.

An answer is the result, the traceback if the call raised, and how much has been printed so far.
"""

import json
import os
import traceback
from typing import NoReturn

from pytest_gpuinterop.base import last_call, trace
from pytest_gpuinterop.runner.reference import resolve

REPLY_MARK = b"\x1e"  # Sets replies apart from whatever Python's start-up may have printed.
_encode = json.JSONEncoder(separators=(",", ":")).encode


def serve(slot_name: str) -> NoReturn:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Drivers print freely, and must reach neither pipe.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    last_call.keep_in(slot_name)
    trace.start()

    for line in requests:
        function, argument_lists = json.loads(line)
        for arguments in argument_lists:
            last_call.note("")
            try:
                reply = _encode([resolve(*function)(*arguments), None, os.fstat(2).st_size])
            except Exception:
                reply = _encode([None, traceback.format_exc(), os.fstat(2).st_size])
            replies.write(REPLY_MARK + reply.encode() + b"\n")
            replies.flush()
    os._exit(0)  # Drivers' exit handlers can crash or hang, and nobody is left to tell.
