import ast
import unittest

from fixtures import newer_client, older_client, tables

from azure_catalogue import arm_view
from azure_catalogue.clients.models import parse_models


class ArmView(unittest.TestCase):
    def setUp(self):
        self.provider = arm_view.build([older_client(), newer_client()], tables())["Example.Farm"]
        (self.route,) = self.provider["routes"]
        self.put = self.route["endpoints"][-1]

    def fields(self, shape):
        return {it["name"]: it for it in self.provider["models"][shape["model"]]["fields"]}

    def test_a_route_answers_with_what_every_client_accepts(self):
        self.assertEqual((self.route["kind"], self.route["resource_type"]), ("resource", "Example.Farm/barns"))
        self.assertEqual(self.put["operation"], {"method": "PUT", "statuses": [200], "long_running": True})

    def test_a_model_is_nested_and_has_the_fields_of_every_client(self):
        barn = self.fields(self.put["request"])
        self.assertTrue(barn["location"]["required"] and barn["name"]["read_only"])
        properties = self.fields(barn["properties"]["shape"])
        self.assertEqual(list(properties), ["animals", "code", "hasLock", "location", "owners", "width"])
        self.assertTrue(properties["code"]["write_only"])

    def test_variants_that_hold_different_models_under_one_key_keep_them_all(self):
        source = """
class Tool(Model):
    _attribute_map = {}
    _subtype_map = {}
class Axe(Tool):
    _attribute_map = {"head": {"key": "head", "type": "Blade"}}
class Fork(Tool):
    _attribute_map = {"head": {"key": "head", "type": "Tines"}}
class Blade(Model):
    _attribute_map = {"edge": {"key": "edge", "type": "str"}}
class Tines(Model):
    _attribute_map = {"count": {"key": "count", "type": "int"}}
"""
        models = parse_models(ast.parse(source), {})
        self.assertEqual({it.key for it in models[models["Tool"][0].shape.name]}, {"edge", "count"})

    def test_a_resource_without_a_delete_is_a_singleton(self):
        provider = arm_view.build([older_client(PUT=[200], GET=[200])], tables())["Example.Farm"]
        self.assertEqual(provider["routes"][0]["kind"], "singleton")
