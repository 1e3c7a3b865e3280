"""Works a blob service with Microsoft's client, and prints what it saw. It leaves blobs in each state of lease."""

import json
import sys

from azure.core import MatchConditions
from azure.core.exceptions import HttpResponseError
from azure.storage.blob import BlobServiceClient, ContainerClient, ContentSettings, generate_container_sas

endpoint, key = sys.argv[1:]
service = BlobServiceClient(
    endpoint, {"account_name": "disks", "account_key": key}, max_single_put_size=1024, max_block_size=1024
)
container = service.create_container("vhds")
seen = {}


def refusal(name, call):
    try:
        call()
    except HttpResponseError as error:
        seen[name] = [error.status_code, error.error_code]


def page_blob(name):
    blob = container.get_blob_client(name)
    blob.create_page_blob(1024)
    return blob


free = page_blob("free.vhd")
free.upload_page(b"p" * 512, 512, 512)
leased = page_blob("leased.vhd")
leased.acquire_lease()
page_blob("broken.vhd").acquire_lease().break_lease(0)
page_blob("released.vhd").acquire_lease().release()
container.upload_blob("a/é & b.txt", b"small", metadata={"team": "web"}, content_settings=ContentSettings("text/plain"))
container.upload_blob("a/blocks", b"0123456789" * 300)
container.upload_blob("log", b"appended", blob_type="AppendBlob")

refusal("delete leased", leased.delete_blob)
refusal("lease twice", leased.acquire_lease)
refusal("stale tag", lambda: free.delete_blob(etag='"0x1"', match_condition=MatchConditions.IfNotModified))
refusal("overwrite", lambda: container.upload_blob("a/blocks", b"other"))
refusal("missing", lambda: container.download_blob("missing"))
refusal("append elsewhere", lambda: container.get_blob_client("log").append_block(b"x", appendpos_condition=3))
refusal("container twice", lambda: service.create_container("vhds"))

seen["list"] = [
    [blob.name, blob.blob_type, blob.size, blob.lease.state, blob.lease.status, blob.metadata or {}]
    for blob in container.list_blobs(include="metadata", results_per_page=2)
]
seen["folders"] = sorted(entry.name for entry in container.walk_blobs())
seen["containers"] = [entry.name for entry in service.list_containers()]
seen["type"] = container.get_blob_client("a/é & b.txt").get_blob_properties().content_settings.content_type
seen["range"] = container.download_blob("a/blocks", 1020, 8).readall().decode()
seen["appended"] = container.download_blob("log").readall().decode()
seen["pages"] = free.download_blob(510, 4).readall().hex()

sas = generate_container_sas("disks", "vhds", key, permission="r", expiry="2100-01-01T00:00:00Z")
reader = ContainerClient(endpoint, "vhds", sas)
seen["signed"] = reader.download_blob("log").readall().decode()
refusal("beyond the signature", lambda: reader.delete_blob("log"))
print(json.dumps(seen))
