"""A seller's policy for the bundled order. It books a courier, but not for desks.

    handsel run order --policy 'seller=program:python3 examples/seller.py'

Handsel writes one JSON request to a line, and reads one reply to a line.
"""

import json
import sys
from typing import Any, TypedDict


class Candidate(TypedDict):
    index: int
    name: str
    question: str | None
    arguments: list[Any]


class Request(TypedDict):
    id: int
    enactment: str
    candidates: list[Candidate]


def decide(request: Request) -> dict[str, Any]:
    admitted: list[dict[str, Any]] = []
    for candidate in request["candidates"]:
        if candidate["question"] != "book_courier":
            admitted.append({"candidate": candidate["index"]})
        elif candidate["arguments"] == ["desk"]:
            return {"id": request["id"], "reason": "no courier takes a desk"}
        else:
            tracking = "PY-" + request["enactment"][:8]
            admitted.append({"candidate": candidate["index"], "values": {"tracking": tracking}})
    return {"id": request["id"], "admit": admitted}


def main() -> None:
    for line in sys.stdin:
        print(json.dumps(decide(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
