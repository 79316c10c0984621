"""What programs write when someone logs in or fails to, as patterns that RE2 can run.

One try often writes several lines: sshd announces an unknown user, PAM refuses it, sshd says that it failed and then
that the connection closed. Each kind of line is a witness to the same tries. So lines add up within a witness, and of
several witnesses the one that saw most is believed.
"""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple

from ..telemetry.fields import matches
from .lines import OPENING


class Witness(Enum):
    OUTCOME = "outcome"  # the program's own line for each try
    OPENING = "opening"  # once a connection, for an unknown user
    CLOSING = "closing"  # once a connection; all that a server which takes only keys writes
    SECOND_LOG = "second log"  # the same program's other log or line
    KEY_OFFER = "key offer"  # an agent offers its keys in turn, so these count only where nothing else does
    # These name no user where it is unknown, so they are compared with the others by client alone.
    PAM = "pam"
    AUDIT = "audit"


class Door(Enum):
    """What was logged in to. It decides who else than an attacker may fail there again and again."""

    HOST = "host"
    DATABASE = "database"
    APPLICATION = "application"


class Fields(NamedTuple):
    """Where a family of lines has its fields. Each pattern captures one."""

    user: str = ""
    client: str = ""  # if it finds none, the client is sought as in any application's line
    times: str = ""
    door: Door = Door.HOST


class Form(NamedTuple):
    hint: str  # words that every such line has
    # With `^` it is matched against the message, so that a line which only quotes one is no login. Otherwise it is
    # sought in the whole line. Its fields are sought in the same text.
    pattern: str
    fields: Fields
    failures: int = 0
    successes: int = 0
    witness: Witness = Witness.OUTCOME
    condition: str = ""  # KQL that must hold too


_CLIENT = r"([\w.:%-]+)"
_IN_QUOTES = r"\x27([^\x27]*)\x27"
_IN_BRACKETS = r"\[([\d.]{7,}|[\w.]*:[\w.:]+)\]"
# The client chooses its name and can put ` from 10.0.0.1` in it, so the last address in the line is the true one.
_SSH = Fields(
    r"(?: for (?:i(?:nvalid|llegal) user )?|^(?:\w+ u|U)ser )(.*) from ", rf"^.* from {_CLIENT}(?: port | not |\W*$)"
)
_SSH_CLOSING = Fields(r" user (.*) \S+ port ", rf"^.* {_CLIENT} port ")
_PAM = Fields(r" user=([^\s\]]+)", r"^.* rhost=([^\s\]]+)")
_DROPBEAR = Fields(_IN_QUOTES, r"^.* from (\S+):\d")
_CONSOLE = Fields(r"FOR \x27?([^\x27,]*)", r"(?i)from \x27?([\w-]*[.:][\w.:-]+)")
_AUDIT = Fields(r"acct=\x22?([^\x22 ]*)", r" addr=([\w.:]+)")
_POSTGRES = Fields(r"(?:user[ =]|role )\x22?([^\x22 ]*)", r"\bhost(?:=| \x22)([^\x22 ]*)", door=Door.DATABASE)
_POSTGRES_CSV = Fields(r"(?:user[ =]|role )\x22*([^\x22 ]*)", door=Door.DATABASE)
_MYSQL = Fields(f"user {_IN_QUOTES}", f"@{_IN_QUOTES}", door=Door.DATABASE)
_MYSQL_CONNECT = Fields(r"Connect\s+(\S+)@", f"@{_CLIENT}", door=Door.DATABASE)
_MARIADB_AUDIT = Fields(r",([^,]*),[^,]+,\d+,\d+,\w*CONN", r",([^,]+),\d+,\d+,\w*CONN", door=Door.DATABASE)
_SQL_SERVER = Fields(f"user {_IN_QUOTES}", door=Door.DATABASE)
_MAIL = Fields(r"(?:user=<|sasl_username=|set_id=)([^\s>,()]*)", _IN_BRACKETS)
_DOVECOT = Fields(_MAIL.user, f" rip={_CLIENT}")
_VSFTPD = Fields(r"\[([^\]]*)\] \w+ LOGIN")
_PROFTPD = Fields(r"USER ([^\s:]+)", _IN_BRACKETS)
_PURE_FTPD = Fields(r"(?:user \[|INFO\] )([^\s\]]*)", rf"\?@{_CLIENT}")
_WEB_SERVER = Fields(r"user \x22?([^\x22\s:]*)", door=Door.APPLICATION)

