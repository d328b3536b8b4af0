"""What a browser gets in place of a page that it may not see or that does not exist."""

from flask import Response, render_template, request

from viewer.web.site import site


def gate_page(status: int, message: str, nonce: str) -> Response:
    """With 401 it is the sign-in form. That is served at the URL asked for, so the fragment stays."""
    base = request.script_root + "/"
    static = f"{base}static/{site().assets.listing.version}"
    return Response(
        render_template(
            "gate.html", base=base, static=static, nonce=nonce, sign_in=status == 401, message=message
        ),
        status,
    )
