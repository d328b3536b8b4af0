"""The error page for a browser that asks for a forbidden or missing page."""

from flask import Response, render_template, request

from viewer.web.context import context


def gate_page(status: int, message: str, nonce: str) -> Response:
    """Render the page.

    For 401 it is the sign-in form, served at the requested URL so that the fragment stays.
    """
    base = request.script_root + "/"
    static = f"{base}static/{context().assets.listing.version}"
    return Response(
        render_template(
            "gate.html", base=base, static=static, nonce=nonce, sign_in=status == 401, message=message
        ),
        status,
    )
