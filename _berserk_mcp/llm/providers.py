"""Each provider's wire format. No sampling field is sent: newer models refuse them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..core.context import Context
from ..core.errors import shown
from ..core.results import Json
from ..web import Endpoint, StatusError, WebError, call
from .replies import Reply, without_thinking

_ANTHROPIC_VERSION = "2026-10-21"
_HOSTED_TOKENS = 8192  # thinking counts towards it
_LOCAL_TOKENS = 4096
_UNFINISHED = ("length", "content_filter", "max_tokens", "model_context_window_exceeded", "refusal")
_MAY_BE_THE_MODEL = (400, 403, 404, 410, 422)  # what servers answer to one that is unknown, retired or barred
_NOT_FOR_CHAT = "(?i)arena-model|embed|rerank|minilm|(?:^|/)bge-"


class Message(NamedTuple):
    role: str  # user or assistant; the last is the user's
    content: str


class Provider:
    """OpenAI's chat completions. The other providers override what differs."""

    name = "openai"
    _path = "/chat/completions"

    def __init__(self, url: str, key: str, model: str, timeout: float) -> None:
        self.model = model
        self.endpoint = Endpoint(self.name, self._completed(url), self._headers(key), timeout, is_repeatable=True)

    def chat(self, ctx: Context, system: str, messages: Sequence[Message]) -> Reply:
        """The next turn, or a WebError. All that is sent is redacted first."""
        if problem := self.endpoint.problem():
            raise WebError(problem)
        turns = [{"role": role, "content": ctx.redact(content)} for role, content in messages]
        try:
            self.model = self.model or self._find_model(ctx)
            ctx.progress(f"Asking {self.name} ({self.model})")
            text, ending = self._read(call(ctx, self.endpoint, self._payload(ctx.redact(system), turns)))
            answer, still_thinking = without_thinking(text)
        except StatusError as error:
            if error.status not in _MAY_BE_THE_MODEL or not self.model:
                raise
            raise WebError(
                f"{error} for the model {shown(self.model)}; if it is retired or not open to this key, "
                f"set {self._model_variable}"
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise WebError("the reply is not in this provider's format; check the URL") from None
        return Reply(answer, self.name, self.model, still_thinking or ending in _UNFINISHED)

    @property
    def _model_variable(self) -> str:
        return f"BERSERK_LLM_{self.name.upper()}_MODEL"

    def _completed(self, url: str) -> str:
        """People give a server's address or its base URL as often as the whole endpoint."""
        base, mark, query = url.partition("?")
        base = base.rstrip("/")
        if re.fullmatch("[^/]+//[^/]+", base):
            base += "/v1"
        if base.endswith(("/v1", "/api")):
            base += self._path
        return base + mark + query

    def _headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def _find_model(self, ctx: Context) -> str:
        parts = urlsplit(self.endpoint.url)
        base = parts.path.removesuffix(self._path) if parts.path.endswith(self._path) else "/api"
        url = parts._replace(path=f"{base}/models").geturl()
        listed = json.loads(call(ctx, self.endpoint._replace(url=url)))["data"] or []
        for model in listed:
            if not re.search(_NOT_FOR_CHAT, model["id"]):
                return str(model["id"])
        raise WebError(f"it lists no chat model; set {self._model_variable}")

    def _payload(self, system: str, turns: list[Json]) -> Json:
        messages = [{"role": "system", "content": system}, *turns]
        return {"model": self.model, "messages": messages, **self._options()}

    def _options(self) -> Json:
        return {"max_completion_tokens": _HOSTED_TOKENS}

    def _read(self, body: bytes) -> tuple[str, Any]:
        """The text, and why it ended."""
        choice = json.loads(body)["choices"][0]
        return choice["message"].get("content") or "", choice.get("finish_reason")


class Hermes(Provider):
    """Any server that copies OpenAI's format: Open WebUI, Ollama, llama.cpp."""

    name = "hermes"

    def _options(self) -> Json:
        return {"max_tokens": _LOCAL_TOKENS, "stream": False}  # Ollama reads no other limit

    def _read(self, body: bytes) -> tuple[str, Any]:
        events = re.findall(rb"(?m)^data: *(\{.*)", body)  # a model's settings in Open WebUI can force a stream
        if not events:
            return super()._read(body)
        choices = [choice for event in events for choice in json.loads(event).get("choices", ())]
        text = "".join(choice.get("delta", {}).get("content") or "" for choice in choices)
        return text, choices[-1].get("finish_reason")


class Anthropic(Provider):
    name = "anthropic"
    _path = "/messages"

    def _headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": _ANTHROPIC_VERSION, **({"x-api-key": key} if key else {})}

    def _payload(self, system: str, turns: list[Json]) -> Json:
        return {"model": self.model, "max_tokens": _HOSTED_TOKENS, "system": system, "messages": turns}

    def _read(self, body: bytes) -> tuple[str, Any]:
        message = json.loads(body)
        text = "".join(block["text"] for block in message["content"] if block["type"] == "text")
        return text, message.get("stop_reason")
