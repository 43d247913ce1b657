import json
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any

from lastreader._options import Options, log, text

TIMEOUT = 2
_WARNING_INTERVAL = 600


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


class Client:
    """Posts reports, from one thread."""

    def __init__(self, options: Options) -> None:
        self._url = (text(options, "server") or "http://127.0.0.1:8780").rstrip("/") + "/api/v1/usage"
        self._token = text(options, "token")
        self._opener: urllib.request.OpenerDirector | None = None
        self._quiet_until = 0.0

    def send(self, report: dict[str, Any]) -> bool:
        """Returns whether the service took the report."""
        try:
            problem = self._post(report)
        except (OSError, HTTPException, ValueError) as error:
            problem = str(error)
        if problem is not None and time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _WARNING_INTERVAL
            problem = problem.replace(self._token, "[token]") if self._token else problem
            log.warning("could not report usage, and will keep trying: %s", problem)
        return problem is None

    def _post(self, report: dict[str, Any]) -> str | None:
        # The HTTP library's own complaint would quote the token.
        if not (self._token.isascii() and self._token.isprintable()):
            return "the token holds a character that a header cannot"
        request = urllib.request.Request(self._url, json.dumps(report, ensure_ascii=False).encode())
        request.add_header("Content-Type", "application/json")
        if self._token:
            request.add_header("Authorization", f"Bearer {self._token}")
        # Built on this thread, as it may load the system's certificates.
        self._opener = self._opener or urllib.request.build_opener(_NoRedirects)
        try:
            self._opener.open(request, timeout=TIMEOUT).close()
        except urllib.error.HTTPError as refusal:
            with refusal:
                return f"HTTP {refusal.code} {refusal.read(1024).decode(errors='replace')}"
        return None
