"""A stack that passes between Pulumi and purlin. Its resources are those of the `files` test plugin."""

import pulumi

config = pulumi.Config()


def file(name: str, text: pulumi.Input[str], options: pulumi.ResourceOptions | None = None) -> pulumi.CustomResource:
    options = pulumi.ResourceOptions.merge(options, pulumi.ResourceOptions(version="1.2.3"))
    return pulumi.CustomResource("files:index:File", name, {"text": text, "path": None}, options)


site = pulumi.ComponentResource("takeover:index:Site", "site")
page = file("page", config.require("greeting"), pulumi.ResourceOptions(parent=site))
site.register_outputs({"page": page.id})

vault = pulumi.ProviderResource("files", "vault", {"prefix": "vault-"}, pulumi.ResourceOptions(version="1.2.3"))
password = config.require_secret_object("database")["password"]
login = pulumi.Output.concat(page.id, ":", password)
file("login", login, pulumi.ResourceOptions(provider=vault, retain_on_delete=True))
file("token", config.require_secret("token"), pulumi.ResourceOptions(protect=True))

pulumi.export("page", page.id)
pulumi.export("login", login)
