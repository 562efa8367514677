"""GPUs that a device plugin offers as a node's resources: NVIDIA's, AMD's and KubeVirt's."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain

from inventory.clusters.kubernetes.objects import Node, thousandths
from inventory.clusters.kubernetes.policy import Policy
from inventory.clusters.machines import ClusterMachine, not_whole, part_of_a_gpu, subtract

# These resources name no model. A label does.
GENERIC = re.compile(r"nvidia\.com/(p?gpu(\.shared)?|mig-.+)|amd\.com/(gpu|[scdqt]px_nps\d)")
# KubeVirt's are named after the PCI device or the vGPU profile: GH100_H100_SXM5_80GB, NVIDIA_A10-12Q.
NAMES_A_MODEL = re.compile(
    r"(nvidia|amd)\.com/(?!.*(switch|audio|bridge|connectx))(.*[_-])?"
    r"((g[abhpv]|ad|tu|mi|[abhlptv])\d{1,3}(gl|xm|[a-z])?|rtx|tesla|grid)([_.-].*)?",
    re.IGNORECASE,
)
CLOUD_LABELS = (
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "k8s.amazonaws.com/accelerator",
)
PRODUCT_LABELS = {
    "nvidia.com": ("nvidia.com/gpu.product", "gpu.nvidia.com/model", "gpu.nvidia.com/class", *CLOUD_LABELS),
    "amd.com": ("amd.com/gpu.product-name", "beta.amd.com/gpu.product-name", *CLOUD_LABELS),
}
# Each label, with the values by which it says that the generic resource is less than a GPU.
SHARING_LABELS = {
    "nvidia.com/gpu.sharing-strategy": (r"(?!none$).+", "shared GPUs"),
    "nvidia.com/gpu.replicas": (r"(?![01]$)\d+", "shared GPUs"),
    "nvidia.com/vgpu.present": ("true", "vGPU slices"),
    "cloud.google.com/gke-gpu-sharing-strategy": (".+", "shared GPUs"),
    "cloud.google.com/gke-gpu-partition-size": (".+", "MIG slices"),
    "amd.com/gpu.compute-memory-partition": ("[cdqt]px.*", "GPU partitions"),
    "amd.com/compute-memory-partition": ("[cdqt]px.*", "GPU partitions"),
}
COUNT_LABEL = "nvidia.com/gpu.count"
LABELS_READ = {COUNT_LABEL, *SHARING_LABELS, *chain(*PRODUCT_LABELS.values())}
# More than this on one machine is taken for time-slicing, unless a label confirms the count.
USUAL_MOST = 8


def gpu_resources(node: Node, policy: Policy) -> dict[str, int]:
    """How many of each GPU resource the node can allocate. Broken GPUs stay in `capacity` alone."""
    status = node.status
    found = {
        name: thousandths(status.allocatable.get(name, 0)) // 1000
        for name in status.capacity | status.allocatable
        if _is_gpu(name) or name in policy.named_resources
    }
    # A plugin that has been removed or set up anew leaves its old resources behind, at 0.
    return {name: count for name, count in found.items() if count} or found


def count_resources(
    node: Node, resources: Mapping[str, int], used: Mapping[str, int], policy: Policy
) -> Iterator[ClusterMachine]:
    name, labels = node.metadata.name, node.metadata.labels
    for resource, total in resources.items():
        vendor, _, model = resource.partition("/")
        generic = bool(GENERIC.fullmatch(resource))
        gpu = resource if resource in policy.named_resources else model
        if generic:
            product = next(filter(None, map(labels.get, PRODUCT_LABELS[vendor])), None)
            gpu = product or (gpu if resource in policy.named_resources else "")
        if (
            kind := part_of_a_gpu(model)
            or part_of_a_gpu(gpu)
            or (_sharing(node, resource) if generic else "")
        ):
            yield not_whole(name, gpu or None, kind)
        elif generic and total > USUAL_MOST and COUNT_LABEL not in labels:
            reason = f"{total} on one machine may be slices, and no {COUNT_LABEL} label says otherwise"
            yield ClusterMachine(name, gpu or None, 0, reason, counted=False)
        elif total:
            yield subtract(name, gpu or None, total=total, used=-(-used.get(resource, 0) // 1000))
        else:
            yield ClusterMachine(name, gpu or None, 0, "no GPU is allocatable")


@lru_cache(maxsize=1024)
def _is_gpu(resource: str) -> bool:
    return bool(GENERIC.fullmatch(resource) or NAMES_A_MODEL.fullmatch(resource))


def _sharing(node: Node, resource: str) -> str:
    labels = node.metadata.labels
    for label, (values, kind) in SHARING_LABELS.items():
        if label in labels and re.fullmatch(values, labels[label]):
            return kind
    fitted = labels.get(COUNT_LABEL, "")
    offered = max(
        thousandths(each.get(resource, 0)) for each in (node.status.capacity, node.status.allocatable)
    )
    return "shared GPUs" if re.fullmatch("[0-9]{1,4}", fitted) and offered > thousandths(fitted) else ""
