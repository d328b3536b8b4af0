"""The route that decodes a text file for the page, so that the page and the commands read it alike."""

from flask import Blueprint, Response, jsonify, request

from viewer.queries.query import AccessRule
from viewer.settings import MEGABYTE
from viewer.sources.text import decode_text
from viewer.web.access import allow

routes = Blueprint("text_files", __name__, url_prefix="/api/models/<model_id>")

_LARGEST_FILE = 2 * MEGABYTE


@routes.post("/decoded-text")
@allow(AccessRule.READ)
def decoded_text(model_id: str) -> Response:
    """Return the text of the file in the request's body. Nothing is stored.

    The URL names a model so that the holder of a share link can use a target file too.
    """
    request.max_content_length = _LARGEST_FILE
    return jsonify(text=decode_text(request.get_data()))
