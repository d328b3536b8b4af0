"""How a request shows that its sender has the token: a Bearer header, a page's address, or a cookie."""

import hashlib
import hmac

from flask import Response, g, request
from itsdangerous import TimestampSigner

from viewer.web.codes import digest
from viewer.web.peer import account_of
from viewer.web.site import site

_SIGNED_IN_SECONDS = 30 * 24 * 3600
_COOKIE_PREFIX = "viewer-"
_PAGES = ("pages.start", "pages.model")


def has_token() -> bool:
    """Decided once for a request, since a code may be good for one use."""
    if "has_token" not in g:
        g.has_token = _shows_token()
    return bool(g.has_token)


def keep_signed_in(response: Response) -> Response:
    """Runs after every request. A browser that loads a page gets a new cookie."""
    if request.endpoint in _PAGES and g.get("has_token") and _bearer() is None:
        set_cookie(response)
    return response


def set_cookie(response: Response) -> None:
    """Lax lets a link in a chat open without signing in again."""
    response.set_cookie(
        *cookie_for(site().token, _account()),
        max_age=_SIGNED_IN_SECONDS,
        path=request.script_root or "/",
        secure=request.is_secure or site().public_url.startswith("https:"),
        httponly=True,
        samesite="Lax",
    )


def cookie_for(token: str, account: int | None) -> tuple[str, str]:
    """The cookie's name, and its value, which is a signed date and not the token.

    Browsers send a cookie to every port of a host. So each token has its own name, and the value is
    good only from the account that got it: another account's server receives it too.
    """
    signer = _signer(token, account)
    return _COOKIE_PREFIX + digest(signer.get_signature("name").decode()).hex()[:8], signer.sign(
        "member"
    ).decode()


def _shows_token() -> bool:
    """A wrong header is not made good by a cookie. The code in an old address is."""
    if (given := _bearer()) is not None:
        return _admits(given)
    if request.endpoint in _PAGES and "token" in request.args and _admits(request.args["token"]):
        return True
    signer = _signer(site().token, _account())
    return any(
        name.startswith(_COOKIE_PREFIX) and signer.validate(cookie, max_age=_SIGNED_IN_SECONDS)
        for name, cookie in request.cookies.items(multi=True)
    )


def _bearer() -> str | None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else None


def _admits(given: str) -> bool:
    return hmac.compare_digest(digest(given), digest(site().token)) or site().codes.redeem(given, _account())


def _account() -> int | None:
    """The sender's user id, if it is on this computer. Behind a proxy it would be the proxy's."""
    ours, port = request.environ.get("viewer.local_address"), request.environ.get("REMOTE_PORT")
    if not ours or not port or site().public_url:
        return None
    return account_of((request.remote_addr or "", int(port)), ours)


def _signer(token: str, account: int | None) -> TimestampSigner:
    salt = "viewer sign-in" if account is None else f"viewer sign-in {account}"
    return TimestampSigner(token, salt=salt, digest_method=hashlib.sha256)
