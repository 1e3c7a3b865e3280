"""A made-up service, written in the forms that the real packages use."""

import tempfile
from pathlib import Path

from azure_catalogue import sdk_view
from azure_catalogue.clients.parse import parse_client
from azure_catalogue.routes import Routes
from azure_catalogue.sdk.parse import parse_module
from azure_catalogue.tables import Tables

URL = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}/providers/Example.Farm/barns/{barnName}"
ROUTED = '[routes]\nBarn = "Example.Farm/barns/{}"\n'

OLDER_MODELS = """
class Barn(Model):
    _validation = {"name": {"readonly": True}, "location": {"required": True}}
    _attribute_map = {
        "name": {"key": "name", "type": "str"},
        "location": {"key": "location", "type": "str"},
        "is_locked": {"key": "properties.hasLock", "type": "bool"},
        "code": {"key": "properties.code", "type": "str"},
        "owners": {"key": "properties.owners", "type": "{object}"},
        "animals": {"key": "properties.animals", "type": "[Animal]"},
    }

class Animal(Model):
    _attribute_map = {"kind": {"key": "kind", "type": "str"}}
    _subtype_map = {"kind": {"Cow": "Cow", "Hen": "Hen"}}

class Cow(Animal):
    _validation = {"litres": {"required": True}}
    _attribute_map = {"kind": {"key": "kind", "type": "str"}, "litres": {"key": "properties.litres", "type": "int"}}

class Hen(Animal):
    _attribute_map = {"kind": {"key": "kind", "type": "str"}, "eggs": {"key": "odata\\\\.eggs", "type": "int"}}
"""

NEWER_MODELS = """
class Resource(_Model):
    name: Optional[str] = rest_field(visibility=["read"])
    location: str = rest_field(visibility=["read", "create"])

class Barn(Resource):
    properties: Optional["_models.BarnProperties"] = rest_field()
    __flattened_items = ["is_locked"]

class BarnProperties(_Model):
    is_locked: Optional[bool] = rest_field(name="hasLock")
    code: Optional[str] = rest_field(visibility=["create", "update"])
    width: Optional[int] = rest_field(visibility=["read", "create"])
    location: Optional[str] = rest_field()
"""


def operations(api_version, methods):
    text = ""
    for method in methods:
        text += f"""
def build_{method}_request(resource_group_name: str, barn_name: str, subscription_id: str, **kwargs):
    api_version: str = kwargs.pop("api_version", _params.pop("api-version", "{api_version}"))
    _url = kwargs.pop("template_url", "{URL}")
    path_format_arguments = {{
        "subscriptionId": _SERIALIZER.url("subscription_id", subscription_id, "str"),
        "resourceGroupName": _SERIALIZER.url("resource_group_name", resource_group_name, "str"),
        "barnName": _SERIALIZER.url("barn_name", barn_name, "str", max_length=24, pattern=r"^[a-z]+$"),
    }}
    return HttpRequest(method="{method}", url=_url)
"""
    text += "class BarnsOperations:"
    for method, statuses in methods.items():
        body = '_json = self._serialize.body(parameters, "Barn")' if method == "PUT" else ""
        text += f"""
    def _{method}_initial(self, parameters):
        {body}
        _request = build_{method}_request()
        if response.status_code not in {statuses}:
            pass
    def begin_{method}(self) -> LROPoller[_models.Barn]:
        pass
"""
    return text


def older_client(**methods):
    text = operations("2020-01-01", methods or {"PUT": [200, 201], "GET": [200], "DELETE": [202]})
    return parse_client("older", [("models/_models_py3.py", OLDER_MODELS), ("operations/_barns.py", text)])


def newer_client():
    text = operations("2024-01-01", {"PUT": [200, 202], "GET": [200], "DELETE": [202]})
    return parse_client("newer", [("models/_models.py", NEWER_MODELS), ("operations/_operations.py", text)])


def getters(**properties):
    return "".join(
        f'    @pulumi.getter(name="{name}")\n    def {name}(self) -> {annotation}: ...\n'
        for name, annotation in properties.items()
    )


def variant(name, **properties):
    constructor = f"    def __init__(__self__):\n        pulumi.set(__self__, 'kind', '{name}')\n"
    return f"@pulumi.input_type\nclass {name}Args:\n{constructor}{getters(kind='str', **properties)}"


def sdk_module(api_version="2020-01-01", extra_files=(), **inputs):
    barn = f'''
@pulumi.input_type
class BarnArgs:
{getters(resourceGroupName="pulumi.Input[str]", barnName="Optional[pulumi.Input[str]]", **inputs)}
class Barn(pulumi.CustomResource):
    def __init__(__self__):
        """
        A barn. It was new in API version 1999-01-01.

        Uses Azure REST API version {api_version}.
        """
        super().__init__('azure-native:farm:Barn')
{getters(name="pulumi.Output[str]")}
'''
    classes = variant("Cow", litres="int") + variant("Hen", eggs="Optional[int]")
    return parse_module([("barn.py", barn), ("_inputs.py", classes), *extra_files])


def tables(operations=ROUTED, secret="", places="", replace="", resets=""):
    files = {
        "sources.toml": '[[sdks]]\nversion = "3.0.0"\n[namespaces]\nfarm = []\n',
        "operations/farm.toml": operations,
        "names.toml": "",
        "fields.toml": f"secret = [{secret}]\nnever_returned = []\nread_elsewhere = []\n[places]\n{places}",
        "lifecycle.toml": "no_default_location = []\nalways_exists = []\n[changes_in_place]\n"
        f"[replace_on_change]\n{replace}\n[resets]\n{resets}",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "operations").mkdir()
        for name, text in files.items():
            Path(folder, name).write_text(text)
        return Tables(Path(folder))


def build(module, table=None, clients=None):
    table = table or tables()
    return sdk_view.build("farm", table.sdks[0], module, Routes(clients or [older_client(), newer_client()]), table)
