"""Made-up Claude Code sessions, written as transcripts, as a forwarder's rows or as native events."""

import itertools
import json
import random
from datetime import timedelta

from support.otlp import START, Telemetry

SONNET, OPUS, HAIKU = "claude-sonnet-4-5", "claude-opus-4-1", "claude-haiku-4-5"
SOURCES = ("transcript", "forwarder", "native")
USAGE = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def split_writes(five_minutes, an_hour):
    return {"ephemeral_5m_input_tokens": five_minutes, "ephemeral_1h_input_tokens": an_hour}


def bash(command, **more):
    return "Bash", {"command": command, **more}


def read(name):
    return "Read", {"file_path": f"/repo/{name}"}


def edit(name, old, new):
    return "Edit", {"file_path": f"/repo/{name}", "old_string": old, "new_string": new}


class Session:
    """Keeps transcript lines, the native events of the same activity, and what they ought to add up to."""

    def __init__(self, name, model=SONNET, start=0, step=1):
        self.name, self.model, self.now, self.step = name, model, start, step
        self.lines, self.events, self.spent = [], [], [0, 0, 0, 0]
        self._numbers = itertools.count(1)

    @property
    def tokens(self):
        return self.spent[0] + self.spent[1]

    def _id(self, prefix):
        return f"{prefix}_{self.name}_{next(self._numbers)}"

    def _line(self, kind, message, agent, **more):
        self.now += self.step
        stamp = (START + timedelta(seconds=self.now)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        line = {"type": kind, "uuid": self._id("line"), "sessionId": self.name, "timestamp": stamp}
        line.update(cwd="/home/dev/shop", version="2.1.0", isSidechain=bool(agent), message={"role": kind, **message})
        self.lines.append({**line, **({"agentId": agent} if agent else {}), **more, "at": self.now})

    def _event(self, name, **attributes):
        known = {"event.name": name, "session.id": self.name, "event.sequence": len(self.events) + 1}
        self.events.append((self.now, {**known, **attributes}))

    def prompt(self, text="Fix the build", agent=None):
        self._line("user", {"content": text}, agent)
        if not agent:
            self._event("user_prompt", prompt=text)
        return self

    def reply(self, *calls, text="On it.", usage=(10, 40, 100, 1000), agent=None, model=None, event=(), **billing):
        """A line of text with a partial output count, then a line for each call. Gives what `result` takes.

        `billing` adds to the lines' usage, and `event` to the native event.
        """
        message, request, model = self._id("msg"), self._id("req"), model or self.model
        uses = [{"type": "tool_use", "id": self._id("toolu"), "name": name, "input": given} for name, given in calls]
        blocks = [{"type": "text", "text": text}, *uses]
        for block in blocks:
            figures = dict(zip(USAGE, usage), **billing, **({} if block is blocks[-1] else {"output_tokens": 1}))
            content = {"id": message, "model": model, "content": [block], "usage": figures}
            self._line("assistant", content, agent, requestId=request)
        names = ("input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens")
        self._event("api_request", model=model, request_id=request, **dict(zip(names, usage)), **dict(event))
        self.spent = [total + figure for total, figure in zip(self.spent, usage)]
        return [(use, agent, self.now) for use in uses]

    def result(self, call, error=None, text="ok"):
        use, agent, began = call
        block = {"type": "tool_result", "tool_use_id": use["id"], "content": error or text, "is_error": bool(error)}
        self._line("user", {"content": [block]}, agent)
        details = {"tool_input": json.dumps(use["input"], ensure_ascii=False), **({"error": error} if error else {})}
        outcome = {"success": "false" if error else "true", "duration_ms": round((self.now - began) * 1000)}
        self._event("tool_result", tool_name=use["name"], tool_use_id=use["id"], **outcome, **details)

    def api_error(self, text):
        content = {"model": "<synthetic>", "content": [{"type": "text", "text": text}]}
        self._line("assistant", content, None, isApiErrorMessage=True)
        self._event("api_error", error=text)

    def do(self, *calls, error=None, **reply):
        """Each call in a reply of its own, with its result."""
        for call in calls:
            self.result(*self.reply(call, **reply), error)
        return self

    def work(self, rounds, first=0):
        """An ordinary cycle on one file with one test command, which fails two times in three."""
        for n in range(first, first + rounds):
            self.do(read("cart.py"), edit("cart.py", f"limit = {n}", f"limit = {n + 1}"))
            self.do(bash("pytest -q"), error="1 failed" if n % 3 else None)
        return self

    def resumed_as(self, name):
        """A new session whose file begins with copies of this one's lines."""
        later = Session(name, self.model, self.now + 60, self.step)
        later.lines = [{**line, "sessionId": name} for line in self.lines]
        return later


def write_transcripts(folder, sessions):
    for session in sessions:
        files = {}
        for line in session.lines:
            name = f"{session.name}/subagents/agent-{line['agentId']}" if "agentId" in line else session.name
            entry = {key: value for key, value in line.items() if key != "at"}
            files.setdefault(name, []).append(json.dumps(entry, separators=(",", ":")) + "\n")
        for name, lines in files.items():
            path = folder / "projects" / "-home-dev-shop" / f"{name}.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(lines), encoding="utf-8")


def forwarded(line):
    """A line's body and attributes as a forwarder sends them: all strings, with no request, call or agent id."""
    message = line["message"]
    block = message["content"][0] if isinstance(message["content"], list) else {"text": message["content"]}
    given, usage = block.get("input", {}), message.get("usage", {})
    attributes = {
        "type": line["type"],
        "session_id": line["sessionId"],
        "uuid": line["uuid"],
        "message_role": message["role"],
        "message_model": message.get("model"),
        "message_id": message.get("id"),
        "tool_names": block.get("name"),
        "file_targets": given.get("file_path"),
        "error": "true" if block.get("is_error") else None,
        "tokens_input": usage.get("input_tokens"),
        "tokens_output": usage.get("output_tokens"),
    }
    body = " ".join([block["name"], *given.values()]) if given else block.get("text", block.get("content"))
    return body, {f"claude.{name}": str(value) for name, value in attributes.items() if value is not None}


def write(folder, sessions, sources, change=lambda body, attributes: (body, attributes)):
    """The sessions through each of the sources. `change` alters forwarded rows and native events."""
    folder.mkdir(parents=True, exist_ok=True)
    if "transcript" in sources:
        write_transcripts(folder, sessions)
    telemetry = Telemetry()
    for session in sessions:
        rows = [(line["at"], *forwarded(line)) for line in session.lines if "forwarder" in sources]
        rows += [(at, f"claude_code.{each['event.name']}", each) for at, each in session.events if "native" in sources]
        for at, body, attributes in rows:
            body, attributes = change(body, attributes)
            telemetry.log("claude-code", at, body, "ERROR" if "claude.error" in attributes else "INFO", attributes)
    if set(sources) - {"transcript"}:
        telemetry.write(folder / "otlp.jsonl")
    return folder


def without(*names):
    return lambda body, attributes: (body, {key: value for key, value in attributes.items() if key not in names})


def by_session(rows, *columns):
    return {row["session"]: row[columns[0]] if len(columns) == 1 else tuple(map(row.get, columns)) for row in rows}


def busy_day():
    """Parallel calls, a subagent, its replay of a parent's reply, and a resumed session."""
    first = Session("first").prompt().work(4)
    calls = first.reply(read("a.py"), bash("make lint"), read("b.py"), usage=(7, 311, 0, 5000))
    for call, error in zip(calls, (None, "lint: 3 problems", None)):
        first.result(call, error)
    (task,) = first.reply(("Task", {"prompt": "Survey the tests"}), usage=(9, 120, 40, 6000))
    first.prompt("Survey the tests", agent="a1").do(read("t1.py"), read("t2.py"), agent="a1", model=HAIKU)
    first.result(task)
    second = first.resumed_as("second").prompt("Carry on").work(2, first=10)
    second.reply(text="Done.", usage=(3, 900, 50, 7000))
    other = Session("other", OPUS, start=5).prompt("What is this?")
    other.reply(text="A shop.", usage=(1200, 35, 0, 0))
    return first, second, other


def replay(session, line):
    """Add a sidechain's copy of a parent's line: a new request, and other figures."""
    usage = {**line["message"]["usage"], "cache_read_input_tokens": 90_000}
    copy = {**line, "uuid": line["uuid"] + "r", "requestId": line["requestId"] + "r", "isSidechain": True}
    session.lines.append({**copy, "agentId": "aside", "message": {**line["message"], "usage": usage}})


def random_sessions(seed, replays=0.0):
    """Sessions with parallel calls, failures and subagents, some of which resume or fork an earlier one."""
    rng, sessions = random.Random(seed), []
    for n in range(12):
        fresh = Session(f"s{n}", rng.choice([HAIKU, OPUS, SONNET]), start=rng.randrange(200_000))
        session = rng.choice(sessions).resumed_as(f"s{n}") if sessions and rng.random() < 0.4 else fresh
        for _ in range(rng.randrange(1, 40)):
            usage = (rng.randrange(50), rng.randrange(2, 4000), rng.randrange(9000), rng.randrange(80_000))
            calls = rng.sample([read("a.py"), read("b.py"), bash("make")], rng.randrange(4))
            agent, session.step = rng.choice([None, None, "a1", "a2"]), rng.choice([0.01, 1, 50])
            made = session.reply(*calls, usage=usage, agent=agent)
            if not agent and rng.random() < replays:
                replay(session, session.lines[-1])
            for call in made:
                session.result(call, rng.choice([None, None, "failed"]))
        sessions.append(session)
    return sessions
