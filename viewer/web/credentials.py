"""Checks that a request has the token: in a Bearer header, as a code in a page's URL, or as a cookie."""

import hashlib
import hmac

from flask import Response, g, request
from itsdangerous import TimestampSigner

from viewer.web.admission import digest
from viewer.web.context import context
from viewer.web.peer import account_of

_SIGNED_IN_SECONDS = 30 * 24 * 3600
_COOKIE_PREFIX = "viewer-"
_PAGES = ("pages.start", "pages.model")


def has_token() -> bool:
    """Return whether the request has the token. This is decided once, since a code may be single-use."""
    if "has_token" not in g:
        g.has_token = _shows_token()
    return bool(g.has_token)


def keep_signed_in(response: Response) -> Response:
    """Give a new cookie to a signed-in browser that loads a page. This runs after every request."""
    if request.endpoint in _PAGES and g.get("has_token") and _bearer() is None:
        set_cookie(response)
    return response


def set_cookie(response: Response) -> None:
    """Set the sign-in cookie. SameSite=Lax lets a link in a chat open without a new sign-in."""
    response.set_cookie(
        *cookie_for(context().token, _account()),
        max_age=_SIGNED_IN_SECONDS,
        path=request.script_root or "/",
        secure=request.is_secure or context().public_url.startswith("https:"),
        httponly=True,
        samesite="Lax",
    )


def cookie_for(token: str, account: int | None) -> tuple[str, str]:
    """Return the cookie's name and value. The value is a signed date, not the token.

    Browsers send a cookie to every port of a host, so another account's server receives it too. Therefore
    each token has its own cookie name, and the value is valid only from the account that got it.
    """
    signer = _signer(token, account)
    return _COOKIE_PREFIX + digest(signer.get_signature("name").decode()).hex()[:8], signer.sign(
        "member"
    ).decode()


def _shows_token() -> bool:
    """Check the request's credentials.

    A valid cookie makes up for an expired code, but not for a wrong header.
    """
    if (given := _bearer()) is not None:
        return _admits(given)
    if request.endpoint in _PAGES and "token" in request.args and _admits(request.args["token"]):
        return True
    signer = _signer(context().token, _account())
    return any(
        name.startswith(_COOKIE_PREFIX) and signer.validate(cookie, max_age=_SIGNED_IN_SECONDS)
        for name, cookie in request.cookies.items(multi=True)
    )


def _bearer() -> str | None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else None


def _admits(given: str) -> bool:
    return hmac.compare_digest(digest(given), digest(context().token)) or context().codes.redeem(
        given, _account()
    )


def _account() -> int | None:
    """Return the user id of a sender on this computer. Behind a proxy, that id would be the proxy's."""
    ours, port = request.environ.get("viewer.local_address"), request.environ.get("REMOTE_PORT")
    if not ours or not port or context().public_url:
        return None
    return account_of((request.remote_addr or "", int(port)), ours)


def _signer(token: str, account: int | None) -> TimestampSigner:
    salt = "viewer sign-in" if account is None else f"viewer sign-in {account}"
    return TimestampSigner(token, salt=salt, digest_method=hashlib.sha256)
