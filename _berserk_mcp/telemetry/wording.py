"""What programs write when something happens to them, as regular expressions for lower-case text.

Most run in the backend, so they keep to what RE2 can do.
They only choose the lines to fetch and class them.
"""

from __future__ import annotations

from .model import Event

# The first that matches a line decides.
EVENTS = {
    Event.CRASH: (
        r"out ?of ?memory ?error|out of memory: kill|heap out of memory|oom-?kill|killed process|segmentation fault"
        r"|segfault|core dumped|^panic: |crashloop|\bcrashed\b|uncaught ?exception|unhandled ?rejection"
        r"|exited with (?:exit )?(?:code|status):? [1-9]|exit status [1-9][0-9]*; not expected"
        r"|code=(?:killed|dumped)|(?:terminated|killed|exited) (?:by|on|with) (?:signal|sig[a-z]+)|sigkill|got signal"
    ),
    Event.FLAG: r"feature[ _-]?(?:flag|toggle)\W+(?:\S+ ){0,3}(?:enabled|disabled|changed|set to|turned|updated)",
    Event.RELOAD: (
        r"\bconfig[a-z]* (?:file )?(?:was )?(?:change|reload|update|applied)|parameter .* changed to"
        r"|(?:reload|updat|appli)[a-z]* (?:the )?config|(?:^|: )reload(?:ing|ed) [a-z][\w -]*\.*$"
        r"|\breconfigur|sighup|signal: hup|graceful restart|reexecuting|^load complete"
    ),
    Event.DEPLOY: (
        r"\bdeploy(?:ed|ing|ment of)?\b|rollout|rolled out|rolling out|upgraded to|new version|released v|部署|发布"
    ),
    Event.STOP: (
        r"shutting down|shut ?down (?:request|complete|initiated)|(?:is|normal|requested|graceful) shut ?down"
        r"|sigterm|sigint\b|signal:? (?:term|15\b)|signal handled: term|ready to exit|^exiting\b"
        r"|^stopp(?:ing|ed)\b|(?:server|service|application) (?:is )?stopp(?:ing|ed)"
    ),
    Event.START: (
        r"listening (?:on|at|for)|server listening|^listening\W*$|opening \w+ listen socket"
        r"|ready (?:to accept|for|to handle) connections|running mode="
        r"|start(?:ing|ed)(?: [\w.()-]+){0,3}[ /](?:version\b|v[0-9]|[0-9]+\.[0-9]+\.[0-9]+(?:[^.0-9]|$))"
        r"|(?:version.*|[0-9]\.[0-9]+\.[0-9]\S* (?:is )?)start(?:ing|ed)\b|startup complete|started .*listener on"
        r"|waiting for connections|^server running"
        r"|(?:server|service|application) (?:is )?start(?:ed|ing)"
        r"|started .* in [0-9.]+ seconds|(?:running|started|serving) on (?:port|http)|resuming normal operations"
        r"|\brestart(?:ed|ing)\b|重启"
    ),
}
# Every line is tried on this short list first, since most lines hold none of it.
EVENT_HINTS = (
    "memory|kill|seg|core d|panic|crash|uncaught|unhandled|exit|sig|flag|toggle|config|load|reexec|changed to"
    "|deploy|roll|upgraded|version|released|shut|stopp|listen"
    "|waiting for conn|ready|running|start|serving|resuming|部署|发布|重启"
)
# An account may be called `deploy` or `shutdown`, and a command that sudo logs is no event of sudo's.
NAMES_AN_ACCOUNT = (
    r"\b(?:user|username|account|acct|logname|ruser|role)(?:[ =]|\W?: ?)\W?[\w.-]+\b"
    r"(?=\W*(?:$|[(,@]|(?:from|by|to)\b|[0-9]|\w+=))"
    r"|\b(?:for|by|as|to) \W?deploy\W?(?=$|\(|@| ?from [0-9:]| ?on (?:/dev/)?(?:pts|tty|none)| ?by )|/home/[\w.-]+"
    r"|\S+ : .*\b(?:tty|pwd)=.*|\(to \S+\) \S+|\bdeploy@|name=deploy\b|'deploy'|\(deploy\)|/deploy\b"
    r"|(?:invalid|illegal|authenticating) user .*|\bcmd \(.*|(?:password|publickey|none|pam) for .*"
)
VERSION = r"(?:version[ =:]*|[ /]v|release )([0-9]+\.[0-9][\w.+-]*)"
BARE_VERSION = r"[a-z][ /]([0-9]+\.[0-9]+\.[0-9]+)(?:[^.0-9]|$)"  # three parts, so neither a time nor an address
LISTENING_PORT = r"(?:\bport\W{1,3}|(?:[0-9]\.[0-9]+|localhost|\]|\*|on ):)([0-9]{2,5})\b"

ANSWERED_WITH = r"(?:status|code|http\S*|returned|responded|answered|replied|with|got)\W{1,3}([45][0-9][0-9])\b"

SLOW_STATEMENT = r"duration: [0-9.]+ ms +(?:statement|execute)|query_time: |slow (?:query|sql|statement)"
DROPS_MESSAGES = r"messages are being dropped|slow consumer"
# What brokers and publishers say when messages are not taken off a queue.
UNCONSUMED = (
    rf"{DROPS_MESSAGES}|\bnack(?:'?ed|error)?\b|queue (?:\S+ )?(?:is )?full|queuefull"
    r"|maximum (?:messages|bytes) exceeded|delivery acknowledgement on channel"
    r"|consumer (?:poll timeout|lag)|max\.poll\.interval"
)
# How nginx and Apache log, as an error, what is only a 404 or a 403.
MISSING_PAGE = (
    r"(?:open|stat)\(\) .* failed \((?:2: no such file|20: not a dir).*request: |is not found \(2: no such file"
    r"|directory index of .* is forbidden|file does not exist: /|script .*not found or unable to stat"
)
# Servers write these below the level of a warning.
QUIET_TROUBLE = (
    rf"{SLOW_STATEMENT}|still waiting for|deadlock|lock wait|connection refused|econnrefused|timed out|too many "
    r"|out of memory|no space left|access denied|authentication failed| is down|no server available|traceback \("
    rf"|{DROPS_MESSAGES}"
)
METHOD = r"\b(?:get|post|put|patch|delete|head|options)\b"
# In a line that states no level, these are all there is to go by.
UNLEVELLED_TROUBLE = r"error|exception|fail|fatal|panic|cannot|unable|refused|denied|timeout"
