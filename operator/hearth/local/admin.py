"""A small blocking client, with the administrator's token, for setting a control plane up."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3

from hearth.local.errors import LocalError

APPLY = "application/apply-patch+yaml"


class Unreachable(LocalError):
    """The API server gave no answer."""


class Refused(LocalError):
    """The API server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class AdminClient:
    def __init__(self, server: str, authority: Path, token: str) -> None:
        self.server = server
        self._token = token
        self._pool = urllib3.PoolManager(ca_certs=str(authority), retries=False, maxsize=16)

    def open(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60,
    ) -> urllib3.BaseHTTPResponse:
        """Send a request and return the successful response, unread."""
        try:
            response = self._pool.request(
                method,
                f"{self.server}{path}?{urlencode(query or {})}",
                body=None if body is None else orjson.dumps(body),
                headers={
                    "Authorization": f"Bearer {self._token}",
                    "Content-Type": "application/json",
                    **(headers or {}),
                },
                timeout=timeout,
                preload_content=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"{method} {path}: {error}") from error
        if response.status >= 400:
            try:
                message = response.json()["message"]
            except (ValueError, KeyError):
                message = response.data.decode(errors="replace")
            raise Refused(response.status, f"{method} {path}: {response.status}: {message}")
        return response

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        response = self.open(method, path, body, query=query, headers=headers)
        answer: dict[str, Any] = orjson.loads(response.data)
        return answer

    def apply(self, collection: str, manifest: Mapping[str, Any]) -> dict[str, Any]:
        return self.request(
            "PATCH",
            f"{collection}/{manifest['metadata']['name']}",
            manifest,
            query={"fieldManager": "hearth-local", "force": "true"},
            headers={"Content-Type": APPLY},
        )

    def answers(self, path: str, **query: str) -> bool:
        try:
            self.open("GET", path, query=query, timeout=5).drain_conn()
        except (Refused, Unreachable):
            return False
        return True
