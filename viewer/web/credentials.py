"""How a request shows that its sender has the access token: a Bearer header, or the cookie got with one."""

import hashlib
import hmac

from flask import Response, request
from itsdangerous import TimestampSigner

from viewer.web.site import site

_SIGNED_IN_SECONDS = 30 * 24 * 3600


def has_token() -> bool:
    """A wrong header is not made good by a cookie."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return hmac.compare_digest(_digest(given.strip()), _digest(site().token))
    return any(
        _signer().validate(cookie, max_age=_SIGNED_IN_SECONDS)
        for cookie in request.cookies.getlist(_cookie_name())
    )


def set_cookie(response: Response) -> None:
    """The cookie is a signed date, not the token. Lax lets a link in a chat open without signing in again."""
    response.set_cookie(
        _cookie_name(),
        _signer().sign("member").decode(),
        max_age=_SIGNED_IN_SECONDS,
        path=request.script_root or "/",
        secure=request.is_secure or site().public_url.startswith("https:"),
        httponly=True,
        samesite="Lax",
    )


def _signer() -> TimestampSigner:
    return TimestampSigner(site().token, salt="viewer sign-in", digest_method=hashlib.sha256)


def _cookie_name() -> str:
    """Cookies know no ports, so two servers on one machine need two names."""
    return "viewer-" + _digest(str(site().store.folder)).hex()[:8]


def _digest(text: str) -> bytes:
    """Of one length, so that comparing does not tell the token's."""
    return hashlib.sha256(text.encode(errors="replace")).digest()
