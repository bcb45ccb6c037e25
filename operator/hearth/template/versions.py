"""The versions of HOT, and which functions each has."""

import enum
import functools


class Version(enum.StrEnum):
    """Dates in this form compare in order."""

    ICEHOUSE = "2013-05-23"
    JUNO = "2014-10-16"
    KILO = "2015-04-30"
    LIBERTY = "2015-10-15"
    MITAKA = "2016-04-08"
    NEWTON = "2016-10-14"
    OCATA = "2017-02-24"
    PIKE = "2017-09-01"
    QUEENS = "2018-03-02"
    ROCKY = "2018-08-31"
    WALLABY = "2021-04-16"


VERSIONS = {version.value: version for version in Version} | {
    version.name.lower(): version for version in Version if version >= Version.NEWTON
}

_ADDED = {
    Version.ICEHOUSE: "get_attr get_file get_param get_resource list_join literal resource_facade"
    " str_replace Fn::Base64 Fn::GetAZs Fn::Join Fn::MemberListToMap Fn::Replace"
    " Fn::ResourceFacade Fn::Select Fn::Split Ref",
    Version.KILO: "digest repeat",
    Version.LIBERTY: "str_split",
    Version.MITAKA: "map_merge",
    Version.NEWTON: "if map_replace yaql",
    Version.OCATA: "filter str_replace_strict",
    Version.PIKE: "contains list_concat list_concat_unique make_url str_replace_vstrict",
}
INTRODUCED = {name: version for version, names in _ADDED.items() for name in names.split()}

# The version that dropped each function, and what to write in its place.
REMOVED = {
    "Fn::Base64": (Version.JUNO, "the text itself"),
    "Fn::GetAZs": (Version.JUNO, "a parameter"),
    "Fn::Join": (Version.JUNO, "list_join"),
    "Fn::MemberListToMap": (Version.JUNO, "a mapping"),
    "Fn::Replace": (Version.JUNO, "str_replace"),
    "Fn::ResourceFacade": (Version.JUNO, "resource_facade"),
    "Fn::Select": (Version.LIBERTY, "a path in get_param or get_attr"),
    "Fn::Split": (Version.JUNO, "str_split"),
    "Ref": (Version.JUNO, "get_param or get_resource"),
}


@functools.cache
def function_names(version: Version) -> frozenset[str]:
    """The keys that count as a call, including those that are refused as removed."""
    return frozenset(name for name, since in INTRODUCED.items() if since <= version)


@functools.cache
def condition_function_names(version: Version) -> frozenset[str]:
    later = ("contains", "yaql") if version >= Version.PIKE else ()
    return frozenset(("and", "equals", "get_param", "literal", "not", "or", *later))
