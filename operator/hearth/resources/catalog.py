"""The resource types, by name."""

from collections.abc import Mapping

from hearth.api.orders import NESTED_TYPE
from hearth.kube.errors import PassingFault
from hearth.resources import configs
from hearth.resources.delay import Delay
from hearth.resources.nested import NestedStack
from hearth.resources.objects.type import KubernetesObject
from hearth.resources.protocol import ResourceType
from hearth.resources.random_string import RandomString
from hearth.resources.rehearsal import TestResource
from hearth.resources.scaling import ScalingPolicy
from hearth.resources.values import Nothing, Value
from hearth.resources.wait_conditions import WaitCondition, WaitConditionHandle
from hearth.template import TypeSchema


class Catalog:
    def __init__(self) -> None:
        self.types: dict[str, ResourceType] = {
            NESTED_TYPE: NestedStack(),
            "Kubernetes::Object": KubernetesObject(),
            "OS::Heat::None": Nothing(),
            "OS::Heat::TestResource": TestResource(),
            "OS::Heat::Value": Value(),
            "OS::Heat::RandomString": RandomString(),
            "OS::Heat::Delay": Delay(),
            "OS::Heat::WaitCondition": WaitCondition(),
            "OS::Heat::WaitConditionHandle": WaitConditionHandle(),
            "OS::Heat::ScalingPolicy": ScalingPolicy(),
            configs.SOFTWARE_CONFIG: configs.Config(),
            configs.STRUCTURED_CONFIG: configs.Config(),
            configs.CLOUD_CONFIG: configs.Config(),
            configs.MULTIPART_MIME: configs.MultipartMime(),
        }
        self.schemas: Mapping[str, TypeSchema] = {}
        """Those of the types that are not built in."""

    def __getitem__(self, name: str) -> ResourceType:
        if name not in self.types:
            raise PassingFault(f"the type {name} is not registered")
        return self.types[name]
