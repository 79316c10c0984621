"""Which providers are set up, in the order in which to try them."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.context import Context
from ..core.errors import ArgumentError, ToolError, UsageError
from ..core.results import Json, Result, message
from ..core.settings import Settings
from ..core.stores import JsonStore
from ..web import WebError, url_problem
from .providers import Anthropic, Hermes, Message, Provider
from .replies import Reply

NO_PROVIDER = (
    "No language model is set up. Set BERSERK_LLM_HERMES_URL (Ollama, Open WebUI, llama.cpp), OPENAI_API_KEY or "
    "ANTHROPIC_API_KEY."
)

# Each provider's class, default URL and default model. A default URL is used only once the provider's key is set.
_RUNGS = {
    "hermes": (Hermes, "http://localhost:3000/api/chat/completions", ""),
    "openai": (Provider, "https://api.openai.com/v1/chat/completions", "gpt-6.2-sol"),
    "anthropic": (Anthropic, "https://api.anthropic.com/v1/messages", "claude-opus-4-8"),
}


def providers(settings: Settings) -> list[Provider]:
    """Those on the ladder that have a key or a URL. Nothing is contacted."""
    variables = settings.variables
    try:
        names = variables.names("BERSERK_LLM_LADDER", tuple(_RUNGS)) or tuple(_RUNGS)
        timeout = variables.seconds("BERSERK_LLM_TIMEOUT", 120)
    except UsageError as error:  # read only now, when the server is already running
        raise ToolError(str(error)) from None
    found = []
    for name in dict.fromkeys(names):
        kind, default_url, default_model = _RUNGS[name]
        key, url = variables.text(f"{name.upper()}_API_KEY"), variables.text(f"BERSERK_LLM_{name.upper()}_URL")
        if kind is Hermes and not url:
            url = config_store(settings).read().get("hermes_url")
        if key or url:
            model = variables.text(f"BERSERK_LLM_{name.upper()}_MODEL", default_model)
            found.append(kind(url or default_url, key, model, timeout))
    return found


def ask(ctx: Context, system: str, messages: Sequence[Message]) -> Reply:
    """The reply of the first provider that writes one. To stay with a provider for several turns, use its `chat`."""
    failures = []
    for provider in providers(ctx.settings):
        try:
            reply = provider.chat(ctx, system, messages)
        except WebError as error:
            failures.append(f"{provider.name}: {error}")
            continue
        if reply.text:
            return reply
        failures.append(f"{provider.name}: the reply was empty")
    raise WebError(f"No language model answered ({'; '.join(failures)})." if failures else NO_PROVIDER)


def config_store(settings: Settings) -> JsonStore:
    return JsonStore(settings.stored("llm_config.json"), dict, _config_problem)


def set_hermes_url(settings: Settings, url: str) -> Result:
    if problem := url_problem(url.strip()):
        raise ArgumentError(f"Not stored: {problem}. An example: http://localhost:11434/v1/chat/completions")
    store = config_store(settings)
    try:
        with store.edit() as config:
            config["hermes_url"] = url.strip()
    except ToolError as error:
        raise UsageError(str(error)) from None  # this mode exits with 2 on any failure
    text = f"Stored the URL in {store.path}."
    if settings.variables.text("BERSERK_LLM_HERMES_URL"):
        text += " BERSERK_LLM_HERMES_URL is set and comes first."
    return message(text)


def _config_problem(config: Json) -> str | None:
    return None if isinstance(config.get("hermes_url") or "", str) else "hermes_url is not text"
