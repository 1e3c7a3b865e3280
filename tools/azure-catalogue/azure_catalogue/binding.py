"""Binds a member's inputs to the placeholders and query parameters of an operation."""

from collections.abc import Sequence
from dataclasses import dataclass

from azure_catalogue.clients.model import Operation, Parameter
from azure_catalogue.placement import spelling
from azure_catalogue.routes import Offer
from azure_catalogue.sdk.model import Property


@dataclass(frozen=True)
class Url:
    """A path in which every placeholder but the subscription's has an input."""

    path: str
    parameters: dict[str, Parameter]
    """By the name of the input."""


def input_for(parameter: Parameter, inputs: Sequence[Property]) -> Property | None:
    for name in (parameter.key, parameter.attribute):
        if found := next((it for it in inputs if spelling(it.name) == spelling(name)), None):
            return found
    return None


def bind_url(offers: Sequence[Offer], inputs: Sequence[Property]) -> Url | None:
    """The URL of the offer that takes the most inputs. Clients differ in what they call a placeholder."""
    urls = [url for offer in offers if (url := _bind(offer.operation, inputs))]
    return max(urls, key=lambda url: len(url.parameters), default=None)


def query_key(offers: Sequence[Offer], prop: Property) -> str | None:
    parameters = (it for offer in offers for it in offer.operation.query_parameters if it.key != "api-version")
    return next((it.key for it in parameters if input_for(it, [prop])), None)


def _bind(operation: Operation, inputs: Sequence[Property]) -> Url | None:
    path, parameters = operation.path.rstrip("/"), {}
    for parameter in operation.path_parameters:
        if prop := input_for(parameter, inputs):
            parameters[prop.name] = parameter
        elif len(parameter.values) == 1:
            path = path.replace(f"{{{parameter.key}}}", parameter.values[0])
        elif parameter.key != "subscriptionId":
            return None
    return Url(path, parameters)
