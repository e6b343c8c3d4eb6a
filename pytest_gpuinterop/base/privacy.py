"""Keeping passwords out of results files, and people's and machines' names out of bug reports."""

import getpass
import re
from contextlib import suppress
from pathlib import Path

SECRET_NAME = re.compile("TOKEN|SECRET|PASSW(?:OR)?D|KEY|CREDENTIAL", re.IGNORECASE)
_SECRETS = re.compile(
    r"(?<=://)(?:[^\s/:@]*:\S*|[^\s/]+)(?=@)"  # All of a URL's login: a token may be the name.
    r"|(?<![^\s=,;])[\w.-]+:[^\s/]+(?=@)"
    rf"|(?P<name>[?&;, ]-*[\w.-]*(?:{SECRET_NAME.pattern})=)[^\s&;,]+",
    re.IGNORECASE,
)

# The run may be another user's, on another system.
_ANY_HOME = r"(?:/var)?/home/[^/\s]+|/Users/[^/\s]+|[A-Za-z]:\\+Users\\+[^\\/]+"
# Where a name means a person or a machine: in a path, a URL, a login or a display.
_PLACES = re.compile(r"(?<![\w.-])(?:(?:[/~]|[A-Za-z]:\\)[^\s:,;'\"]*|[\w.-]+(?:@[\w.-]+|:\d))")
_SYSTEM_S = ("/usr/", "/lib", "/etc/", "/dev/", "/sys/")


def without_secrets(text: str) -> str:
    return _SECRETS.sub(lambda found: f"{found['name'] or ''}***", text)


def anonymous(text: str, machine: str = "") -> str:
    """Without secrets, home folders, or the names of this user and of the machine."""
    homes, users = [_ANY_HOME], set(re.findall(r"/(?:home|Users)/([^/\s]+)", text))
    with suppress(OSError, KeyError, RuntimeError):
        if len(Path.home().parts) > 1:
            homes.append(re.escape(str(Path.home())) + r"(?![\w.-])")
    with suppress(OSError, KeyError):
        users.add(getpass.getuser())
    names = dict.fromkeys(filter(None, (machine, machine.partition(".")[0])), "MACHINE")
    names |= dict.fromkeys(users, "USER")

    def unnamed(found: re.Match[str]) -> str:
        place = found[0]
        for name, word in () if place.startswith(_SYSTEM_S) else names.items():
            # Such as libEGL_mesa.so, where the user is "mesa".
            not_a_driver = r"(?![^/\\]*\.(?:so|dll|icd|json)\b)"
            place = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_]){not_a_driver}", word, place)
        return place

    return _PLACES.sub(unnamed, re.sub("|".join(reversed(homes)), "~", without_secrets(text)))
