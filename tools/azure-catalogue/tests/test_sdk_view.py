import unittest

from fixtures import URL, build, older_client, sdk_module, tables

from azure_catalogue import versioned
from azure_catalogue.clients.model import Field, Shape


def inputs(namespace):
    return {it["name"]: it for it in namespace.members["Barn"]["inputs"]["properties"]}


class Mapping(unittest.TestCase):
    def test_a_resource_takes_its_url_statuses_and_name_rule_from_the_nearest_client(self):
        barn = build(sdk_module()).members["Barn"]
        self.assertEqual((barn["path"], barn["api_version"]), (URL, "2020-01-01"))
        self.assertEqual(barn["put"], {"method": "PUT", "statuses": [200, 201], "long_running": True})
        rule = {"max_length": 24, "pattern": "^[a-z]+$"}
        self.assertEqual(barn["naming"], {"input": "barnName", "auto": "random", "rule": rule})
        self.assertEqual(build(sdk_module("2023-06-01")).members["Barn"]["put"]["statuses"], [200, 202])

    def test_both_kinds_of_model_give_a_renamed_input_the_same_place(self):
        for version in ("2020-01-01", "2024-01-01"):
            place = inputs(build(sdk_module(version, isLocked="Optional[bool]")))["isLocked"]["place"]
            self.assertEqual(place, {"body": ["properties", "hasLock"]})

    def test_a_list_of_strings_against_a_map_is_marked(self):
        self.assertEqual(inputs(build(sdk_module(owners="Optional[Sequence[str]]")))["owners"]["type"], "list_as_map")

    def test_a_family_of_classes_becomes_one_object(self):
        namespace = build(sdk_module(animals="Optional[Sequence[Union['CowArgs', 'HenArgs']]]"))
        eggs, kind, litres = namespace.objects[inputs(namespace)["animals"]["type"]["list"]["object"]]["properties"]
        self.assertEqual(eggs["place"], {"body": ["odata.eggs"]})
        self.assertEqual(litres, {"name": "litres", "type": "integer", "place": {"body": ["properties", "litres"]}})
        self.assertTrue(kind["required"])
        self.assertEqual([it["value"] for it in namespace.enums[kind["type"]["enum"]]["values"]], ["Cow", "Hen"])

    def test_marks_come_from_every_client_and_from_the_tables(self):
        namespace = build(sdk_module(code="Optional[str]", width="Optional[int]"), tables(secret='"code"'))
        self.assertTrue(inputs(namespace)["code"]["secret"] and inputs(namespace)["code"]["never_returned"])
        self.assertEqual(namespace.members["Barn"]["replace_on_change"], ["barnName", "resourceGroupName", "width"])

    def test_an_input_with_no_place_or_the_wrong_type_stays_listed(self):
        found = inputs(build(sdk_module(colour="Optional[str]", isLocked="Optional[Sequence[int]]")))
        self.assertEqual((found["colour"]["place"], found["isLocked"]["place"]), ("unmapped", "unmapped"))

    def test_a_versioned_token_needs_the_same_url(self):
        def file(*names):
            return "".join(f'__props__.__dict__["{name}"] = {name}\n' for name in names)

        files = [
            ("v20210101preview/barn.py", file("barn_name", "resource_group_name")),
            ("v20190101/barn.py", file("farm_name", "resource_group_name")),
        ]
        namespace = build(sdk_module(extra_files=files))
        versioned.cover(namespace, [namespace])
        expected = {"azure-native:farm/v20210101preview:Barn": {"api_version": "2021-01-01-preview", "shape": 3}}
        self.assertEqual(namespace.versioned["resource"], expected)


class NoGuesses(unittest.TestCase):
    def assert_fails(self, namespace, text):
        self.assertIn(text, "\n".join(namespace.problems))

    def test_a_token_without_a_line_gets_a_proposal_that_is_not_used(self):
        namespace = build(sdk_module(), tables("[routes]"))
        self.assert_fails(namespace, 'Barn = "Example.Farm/barns/{}"')
        self.assertEqual(namespace.members, {})

    def test_an_exclusion_keeps_its_reason(self):
        namespace = build(sdk_module(), tables('[routes]\n[[excluded]]\nreason = "Retired."\nnames = ["Barn"]'))
        self.assertEqual((namespace.problems, namespace.excluded), ([], {"Barn": "Retired."}))

    def test_a_route_must_exist(self):
        self.assert_fails(build(sdk_module(), tables('[routes]\nBarn = "Example.Farm/sheds/{}"')), "no client has PUT")

    def test_a_required_input_must_have_a_place(self):
        self.assert_fails(build(sdk_module(colour="str")), "required inputs ['colour']")

    def test_two_places_need_a_decision(self):
        module = sdk_module("2024-01-01", location="Optional[str]")
        self.assert_fails(build(module), "location or properties.location")
        decided = build(module, tables(places='"farm:BarnArgs.location" = "location"'))
        self.assertEqual((decided.problems, decided.members["Barn"]["default_location"]), ([], True))
        self.assert_fails(build(module, tables(places='"farm:BarnArgs.location" = "place"')), "no client has `place`")

    def test_a_resource_without_a_delete_needs_a_valid_reset(self):
        def with_reset(resets):
            return build(sdk_module(), tables(resets=resets), [older_client(PUT=[200], GET=[200])])

        self.assert_fails(with_reset(""), "it has no DELETE")
        self.assert_fails(with_reset('"farm:Barn" = { properties = { isLocked = false } }'), "no client knows")
        barn = with_reset('"farm:Barn" = { properties = { hasLock = false } }').members["Barn"]
        self.assertEqual(barn["removal"], {"reset": {"properties": {"hasLock": False}}})

    def test_an_input_cannot_be_needed_in_the_url_and_in_the_body(self):
        client = older_client()
        client.models["Barn"] += (Field("Name", "barn_name", Shape("string"), required=True),)
        self.assert_fails(build(sdk_module(), clients=[client]), "both in the URL and in the body")

    def test_a_table_entry_must_match_something(self):
        table = tables(secret='"pin"', replace='"farm:Barn" = ["height"]')
        build(sdk_module(), table)
        self.assertEqual([problem.split("`")[1] for problem in table.unused()], ["farm:Barn.height", "pin"])
