"""Which files go into the graph, as far as their names, kinds and sizes say."""

import re
import stat

from ...storage.graph.views import Entry

CODE_BYTES, TEXT_BYTES = 4 << 20, 1 << 20

_BINARY_ENDINGS = """png jpg jpeg gif webp avif ico icns bmp tif tiff psd pdf mp3 mp4 mov avi webm wav ogg flac ttf otf
    woff woff2 eot zip gz tgz bz2 xz zst 7z rar tar jar war whl exe dll so dylib a o class pyc wasm sqlite3 parquet"""
_BINARY = frozenset(_BINARY_ENDINGS.split())
_SECRETS = re.compile(
    r"""\.env(?:[._-].*)?|\.envrc|.*\.(?:env|pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfvars|tfstate(?:\.backup)?)
    |id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^.]*)?|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars)
    |\.?(?:secrets?|credentials)(?:(?:\.[\w-]+)?\.(?:json|ya?ml|toml|ini|txt|xml|properties))?
    |(?:client_secret|service[_-]?account).*\.json|cohorte\.local\.toml""",
    re.VERBOSE,
)
_SAMPLES = (".example", ".sample", ".template", ".dist")
_GITLINK = 0o160000


def refusal(path: str, language: str, mode: int) -> Entry | None:
    name = path.rpartition("/")[2].lower()
    if stat.S_ISLNK(mode):
        return skipped("link", "a symbolic link")
    if stat.S_ISDIR(mode) or mode == _GITLINK:
        return skipped("repository", "a repository of its own")
    if not stat.S_ISREG(mode):
        return skipped("unreadable", "not a regular file")
    if storable(path) != path:
        return skipped("name", "its name is not UTF-8")
    if not language and "." in name and name.rpartition(".")[2] in _BINARY:
        return skipped("binary", "binary")
    if not language and _SECRETS.fullmatch(name) and not name.endswith(_SAMPLES):
        return skipped("secret", "by its name it holds secrets")
    return None


def too_large(language: str, size: int) -> Entry | None:
    limit = limit_of(language)
    return skipped("huge", f"{size / 2**20:.1f} MiB, over the limit of {limit >> 20}") if size > limit else None


def limit_of(language: str) -> int:
    return CODE_BYTES if language else TEXT_BYTES


def skipped(reason: str, detail: str) -> Entry:
    return Entry(None, "", reason, detail)


def storable(path: str) -> str:
    return path if path.isascii() else path.encode(errors="surrogateescape").decode(errors="backslashreplace")