_PAM_FROM_AFAR = r"; logname=.* rhost=[^\s\]]"
_IN_POSTGRES = r"^(?:\[[\d-]+\] .*?(?:FATAL|LOG): +)?(?:\d\w{4}: )?"  # what syslog and verbose errors put first
_MYSQL_DENIAL = r"Access denied for user \S+(?: \(using|$)"

# A driver repeats the server's words in its own log, where they are no second try.
_IS_FATAL = "strcat(line, level) contains 'FATAL'"
_IS_NO_ERROR = f"not({matches('strcat(level, line)', '(?i)(?:err|exception|fatal).*Access denied')})"

# The first that matches decides. The commonest come first.
FORMS = (
    # OpenSSH. `Failed none` only asks which methods there are.
    Form("Failed ", r"^Failed (?:password|keyboard-interactive\S*) for .* from ", _SSH, 1),
    Form("Accepted ", r"^Accepted \S+ for .* from \S+ port ", _SSH, successes=1),
    Form("failure;", rf"^(?:\(?pam_unix\S+ )?authentication failure{_PAM_FROM_AFAR}", _PAM, 1, 0, Witness.PAM),
    Form(
        " user ",
        r"^(?:Connection \w+ by|Disconnect\w+(?: from)?) (?:authenticating|invalid) user ",
        _SSH_CLOSING,
        1,
        witness=Witness.CLOSING,
    ),
    Form("user ", r"^I(?:nvalid|llegal) user .* from |^User .* from \S+ not allowed ", _SSH, 1, 0, Witness.OPENING),
    Form("Failed ", "^Failed (?:publickey|hostbased|gssapi|unknown).* from ", _SSH, 1, 0, Witness.KEY_OFFER),
    Form("PAM ", rf"^PAM \d+ more \w+ failures?{_PAM_FROM_AFAR}", _PAM._replace(times=r"(\d+)"), 1, 0, Witness.PAM),
    # An account in a directory fails in pam_unix before the next module lets it in.
    Form("success;", rf"^pam_\S+ authentication success{_PAM_FROM_AFAR}", _PAM, -1, 0, Witness.PAM),
    Form("PAM: ", r"^(?:error: )?PAM: [\w ]+ for .* from ", _SSH, 1, 0, Witness.SECOND_LOG),
    # Dropbear, the console, and Linux's audit log.
    Form("attempt for", "^(?:Bad (?:PAM )?password attempt for |[Ll]ogin attempt for nonexistent user )", _DROPBEAR, 1),
    Form("auth succeeded", r"^\w+ auth succeeded for \x27", _DROPBEAR, successes=1),
    Form("FAILED LOGIN", r"^FAILED LOGIN .* FOR ", _CONSOLE, 1),
    Form("op=PAM:auth", r"op=PAM:auth.* addr=\w.* res=failed", _AUDIT, 1, 0, Witness.AUDIT),
    Form("op=PAM:auth", r" addr=\w.* res=success", _AUDIT, 0, 1, Witness.AUDIT),
    # PostgreSQL, whose client is in the line's prefix, or in an earlier line that is no try itself.
    Form(
        '"',
        rf"{_IN_POSTGRES}(?:\w+ authentication failed for user |(?:no )?pg_hba.conf .*host |role \S+ (?:does|is) not )",
        _POSTGRES,
        1,
        condition=_IS_FATAL,
    ),
    Form("authorized: ", f"{_IN_POSTGRES}connection authorized: ", _POSTGRES, successes=1),
    Form("received: ", f"{_IN_POSTGRES}connection received: ", _POSTGRES),
    Form("28", r"(?:^|,FATAL,)28(?:P01|000),\x22", _POSTGRES_CSV, 1),  # csvlog, by the code for a refused login
    Form("authorized: ", r"(?:^|,LOG,)00000,\x22connection authorized", _POSTGRES_CSV, successes=1),
    # MySQL and MariaDB. The general log writes `Connect` before it knows the outcome, so a denial takes that back.
    Form("Access denied", rf"(?:^|\d )Connect\s+{_MYSQL_DENIAL}", _MYSQL, 1, -1, Witness.SECOND_LOG),
    Form(" on ", r"(?:^|\d )Connect\s+\S+@\S+ (?:as \S+ )?on ", _MYSQL_CONNECT, 0, 1, Witness.SECOND_LOG),
    Form("Access denied", rf"^(?:.{{0,40}}\[(?:Warning|Server)\] )?{_MYSQL_DENIAL}", _MYSQL, 1, condition=_IS_NO_ERROR),
    Form("_CONNECT,", r"\d,FAILED_CONNECT,", _MARIADB_AUDIT, 1, 0, Witness.AUDIT),
    Form(",CONNECT,", r"\d,CONNECT,[^,]*,[^,]*,0", _MARIADB_AUDIT, 0, 1, Witness.AUDIT),
    Form("[CLIENT:", "Login failed for user ", _SQL_SERVER, 1),
    Form("[CLIENT:", "Login succeeded for user ", _SQL_SERVER, successes=1),
    # Dovecot, then Postfix and Exim.
    Form(" rip=", r"\(auth failed, \d", _DOVECOT._replace(times=r"auth failed, (\d+)"), 1),
    Form(" rip=", "(?:Login|Logged in): user=", _DOVECOT, successes=1),
    Form("failed", r"SASL \S+ authentication failed|authenticator failed for ", _MAIL, 1, 0, Witness.SECOND_LOG),
    Form("sasl_method", "client=.* sasl_username=", _MAIL, successes=1),
    Form("FAIL LOGIN", "FAIL LOGIN: Client", _VSFTPD, 1),
    Form("OK LOGIN", "OK LOGIN: Client", _VSFTPD, successes=1),
    Form("USER ", r"USER \S+ (?:\(Login failed|no such user)", _PROFTPD, 1),
    Form("USER ", r"USER \S+ Login successful", _PROFTPD, successes=1),
    Form("(?@", r"\] Authentication failed for user \[", _PURE_FTPD, 1),
    Form("(?@", " is now logged in", _PURE_FTPD, successes=1),
    # Basic authentication in nginx and Apache.
    Form("user ", r"user \x22.*\x22(?:: password mismatch| was not found in )|AH0161[78]: ", _WEB_SERVER, 1),
)
# sshd's commonest lines, without the port that makes each unlike the others. A busy log is little but these.
SSH_GIST = (
    r"((?:Failed |Invalid user |Accepted |Disconnected from |Connection closed by |Received disconnect ).* port "
    r"|pam_unix\(sshd:.*)"
)
# Every record is tried on these first: a word, and those of which it must then have one too.
FIELD_HINTS = {
    "auth": (),
    "log": ("login", "logon", "log in", "log on", "log_in", "logged"),
    "sign": ("signin", "sign-in", "sign in", "sign_in", "signed"),
    "462": ("UserName", "Event", "Audit"),
    "user.session": (),
}
BODY_HINTS = {
    **FIELD_HINTS,
    " from ": ("Accepted ", "Failed ", "invalid user", "illegal user", "not allowed", "no such user"),
    "passw": (),
    "credential": (),
    "connect": ("received: ", "@", "connect,", "pg_hba"),
    '"': ("pg_hba", "role ", "was not found in"),
    "sasl_": (),
}

