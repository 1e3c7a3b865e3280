"""Decides how a resource is named when the program gives no name."""

import re
from collections.abc import Sequence

from azure_catalogue.binding import Url, input_for
from azure_catalogue.graph import Json, compact
from azure_catalogue.routes import Offer, placeholders
from azure_catalogue.sdk.model import Property

_LOOK_AROUND = re.compile(r"\(\?[=!<]")


def naming(url: Url, inputs: Sequence[Property], offers: Sequence[Offer], curated: Json) -> Json | None:
    """The naming of a resource whose last placeholder has an optional input, with `curated` from `names.toml`."""
    last = placeholders(url.path)[-1:]
    prop = next((it for it in inputs if it.name in url.parameters and [url.parameters[it.name].key] == last), None)
    if prop is None or prop.required or len(url.parameters[prop.name].values) == 1:
        return None
    rule = _published_rule(prop, offers) | {key: value for key, value in curated.items() if key != "auto"}
    auto = curated.get("auto", "random" if _is_top_level(url.path) else "copy")
    return {"input": prop.name, "auto": auto} | compact(rule=rule)


def _is_top_level(path: str) -> bool:
    _, provider, below = path.rpartition("/providers/")
    return not provider or below.count("/") == 2


def _published_rule(prop: Property, offers: Sequence[Offer]) -> Json:
    """The limits that the nearest client checks. A pattern that Rust's `regex` would read otherwise is left out."""
    parameters = (it for offer in offers for it in offer.operation.path_parameters if input_for(it, [prop]))
    parameter = next(parameters)
    pattern = parameter.pattern or ""
    usable = pattern.startswith("^") and pattern.endswith("$") and not _LOOK_AROUND.search(pattern)
    return compact(min_length=parameter.min_length, max_length=parameter.max_length, pattern=usable and pattern)
