"""The stand-in for a scheduler, a kubelet, a volume provisioner and a load balancer.

It runs no container: it only writes what those would write, so the real controllers go on.
It is a process of its own and shares no code with the operator, which it is there to test.
"""

from typing import Any

Object = dict[str, Any]

NODE_NAME = "stand-in"
READY_LINE = "The stand-in is ready"