# Applications, in a message or in fields: `login failed`, `event=auth.failure`, `LOGIN_ERROR`, `Failed sign-in`.
_LOGIN = r"(?:log[ _-]?[io]n|sign[ _-]?in|auth(?:n|entication)?)"
_JOIN = r"[ _.:-]{0,2}"
_START = r"(?:^|[^a-z/]|user|console)"
FAILED_PHRASE = (
    rf"{_START}({_LOGIN}{_JOIN}(?:attempt{_JOIN})?(?:fail(?:ed|ure)?|error|denied|rejected|refused)"
    rf"|(?:failed|invalid|unsuccessful|bad|non-existent){_JOIN}(?:to )?(?:user )?"
    rf"(?:{_LOGIN}|authenticate|credentials|password)"
    rf"|{_LOGIN} (?:attempt )?(?:from \S+ )?(?:for|of|by) (?:user )?\S+ (?:from \S+ )?(?:has )?failed"
    r"|(?:wrong|incorrect|invalid username or) password|password (?:is )?incorrect)(?:$|[^a-z])"
)
SUCCEEDED_PHRASE = (
    rf"{_START}({_LOGIN}{_JOIN}(?:succe(?:ss(?:ful)?|eded)|ok)|successful(?:ly)?{_JOIN}(?:{_LOGIN}|authenticated)"
    r"|(?:logged|signed)[ _-]in|accepted password|type=\W?login\W)(?:$|[^a-z]|\s)"
)
# Or one field names the event and another its outcome, as in ECS, Okta's log and CloudTrail.
_IS = r"\\?\x22?[:=] ?\[?\\?\x22?"
NAMED_EVENT = (
    rf"(?:^|(?:event|action|type|category|name|msg|message|operation){_IS})"
    rf"(?:\w+[ ._])?(?:(?:user|console)?{_LOGIN}(?:[ ._]attempt)?|user\.session\.start)(?:$|[\s\x22,\\])"
)
_OUTCOME = rf"(?:outcome|result|status|consolelogin){_IS}"
FAILED_OUTCOME = rf"{_OUTCOME}(?:fail|denied|invalid|error|reject)|(?:success|succeeded|successful|\bok){_IS}false"
SUCCEEDED_OUTCOME = rf"{_OUTCOME}(?:succe|ok\b|allow)|(?:success|succeeded|successful|\bok){_IS}true"
LOG_WATCHER = "fail2ban"  # it quotes the lines that it reads
NOT_A_LOGIN = (
    r" http/[12]|not (?:logged|signed)|already (?:logged|signed)|too many auth|command=|logname="
    rf"|{LOG_WATCHER}\.filter"
)

