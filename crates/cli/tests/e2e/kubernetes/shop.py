"""A small application, in the ways that programs use the Kubernetes SDK."""

import pulumi
import pulumi_kubernetes as k8s

namespace = k8s.core.v1.Namespace("shop").metadata.name
labels = {"app": "web"}

settings = k8s.core.v1.ConfigMap("settings", metadata={"namespace": namespace}, data={"greeting": "hello"})
login = k8s.core.v1.Secret(
    "login", metadata={"namespace": namespace, "name": "login"}, string_data={"password": "first-hunter2"}
)
web = k8s.apps.v1.Deployment(
    "web",
    metadata={"namespace": namespace, "name": "web"},
    spec={
        "replicas": 2,
        "selector": {"match_labels": labels},
        "template": {
            "metadata": {"labels": labels},
            "spec": {
                "containers": [
                    {
                        "name": "web",
                        "image": "example.invalid/web:1",
                        "env_from": [{"config_map_ref": {"name": settings.metadata.name}}],
                        "env": [{"name": "TOKEN", "value": pulumi.Output.secret("inline-hunter2")}],
                        "ports": [{"container_port": 80}],
                        "resources": {"requests": {"cpu": "0.5", "memory": "1024Mi"}},
                    }
                ]
            },
        },
    },
)
service = k8s.core.v1.Service(
    "web",
    metadata={"namespace": namespace, "name": "web"},
    spec={"type": "LoadBalancer", "selector": labels, "ports": [{"port": 80}]},
)

definition = k8s.apiextensions.v1.CustomResourceDefinition(
    "carts",
    metadata={"name": "carts.shop.example.invalid"},
    spec={
        "group": "shop.example.invalid",
        "names": {"kind": "Cart", "plural": "carts"},
        "scope": "Namespaced",
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"open_apiv3_schema": {"type": "object", "x_kubernetes_preserve_unknown_fields": True}},
            }
        ],
    },
)
k8s.apiextensions.CustomResource(
    "cart",
    api_version="shop.example.invalid/v1",
    kind="Cart",
    metadata={
        "namespace": namespace,
        "name": "cart",
        "annotations": {"pulumi.com/deletionPropagationPolicy": "background"},
    },
    spec={"items": 3},
    opts=pulumi.ResourceOptions(depends_on=[definition]),
)
k8s.core.v1.ServiceAccountPatch(
    "default", metadata={"namespace": namespace, "name": "default", "labels": {"patched": "yes"}}
)

pulumi.export("namespace", namespace)
pulumi.export("settings", settings.metadata.name)
pulumi.export("address", service.status.load_balancer.ingress[0].ip)
pulumi.export("password", k8s.core.v1.Secret.get("read", login.id).data["password"])
pulumi.export("api", k8s.core.v1.Service.get("api", "kubernetes").spec.ports[0].port)
