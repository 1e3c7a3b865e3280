"""Corrects moto's models where the Terraform provider would fail, or see a change that nobody made."""

# mypy: disable-error-code="import-not-found"

import re
import time
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

from moto.core.responses import ActionResult
from moto.core.utils import camelcase_to_underscores
from moto.ec2 import ec2_backends
from moto.ec2.models.launch_templates import LaunchTemplateBackend
from moto.ec2.responses import EC2Response
from moto.ec2.utils import generic_filter
from moto.ecs import models as ecs
from moto.ecs.responses import EC2ContainerServiceResponse
from moto.eks import models as eks
from moto.eks.responses import EKSResponse
from moto.s3.responses import S3Response
from moto.sqs.models import Queue
from moto.ssm import models as ssm

NODE_IMAGE_PARAMETER = re.compile(r"/aws/service/(eks/optimized-ami|bottlerocket)/.+/image_id")
UNFILTERED_BY_TAG = (
    "customer_gateways",
    "nat_gateways",
    "transit_gateway_route_tables",
    "transit_gateway_vpc_attachments",
    "vpc_peering_connections",
)
CLUSTER_SETTINGS = ("accessConfig", "computeConfig", "storageConfig", "upgradePolicy", "deletionProtection")


def after(owner: type, method: str, then: Callable[..., None]) -> None:
    """Has a method call `then`, with its own arguments, each time that it has succeeded."""
    original = getattr(owner, method)

    def followed(*arguments: Any, **named: Any) -> Any:
        result = original(*arguments, **named)
        then(*arguments, **named)
        return result

    setattr(owner, method, followed)


def finish_rollout(service: Any, *_: Any, **__: Any) -> None:
    """No container runs, so a service is steady at once."""
    service.running_count, service.pending_count = service.desired_count, 0
    for deployment in service.deployments:
        counts = {"desiredCount": service.desired_count, "runningCount": service.desired_count, "pendingCount": 0}
        deployment.update(counts, rolloutState="COMPLETED", taskDefinition=service.task_definition)
        deployment.pop("rolloutStateReason", None)


def finish_rollouts(backend: Any, *_: Any, **__: Any) -> None:
    for service in backend.services.values():
        if service.status == "ACTIVE":
            finish_rollout(service)


def list_service_deployments(response: Any) -> Any:
    service = response.ecs_backend._get_service(
        response._get_param("cluster", "default"), response._get_param("service")
    )

    def brief(deployment: dict[str, Any]) -> dict[str, str]:
        arn = service.arn + deployment["id"].removeprefix("ecs-svc")
        return {
            "serviceArn": service.arn,
            "serviceDeploymentArn": arn.replace(":service/", ":service-deployment/"),
            "targetServiceRevisionArn": arn.replace(":service/", ":service-revision/"),
            "status": "SUCCESSFUL",
        }

    return ActionResult({"serviceDeployments": [brief(deployment) for deployment in service.deployments]})


def describe_service_deployments(response: Any) -> Any:
    arns = response._get_param("serviceDeploymentArns", [])
    return ActionResult({"serviceDeployments": [{"serviceDeploymentArn": arn, "status": "SUCCESSFUL"} for arn in arns]})


def keep_tags_of_new_bucket(response: Any, _request: Any, bucket: str, query: dict[str, Any]) -> None:
    if not query and response.body:
        tags = ElementTree.fromstring(response.body).findall("{*}Tags/{*}Tag")
        response.backend.put_bucket_tagging(bucket, {tag.findtext("{*}Key"): tag.findtext("{*}Value") for tag in tags})


def filter_by_tag(action: str) -> None:
    """moto ignores the filter here, and so would offer another object to a search for an interrupted create."""
    unfiltered = getattr(EC2Response, action)

    def describe(response: Any) -> Any:
        filters = response._filters_from_querystring()
        by_tag = {name: values for name, values in filters.items() if name.startswith("tag")}
        return ActionResult({key: generic_filter(by_tag, found) for key, found in unfiltered(response).result.items()})

    setattr(EC2Response, action, describe)


def keep_tags_of_new_attachment(response: Any) -> None:
    newest = next(reversed(response.ec2_backend.transit_gateway_attachments.values()))
    newest.add_tags(response._parse_tag_specification().get("transit-gateway-attachment", {}))


def keep_own_tags_out_of_template(_backend: Any, _name: str, _note: str, data: dict[str, Any], *_: Any) -> None:
    given = data.get("TagSpecifications", [])
    given[:] = [each for each in given if each.get("ResourceType") != "launch-template"]


def queue_url(queue: Any, _request_url: Any) -> str:
    """The provider imports a queue only by a URL of AWS's form. Clients with an endpoint send nothing to it."""
    return f"https://sqs.{queue.region}.amazonaws.com/{queue.account_id}/{queue.name}"


def invent_no_remote_access(group: Any, *_: Any, remote_access: Any = None, **__: Any) -> None:
    group.remote_access = remote_access


def give_service_range(cluster: Any, *_: Any, **__: Any) -> None:
    given = cluster.kubernetes_network_config
    is_ipv6 = given.get("ipFamily") == "ipv6"
    chosen = {"serviceIpv6Cidr": "fd5a:4db0:c5::/108"} if is_ipv6 else {"serviceIpv4Cidr": "172.20.0.0/16"}
    cluster.kubernetes_network_config = {"ipFamily": "ipv4"} | chosen | given


def keep_cluster_settings(response: Any) -> None:
    cluster = response.eks_backend.clusters[response._get_param("name")]
    for name in CLUSTER_SETTINGS:
        setattr(cluster, camelcase_to_underscores(name), response._get_param(name))


def publish_node_image(parameters: Any, name: str | None) -> None:
    """Answers any look-up of a node image with one of moto's own images."""
    if name and NODE_IMAGE_PARAMETER.fullmatch(name) and not dict.get(parameters, name):
        image = min(ec2_backends[parameters.account_id][parameters.region_name].amis)
        parameter = ssm.Parameter(
            parameters.account_id, name, image, "String", None, None, None, time.time(), 1, "text"
        )
        dict.__setitem__(parameters, name, [parameter])


def fill() -> None:
    """Applies every correction."""
    after(ecs.Service, "__init__", finish_rollout)
    after(ecs.EC2ContainerServiceBackend, "update_service", finish_rollouts)
    EC2ContainerServiceResponse.list_service_deployments = list_service_deployments
    EC2ContainerServiceResponse.describe_service_deployments = describe_service_deployments
    after(S3Response, "_bucket_response_put", keep_tags_of_new_bucket)
    Queue.url = queue_url
    for kind in UNFILTERED_BY_TAG:
        filter_by_tag(f"describe_{kind}")
    after(EC2Response, "create_transit_gateway_vpc_attachment", keep_tags_of_new_attachment)
    after(LaunchTemplateBackend, "create_launch_template", keep_own_tags_out_of_template)
    after(eks.Nodegroup, "__init__", invent_no_remote_access)
    after(eks.Cluster, "__init__", give_service_range)
    after(EKSResponse, "create_cluster", keep_cluster_settings)
    after(ssm.ParameterDict, "_check_loading_status", publish_node_image)
