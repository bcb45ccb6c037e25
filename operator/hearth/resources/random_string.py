"""`OS::Heat::RandomString`."""

import secrets
import string

from hearth.api.base import Json
from hearth.api.resource import Traits
from hearth.resources.builtin import Generated, generated
from hearth.resources.protocol import Call
from hearth.template import Attributes

_CLASSES = {
    "lettersdigits": string.ascii_letters + string.digits,
    "letters": string.ascii_letters,
    "lowercase": string.ascii_lowercase,
    "uppercase": string.ascii_uppercase,
    "digits": string.digits,
    "hexdigits": string.digits + "ABCDEF",
    "octdigits": string.octdigits,
}


def random_text(properties: Json) -> str:
    demands = [
        *(
            (_CLASSES[each["class"]], each["min"])
            for each in properties.get("character_classes", ())
        ),
        *((each["sequence"], each["min"]) for each in properties.get("character_sequences", ())),
    ]
    chance, alphabet = secrets.SystemRandom(), set[str]()
    characters: list[str] = []
    for allowed, least in demands:
        alphabet.update(allowed)
        characters += chance.choices(list(set(allowed)), k=least)
    characters += chance.choices(list(alphabet), k=properties["length"] - len(characters))
    chance.shuffle(characters)
    return "".join(characters)


class RandomString(Generated):
    traits = Traits(lasting=True)

    async def generate(self, call: Call) -> Json:
        return {"value": random_text(call.properties)}

    async def attributes(self, call: Call) -> Attributes:
        document = await generated(call, call.resource, call.instance)
        return Attributes(document, frozenset(document))
