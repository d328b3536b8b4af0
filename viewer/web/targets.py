"""The route that judges a model against a target."""

from flask import Blueprint, Response, request

from viewer.web.access import AccessRule, allow, may
from viewer.web.responses import encoded_json
from viewer.web.site import site, target_of
from viewer.workers.sizes import read_sizes

routes = Blueprint("targets", __name__, url_prefix="/api/models/<model_id>/answers")


@routes.get("/target")
@allow(AccessRule.READ)
def target(model_id: str) -> Response:
    """A target file comes as text. Nothing here is ever taken for a path, and a link runs no model."""
    name, toml = request.args.get("target", ""), request.args.get("toml")
    sizes = read_sizes(request.args.getlist("dim"), request.args.getlist("shape"))
    asked = (name, toml, sizes) if name or toml is not None else None
    model = target_of(site().store.get(model_id))
    return encoded_json(site().pool.run(model, "target", asked, may(AccessRule.MANAGE), lane="slow"))
