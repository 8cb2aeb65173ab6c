"""A server's address, kept apart from its password. Text is shown only where all of it is known to be harmless.

>>> shown("postgresql://ana:p@ss/word@db.example.org:5432/shop?sslmode=require")
'postgresql://ana@db.example.org:5432/shop?sslmode=require'
>>> split_secrets("psql 'postgres://db.example.org/shop?password=a%20b&user=ana'")
('postgresql://db.example.org/shop?user=ana', {'password': 'a b'})
>>> shown("PGPASSWORD=word psql -h db.example.org"), shown("mssql://ana:word@db.example.org/shop")
('[text that may hold a password]', 'a mssql:// address')
"""

import os
import re
from urllib.parse import unquote

# A Path makes one slash of the two. SQLAlchemy adds its driver to the scheme, and Java puts `jdbc:` before it.
_OUR_SCHEME = r"(?:jdbc:)?(?:(?P<postgresql>postgres(?:ql)?)|(?P<mysql>mysql2?|mariadb))(?:\+\w+)?://?"
_SECRET_NAME = r"(?:\w*(?:password|passwd|pwd|secret|token|client_key|server_key)|pass)"
_SIGNS_OF_A_LOGIN = re.compile(
    rf"""\w\w:// | {_OUR_SCHEME} | jdbc:
    | \b{_SECRET_NAME}["']?\s*[=:]  # a list of settings
    | (?<!^[a-z]):.*@ | ^[^/\\]+/[^/\\]+@[^/\\]*(//|:\d)  # user:password@host, and Oracle's user/password@host:port
    | :(\d+|\*):.*:  # a line of .pgpass
    | ^\s*(psql|pgcli|mysql|mariadb|sqlcmd)\s+-""",
    re.I | re.X | re.S,
)
# As a host's console or a .env file gives it.
_PASTED = re.compile(r"""(?:psql\s+|(?:export\s+)?\w+\s*[=:]\s*)?(['"]?)(?P<address>[a-z:+\d]+://\S*?)\1?""", re.I)
# Up to the last @, since people paste a password as it is. Digits before the options are a port, though.
_LOGIN = re.compile(r"(?P<user>[^:/?]*):(?!\d+/[^@]*\?[\w-]+=)(?P<password>.*)@", re.S)
_SECRET_OPTION = re.compile(rf"(?<=[?&])({_SECRET_NAME})=([^&]*)&?", re.I)
_HOST = r"(?:[\w.%-]*|\[[\w:.%]+\])(?::\d{0,5})?"
_OPTION = r"[\w-]+=[^&;\n]*"
_WITHOUT_SECRETS = re.compile(rf"([^\s:/?@]*@)?{_HOST}(,{_HOST})*(/[^?=:;@\n]*)?(\?{_OPTION}(&{_OPTION})*)?")
_HIDDEN = "[text that may hold a password]"


def is_address(text: object) -> bool:
    """Whether it is meant for a server, in a form that can be opened or not."""
    return bool(_SIGNS_OF_A_LOGIN.search(str(text))) and not os.path.exists(str(text))  # noqa: PTH110


def shown(text: object) -> str:
    """A path as it is, and an address without its password."""
    return split_secrets(str(text))[0] if is_address(text) else str(text)


def split_secrets(text: str) -> tuple[str, dict[str, str]]:
    """An address that can be opened, without its secrets, and those. Anything else is only described."""
    address = pasted["address"] if (pasted := _PASTED.fullmatch(text.strip())) else text.strip()
    scheme = re.match(_OUR_SCHEME, address, re.I)
    if scheme is None:
        other = re.match(r"(?:jdbc:)?([a-z][\w+]+)://", address, re.I)
        return f"a {other[1]}:// address" if other else _HIDDEN, {}
    rest = address[scheme.end() :]
    secrets = {name.lower(): unquote(value) for name, value in _SECRET_OPTION.findall(rest)}
    rest = _SECRET_OPTION.sub("", rest).rstrip("?&")
    if login := _LOGIN.match(rest):
        secrets["password"] = unquote(login["password"])
        rest = f"{login['user'].replace('@', '%40')}@{rest[login.end() :]}"
    if not _WITHOUT_SECRETS.fullmatch(rest) or re.search(rf"\b{_SECRET_NAME}\s*=", rest, re.I):
        return _HIDDEN, {}
    return f"{scheme.lastgroup}://{rest}", secrets
