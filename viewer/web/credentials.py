"""Checks that a request has the token: in a Bearer header, as a code in a page's URL, or as a cookie."""

import hashlib
import hmac
import secrets

from flask import Response, g, request
from itsdangerous import TimestampSigner

from viewer.store.ended_sessions import SESSION_SECONDS
from viewer.web.admission import digest
from viewer.web.context import context
from viewer.web.peer import account_of

_COOKIE_PREFIX = "viewer-"
_PAGES = ("pages.start", "pages.model")


def has_token() -> bool:
    """Return whether the request has the token. This is decided once, since a code may be single-use."""
    if "has_token" not in g:
        g.has_token = _shows_token()
    return bool(g.has_token)


def offers_token() -> bool:
    """Return whether the request has a token or a code, right or wrong."""
    return _bearer() is not None or (request.endpoint in _PAGES and "token" in request.args)


def is_signed_in() -> bool:
    """Return whether a browser has a session, or gets one with the page that it asks for."""
    return bool(g.get("has_token")) and _bearer() is None


def keep_signed_in(response: Response) -> Response:
    """Give a new cookie to a signed-in browser that loads a page. This runs after every request."""
    if request.endpoint in _PAGES and is_signed_in():
        set_cookie(response)
    return response


def set_cookie(response: Response) -> None:
    """Set the sign-in cookie. It continues the browser's session, so that signing out ends older copies."""
    session = next(iter(_sessions()), "")
    _write_cookie(response, *cookie_for(context().token, _account(), session), SESSION_SECONDS)


def end_session(response: Response) -> None:
    """Make every copy of the request's cookie invalid, and remove it from the browser."""
    for session in _sessions():
        context().store.ended_sessions.add(session)
    _write_cookie(response, cookie_for(context().token, _account())[0], "", 0)


def _write_cookie(response: Response, name: str, value: str, seconds: int) -> None:
    """SameSite=Lax lets a link in a chat open without a new sign-in."""
    response.set_cookie(
        name,
        value,
        max_age=seconds,
        path=request.script_root or "/",
        secure=request.is_secure or context().public_url.startswith("https:"),
        httponly=True,
        samesite="Lax",
    )


def cookie_for(token: str, account: int | None, session: str = "") -> tuple[str, str]:
    """Return the cookie's name and value. The value is a signed session id and date, not the token.

    Browsers send a cookie to every port of a host, so another account's server receives it too. Therefore
    each token has its own cookie name, and the value is valid only from the account that got it.
    """
    signer = _signer(token, account)
    name = _COOKIE_PREFIX + digest(signer.get_signature("name").decode()).hex()[:8]
    return name, signer.sign(session or secrets.token_hex(16)).decode()


def _shows_token() -> bool:
    """Check the request's credentials.

    A valid cookie makes up for an expired code, but not for a wrong header.
    """
    if (given := _bearer()) is not None:
        return _admits(given)
    if request.endpoint in _PAGES and "token" in request.args and _admits(request.args["token"]):
        return True
    return bool(_sessions())


def _sessions() -> list[str]:
    """Return the session ids of the request's valid cookies.

    They are looked up once, so that a page which loads during a sign-out does not start a new session.
    """
    if "sessions" not in g:
        signer = _signer(context().token, _account())
        signed = (
            _session_of(cookie)
            for name, cookie in request.cookies.items(multi=True)
            if name.startswith(_COOKIE_PREFIX) and signer.validate(cookie, max_age=SESSION_SECONDS)
        )
        g.sessions = [session for session in signed if session not in context().store.ended_sessions]
    return list(g.sessions)


def _session_of(cookie: str) -> str:
    """An earlier version's cookie has no id, so its date stands for one."""
    session, date, _ = cookie.split(".")
    return digest(date).hex()[:32] if session == "member" else session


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