# What sshd and PAM write about whoever knocks, whether or not it comes to a try.
STRANGERS_AT_SSH = (
    r"\[preauth\]|kex_exchange_identification|banner exchange|Did not receive identification|Bad protocol version"
    r"|Unable to negotiate with|POSSIBLE BREAK-IN|Timeout before authentication|Protocol major versions differ"
    r"|check pass; user unknown|ignoring max retries|Could not get shadow information|kex_protocol_error"
    r"|Failed \S+ for .* from \S+ port \d+|(?:Invalid|Illegal) user .* from "
    r"|authentication failures?; logname=.* rhost=\S"
    r"|error: PAM: .* from |srclimit_penalise|drop connection #\d+ .*penalty|ssh_dispatch_run_fatal: Connection from"
)
_BESIDE_A_FAILURE = r"\b4625\b|pg_hba|role \S+ does not exist|password does not match"


def tells_of_failure(message: str) -> bool:
    """Whether a line that is already at hand reads as a failed login."""
    own_words = re.sub(OPENING, "", message)
    forms = [form for form in FORMS if form.failures > 0 and form.hint in message]
    is_a_form = any(re.search(form.pattern, own_words) for form in forms)
    return is_a_form or bool(re.search(f"{FAILED_PHRASE}|{_BESIDE_A_FAILURE}", message.lower()))
