"""What a column's name says about its role."""

import re
from collections.abc import Sequence
from typing import Literal

from blockfit.errors import resolve

Roles = Literal["directed", "undirected", "from/to"] | None

_ROLES: list[tuple[str, str, Roles]] = [
    ("sender", "receiver", "directed"),
    ("actor", "recipient", "directed"),
    ("winner", "loser", "directed"),
    ("actor", "receiver", "directed"),
    ("sender", "recipient", "directed"),
    ("node1", "node2", "undirected"),
    ("id1", "id2", "undirected"),
    ("from", "to", "from/to"),
]
# These name the two ends and leave the direction open.
_ENDS = (
    "source/target source/destination src/dst src/dest origin/destination ego/alter focal/partner giver/receiver "
    "giver/recipient donor/recipient initiator/recipient initiator/receiver actor/target actor/partner "
    "groomer/groomee aggressor/victim nominator/nominee i/j u/v ida/idb nodea/nodeb var1/var2 von/nach"
)
_ROLES += [(pair.split("/")[0], pair.split("/")[1], None) for pair in _ENDS.split()]
_ROLES += [
    (sender, receiver, None)
    for sender in ("sender", "actor", "giver", "donor", "initiator", "groomer", "aggressor", "nominator")
    for receiver in ("receiver", "recipient", "target", "victim", "groomee", "nominee", "partner")
]

_TIME_WORDS = (
    "date|datetime|timestamp|time ?point|day|doy|julian|week|month|year|yr|wave|period|season|session|round|"
    "datum|uhrzeit|fecha|jahr|año|année"
)
_TIME = re.compile(
    rf"(.* )?({_TIME_WORDS})( (no|nr|number|of .*))?|date( .*|\d)|((start|end|unix|clock) )?time( (stamp|start|end))?|"
    r"time of day|t|ts|hour|start|end|onset"
)
_ID = re.compile(
    r"(.* )?(id|index|key)|(row|record|obs|observation|event|scan|trial|sample|dyad|line|replicate)"
    r"( ?(id|no|nr|num|number))?|(bout|pair|focal|visit|serial|s|sr|sl|group) (no|nr|num|number)|no|nr|"
    r"unnamed \d+|level 0|row ?names?|observer|coder|recorder|troop|group|site|village|enclosure|pen|cage|tank|"
    r"colony|classroom|school|"
)
_PROSE = re.compile(r"(.* )?(notes?|comments?|remarks?|description|names?)")
_GROUP = re.compile(r"(.* )?(group|class|classroom|grade|block|label|code|room|pen|cage|site|plot|household|tag|type)")
SIGHTINGS = {"group", "groups", "scan", "sighting", "observation", "obs", "event", "flock", "party", "survey"}
_TWIN = re.compile(r"(\w*id|ind|indiv|individual|animal|person|name|subject|student|vertex|actor|member|bird)[1a]")
_NOMINATION = re.compile(r"(friend|alter|nominee|nomination|choice|neighbou?r|recipient|receiver) ?\d+")
_AMOUNT = re.compile(r"weight|count|n|freq|frequency|trials|scans|exposure")


def words(name: object) -> str:
    """A name in lower case, with single spaces for whatever parts its words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))).casefold()


def is_time(name: str) -> bool:
    return _TIME.fullmatch(words(name)) is not None and " per " not in words(name)


def is_id(name: str) -> bool:
    # An association index is an outcome.
    return _ID.fullmatch(words(name)) is not None and not re.search(r"(?<!row) index$", words(name))


def is_prose(name: str) -> bool:
    return _PROSE.fullmatch(words(name)) is not None


def is_group(name: str) -> bool:
    return _GROUP.fullmatch(words(name)) is not None


def is_amount(name: str) -> bool:
    return _AMOUNT.fullmatch(words(name)) is not None


def is_duration(name: str) -> bool:
    return re.search(r"\b(duration|dur|dauer)\b", words(name)) is not None


def is_trait(name: str) -> bool:
    return re.search(r"\b(sex|gender|age|rank)\d?\b", words(name)) is not None


def find_twins(header: Sequence[str]) -> tuple[int, int] | None:
    """Two columns such as animal_a and animal_b, or ind1 and ind2."""
    plain = [words(name).replace(" ", "").removesuffix("id") for name in header]
    for k, name in enumerate(plain):
        if _TWIN.fullmatch(name) and (twin := name[:-1] + {"1": "2", "a": "b"}[name[-1]]) in plain:
            return k, plain.index(twin)
    return None


def find_nominations(header: Sequence[str]) -> list[str]:
    """Columns such as friend1 and friend2, which each name another receiver."""
    found = [name for name in header if _NOMINATION.fullmatch(words(name))]
    return found if len(found) > 1 else []


def find_ends(header: Sequence[str]) -> tuple[int, int, Roles] | None:
    """The columns of senders and receivers, if their names tell, and what they say about direction."""
    exact = [words(name).replace(" ", "") for name in header]
    for names in (exact, [re.sub(r"(?<=.)(node)?(id|name|node)$|^(id|name)(?=..)", "", name) for name in exact]):
        for sender, receiver, roles in _ROLES:
            # Beside node3, node1 and node2 are the labels of a matrix.
            if sender in names and receiver in names and f"{receiver[:-1]}3" not in names:
                return names.index(sender), names.index(receiver), roles
    return None


def find_name(kind: str, name: object, choices: Sequence[str]) -> str:
    """The choice that the user means by `name`, whatever its case and spacing."""
    return resolve(kind, name, choices, words)
