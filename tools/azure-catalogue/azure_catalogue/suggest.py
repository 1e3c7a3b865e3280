"""Proposes lines for `tables/operations/`. A proposal is only ever printed, never used."""

from difflib import SequenceMatcher

from azure_catalogue import binding, placement, wire
from azure_catalogue.placement import Wanted, spelling
from azure_catalogue.routes import Offer, Routes, route_of
from azure_catalogue.sdk.model import Member, Property


def suggest(member: Member, routes: Routes) -> str:
    """The likeliest table lines for a member, each with its score out of 4 and the client's name for the operation."""
    methods = ("PUT",) if member.kind == "resource" else ("GET", "POST")
    ranked = []
    for offers in routes.all():
        operation = offers[0].operation
        if operation.method in methods and (url := binding.bind_url(offers, member.inputs)):
            rest = [it for it in member.inputs if it.name not in url.parameters and not binding.query_key(offers, it)]
            route = route_of(operation) if member.kind == "resource" else f"{operation.method} {route_of(operation)}"
            ranked.append((_score(member, rest, offers), route, operation.name))
    best = sorted(ranked, reverse=True)[:2]
    return "".join(f'\n    {member.name} = "{route}"  # {score:.2f} {name}' for score, route, name in best)


def _score(member: Member, body: list[Property], offers: list[Offer]) -> float:
    requests, responses = wire.requests(offers), wire.responses(offers)
    lost_inputs = [it for it in body if not placement.candidates(Wanted(it.name, it.type, True, frozenset()), requests)]
    found = [
        it for it in member.outputs if placement.candidates(Wanted(it.name, it.type, False, frozenset()), responses)
    ]
    operation = spelling(offers[0].operation.name.replace("create_or_update", ""))
    return (
        2 * (1 - len(lost_inputs) / max(len(member.inputs), 1))
        + len(found) / max(len(member.outputs), 1)
        + SequenceMatcher(None, spelling(member.name), operation).ratio()
    )
