"""The custom constraints that can be checked without an OpenStack service."""

import datetime
import ipaddress
import json
import re
import zoneinfo
from collections.abc import Callable

OPENSTACK_SERVICES = (
    *("barbican", "blazar", "cinder", "designate", "glance", "ironic", "keystone", "magnum"),
    *("manila", "mistral", "monasca", "neutron", "nova", "octavia", "sahara", "senlin", "trove"),
    "zaqar",
)

_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", re.IGNORECASE)
_CRON_ITEM = re.compile(r"(\*|\w+)(?:-(\w+))?(?:/([1-9]\d?))?(?:#[1-5])?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_CRON_FIELDS: tuple[tuple[int, int, tuple[str, ...]], ...] = (
    (0, 59, ()),
    (0, 23, ()),
    (1, 31, ("l",)),
    (1, 12, _MONTHS),
    (0, 7, _DAYS),
    (0, 59, ()),
)
_CRON_NAMES = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")


def _parses(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        try:
            parse(text)
        except (ValueError, LookupError, OSError, RecursionError):
            return False
        return True

    return check


_is_address = _parses(ipaddress.ip_address)
_is_time = _parses(datetime.datetime.fromisoformat)


def _is_network(text: str) -> bool:
    return "/" in text and _parses(ipaddress.ip_interface)(text)


def _is_mac_address(text: str) -> bool:
    forms = r"\w\w?([:-])(\w\w?\1){4}\w\w?|\w{1,4}([:.-])\w{1,4}\3\w{1,4}|\w{12}"
    return bool(re.fullmatch(forms.replace(r"\w", "[0-9a-fA-F]"), text))


def _is_dns_name(text: str) -> bool:
    labels = text.removesuffix(".").split(".")
    numeric_end = len(labels) > 1 and labels[-1].isdigit()
    return not text or (len(text) <= 255 and all(map(_LABEL.fullmatch, labels)) and not numeric_end)


def _is_cron(text: str) -> bool:
    fields = text.lower().split()
    if not text or text in _CRON_NAMES:
        return True
    if len(fields) not in (5, 6) or len(text) > 1000:
        return False
    for field, (low, high, names) in zip(fields, _CRON_FIELDS, strict=False):
        for item in field.split(","):
            if not (match := _CRON_ITEM.fullmatch(item)):
                return False
            for bound in (match[1], match[2]):
                in_range = bound and bound.isdecimal() and low <= int(bound) <= high
                if not in_range and bound not in (None, "*", *names):
                    return False
    return True


FORMATS: dict[str, Callable[[str], bool]] = {
    "cron_expression": _is_cron,
    "dns_domain": lambda text: not text or (text.endswith(".") and _is_dns_name(text)),
    "dns_name": _is_dns_name,
    # Not compared with the clock: a stack that was valid must stay valid.
    "expiration": lambda text: not text or _is_time(text),
    "ip_addr": _is_address,
    "ip_or_cidr": lambda text: _is_address(text) or _is_network(text),
    "iso_8601": _is_time,
    "json_string": _parses(json.loads),
    "mac_addr": _is_mac_address,
    "net_cidr": _is_network,
    "rel_dns_name": lambda text: not text.endswith(".") and _is_dns_name(text),
    "timezone": lambda text: not text or _parses(zoneinfo.ZoneInfo)(text),
}
