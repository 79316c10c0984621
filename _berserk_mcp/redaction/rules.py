"""The tables of rules: credentials known by their shape, by the syntax around them, and the opt-in checks.

Every pattern takes linear time: a repetition is bounded, or can begin only at the start of a run of its characters.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from . import values
from .values import is_chosen, is_filled, is_opaque, is_random


class Rule(NamedTuple):
    """The pattern is tried on each line that holds a hint. The secret is its last group to match, or all of it."""

    type: str
    hints: tuple[str, ...]  # in lower case
    pattern: str
    accepts: Callable[[str], bool] = is_filled
    spans_lines: bool = False


# A token begins after a non-word character, or after the escape of one (\n, %20, \u003d).
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u00[0-9a-f]{2}))"
# Queries and loggers cut long text, which leaves the start of a secret at the end of a line.
_CUT = r"(?=(?:\.\.\.|…)|[\"']?\r?$)"
_ALNUM, _URL_SAFE, _BASE64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9+/=]", "[0-9a-f]"
_LINE_BREAK = r"(?:\s|\\{1,8}[nr]|%0[AD]|&#1[03];)"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# A shell word or an SQL string, whose quotes may themselves be escaped.
_QUOTED = r"""(?:\\{0,7}'((?:[^'\n]|''){1,1024}?)(?:\\{0,7}'(?!')|$)|\\{0,7}"([^"\n]{1,1024}?)(?:\\{0,7}"|$))"""
_WORD = rf"""(?:{_QUOTED}|(?![-<>|]\S?\s|--|\\*["'])(\S{{1,1024}}?)(?=\s|$|\\*["'](?:[\s,;)\]}}]|$)))"""
_SPACE = r"""(?: {1,4}|\\?["'], ?\\?["'])"""  # between arguments, also in a printed list of them
_GAP = r"[^\n|;]{0,300}?"


def _is_generated(body: str) -> bool:
    """For what follows a prefix that ordinary names have too, as in sk-learn or npm_config_cache."""
    is_name = values.compiled(r"[a-z\d]{1,12}(?:-[a-z\d]{1,12}){3,}").fullmatch(body)
    is_long = values.compiled(f"{_ALNUM}{{30}}").search(body)
    return _is_unmasked(body) and not is_name and (is_opaque(body) or bool(is_long))


def _token(type: str, hints: str, prefix: str, alphabet: str, length: int, common: bool = False) -> Rule:
    """A prefix and at least `length` characters, or fewer where the text was cut."""
    pattern = rf"{_START}(?:{prefix})(?:{alphabet}{{{length},}}|{alphabet}{{{8 if common else 4},{length}}}{_CUT})"
    return Rule(type, tuple(hints.split()), pattern, _is_generated if common else _is_unmasked)


def _is_unmasked(token: str) -> bool:
    return not values.compiled(r"(?i)x{6}|0{12}|your[-_]|[-_]here$").search(token)


def _option(hints: str, program: str, flag: str) -> Rule:
    """A short option whose meaning depends on the program. Long ones, such as --password, are named fields."""
    return Rule("password", tuple(hints.split()), rf"\b(?:{program})(?![\w:/\[-]){_GAP}[\s\"'](?:{flag}){_WORD}")


def _holds_key_material(block: str) -> bool:
    return bool(values.compiled(r"[A-Za-z0-9+/]{16}|-(?:\s|\\+n)*(?:MI|MH|b3)").search(block))


SHAPES = (
    Rule(
        "private_key",
        ("private key",),
        rf"-{{4,5}} ?BEGIN{_KEY_LABEL}(?:(?:(?!-{{4}})[\s\S]){{16,16384}}?-{{4,5}} ?END{_KEY_LABEL}"
        rf"|(?:{_LINE_BREAK}{{1,80}}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,100}})*"
        rf"(?:{_LINE_BREAK}{{0,80}}{_BASE64}{{16,}}|\\/{_BASE64}*)*(?:{_LINE_BREAK}{{0,80}}{_BASE64}{{1,15}}{_CUT})?)",
        _holds_key_material,
        spans_lines=True,
    ),
    # A key whose first line was lost; one without its armour; one that was encoded once more, as in a kubeconfig.
    Rule(
        "private_key",
        ("private key",),
        rf"(?<!{_BASE64})(?:{_BASE64}{{16,}}{_LINE_BREAK}{{1,80}})+(?:{_BASE64}{{1,15}}{_LINE_BREAK}{{1,80}})?"
        rf"(?:-{{5}}END{_KEY_LABEL})?",
        lambda block: block.endswith("-"),
        spans_lines=True,
    ),
    Rule(
        "private_key",
        ("ibaakca", "ibaakbg", "ibadanbgkq", "b3blbnnzac1rzxk", "ls0tls1crudjti"),
        rf"(?:MII{_BASE64}{{2}}IBA(?:AK|DAN)|b3BlbnNzaC1rZXk|LS0tLS1CRUdJTi(?:BSU0EgUFJJ|BQUklW|BFQyBQUkl|BPUEVOU1NI))"
        rf"{_BASE64}+(?:{_LINE_BREAK}{{1,80}}{_BASE64}{{16,}})*",
        _is_unmasked,
        spans_lines=True,
    ),
    _token("private_key", "age-secret-key-", "AGE-SECRET-KEY-1", "[A-Z0-9]", 40),
    Rule(
        "jwt",
        ("eyj",),
        rf"{_START}(?<![_-])eyJ(?:{_URL_SAFE}{{8,}}={{0,2}}\.(?:{_URL_SAFE}*={{0,2}}\.){{1,3}}{_URL_SAFE}*"
        rf"|{_URL_SAFE}{{8,}}\.ey{_URL_SAFE}*|(?:hbGci|0eXAi|raWQi)[\w.-]{{0,200}}{_CUT})",
        _is_unmasked,
    ),
    Rule("jwt", ("_eyj", "-eyj"), rf"(?<=[_-])eyJhbGci{_URL_SAFE}{{8,200}}\.ey[\w.-]+", _is_unmasked),
    Rule(
        "aws_key",
        ("akia", "asia", "abia", "acca"),
        rf"{_START}(?:AKIA|ASIA|ABIA|ACCA)(?:[A-Z0-9]{{16}}(?!{_ALNUM})|[A-Z0-9]{{4,15}}{_CUT})",
        lambda key: _is_unmasked(key) and (len(key) == 20 or key.startswith("AKIA") or not key.isalpha()),
    ),
    _token("aws_secret", "iqojb3jpz2lu fwogzxivyxdz", "IQoJb3JpZ2lu|FwoGZXIvYXdz", _BASE64, 40),
    _token("github_token", "ghp_ gho_ ghu_ ghs_ ghr_", "gh[pousr]_", _ALNUM, 20),
    _token("github_token", "github_pat_", "github_pat_", _URL_SAFE, 22, common=True),
    _token("gitlab_token", "glpat- glrt- gldt- glptt- glcbt-", "gl(?:pat|rt|dt|ptt|cbt)-", "[A-Za-z0-9_.-]", 20),
    _token("slack_token", "xox xapp-", r"xox[abcdeoprs](?:\.xox[bp])?-|xapp-(?=\d)", _URL_SAFE, 10),
    _token("package_token", "npm_", "npm_", _ALNUM, 30, common=True),
    _token("package_token", "pypi-ag", "pypi-Ag", _URL_SAFE, 30),
    _token("package_token", "rubygems_ dckr_", "rubygems_|dckr_[op]at_", _URL_SAFE, 20, common=True),
    _token("package_token", "akcp", "AKCp", _ALNUM, 60),
    _token("api_key", "sk-", "sk-(?:ant|proj|svcacct|admin|or|lf)-", _URL_SAFE, 20),
    _token("api_key", "sk-", "(?<!-)sk-", _URL_SAFE, 20, common=True),
    _token("api_key", "hf_ gsk_ xai- pplx- r8_", "hf_|gsk_|xai-|pplx-|r8_", _ALNUM, 30, common=True),
    _token("api_key", "k_live_ k_test_ whsec_", "[sr]k_(?:live|test)_|whsec_", "[A-Za-z0-9+/]", 16),
    _token("api_key", "aiza", "AIza", _URL_SAFE, 30),
    _token("api_key", "sg.", r"SG\.", "[A-Za-z0-9_.-]", 60, common=True),
    _token("api_key", "sq0 shpat_ shpss_ shpca_", "sq0(?:atp|csp)-|shp(?:at|ss|ca)_", _URL_SAFE, 20),
    _token("api_key", "nrak- pmak- lin_api_ xkeysib-", "NRAK-|PMAK-|lin_api_|xkeysib-", _URL_SAFE, 20),
    _token("token", "ya29. 1//0", r"ya29\.|1//0", "[A-Za-z0-9_.-]", 30, common=True),
    _token("secret", "gocspx-", "GOCSPX-", _URL_SAFE, 20),
    _token("token", "hvs. hvb. dp.st. dp.pt.", r"hv[sb]\.|dp\.[sp]t\.", "[A-Za-z0-9_.-]", 24, common=True),
    _token("token", "_v1_ dapi", "do[por]_v1_|dapi", _HEX, 32, common=True),
    _token("token", "glsa_ glc_ sntry", "glsa_|glc_|sntry[su]_", "[A-Za-z0-9_+/=]", 30, common=True),
    _token("token", "atatt tskey- sbp_ pscale_", "ATATT|tskey-|sbp_|pscale_", "[A-Za-z0-9_=-]", 30, common=True),
    _token("token", "ntn_ secret_ figd_ nfp_", "ntn_|secret_|figd_|nfp_", _ALNUM, 36, common=True),
    Rule("api_key", ("sk", "pul-"), rf"{_START}(?:SK{_HEX}{{32}}|pul-{_HEX}{{40}})(?!{_ALNUM})", _is_unmasked),
    Rule("api_key", ("key-",), rf"{_START}(?<![_:/-])key-{_HEX}{{32}}(?![\w-])", _is_unmasked),
    Rule("api_key", ("-us",), rf"{_START}{_HEX}{{32}}-us\d\d?(?!\w)", _is_unmasked),
    # A Discord bot token begins with a number in base64.
    Rule(
        "token",
        ("mt", "mj", "mz", "nj", "nz", ".g"),
        rf"{_START}[MNO]{_ALNUM}{{23,27}}\.{_URL_SAFE}{{6}}\.{_URL_SAFE}{{27,}}",
        is_random,
    ),
    _token("token", ".atlasv1.", rf"{_ALNUM}{{14}}\.atlasv1\.", _URL_SAFE, 40),
    _token("token", ":aa", r"(?:bot)?\d{8,10}:AA", _URL_SAFE, 30),
    Rule("secret", ("q~",), r"[\w~.-]{3}[78]Q~[\w~.-]{30,36}", _is_unmasked),
    Rule(
        "webhook_url",
        ("hooks.slack.com", "/api/webhooks/", "webhook.office.com", "hooks.zapier.com"),
        r"(?:hooks\.slack\.com\\?/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
        r"|webhook\.office\.com/webhookb2|hooks\.zapier\.com/hooks/catch)\\?/((?:[\w@/-]|\\/){8,})",
        lambda path: _is_unmasked(path) and not values.compiled(r"[\d/]*$|[A-Z_/]*$").match(path),
    ),
)

SYNTAX = (
    # A password may hold "@" and "/" unescaped, so it runs to the last "@" that a host follows.
    Rule(
        "password",
        ("://", r":\/\/"),
        r""":(?://|\\/\\/)[^\s:/?#"'<>\[\\]{0,100}:(?!\d{1,5}(?:[,"]|\\?/|\?\w+=))((?:(?!://|",)\S){1,512})@(?=[\w\[/$%{-])""",
    ),
    Rule(
        "password",
        ("://",),
        rf"""://[^\s:/?#"'<>\[@]{{0,100}}:(?!\d{{1,5}}(?:\W|$)|port\b)([^\s/@"':]{{3,512}}?)@?{_CUT}""",
    ),
    Rule("password", ("%3a%2f%2f",), r"(?i)%3A%2F%2F[\w.-]{0,100}%3A(?!\d{1,5}%2F)([\w.%!*~-]{1,512})%40"),
    Rule("token", ("://",), r"://([\w.-]{16,512})(?::(?:x-oauth-basic)?)?@(?=\w)", is_random),
    Rule("password", ("@tcp(", "@unix("), r"(?<![\w.-])[\w.-]{1,64}:(?!//)(\S{1,256})@(?:tcp|unix)\("),
    Rule(
        "password",
        ("jdbc:oracle", "sqlplus", "expdp", "impdp"),
        r"(?:jdbc:oracle:\w{3,4}:|(?:sqlplus|expdp|impdp) (?:-\w{1,9} )?)\w{1,64}/(\S{1,128}(?=@)|\S{1,128})",
    ),
    Rule(
        "bearer",
        ("bearer",),
        r"(?i)bearer(?:[ :=+]|%20){1,3}([\w.~+/|-]{8,}(?:=+(?![\w\"'])|(?![\w.~+/|=-])))",
        is_opaque,
    ),
    Rule(
        "authorization",
        ("aws4-hmac", "digest ", "oauth ", "signature "),
        rf'(?:AWS4-HMAC|Digest |OAuth |Signature ){_GAP}(?:[sS]ignature|response)=\\?"?([\w+/%=]{{16,}})',
    ),
    Rule("authorization", ("aws ",), r"AWS \w{1,40}:([\w+/=]{20,})", is_random),
    Rule(
        "token", ('"kty',), r'"(?:[kdpq]|dp|dq|qi)\\?": ?\\?"([\w-]{16,})', is_random
    ),  # a JSON Web Key's private parts
    Rule(
        "password",
        ("credentials ", "creds ", "login ", "logging in "),
        r"(?i)(?:credentials|creds|(?:login|logging in) (?:with|as)) "
        r"[a-z][\w.@-]{1,63}(?::| ?/ ?)([^\s/]{1,256})(?!\S)",
        is_chosen,
    ),
    Rule(
        "password",
        ("auth(", "auth=(", "login(", "credential"),
        rf"""(?:[aA]uth=?|login|Credentials?)\(['"][^'"\n]{{1,64}}['"], ?{_QUOTED}""",
    ),
    Rule("cookie", ("curl",), rf"""curl{_GAP} -b \\?["']?[\w.-]{{1,64}}=([^\s;"'\\]{{16,512}})""", is_random),
    Rule("token", ("vault login",), rf"vault login {_WORD}", is_random),
    Rule("password", ("basic ",), r"Basic ([A-Za-z0-9+/]{8,}={0,2})", values.is_basic_credential),
    Rule(
        "password",
        ("identified ",),
        rf"(?i)identified (?:with \w{{1,40}} )?(?:by|as) (?:password )?(?:{_QUOTED}|(?<=(?-i:BY) )([^\s;]{{1,128}}))",
    ),
    Rule("password", ("identified by",), r"(?i)user \S{1,64} identified by ([^\s;'\"\\]{1,128})"),
    Rule("password", ("password for",), rf"(?i)set password for \S{{1,100}} ?= ?{_QUOTED}"),
    Rule(
        "password",
        ("password ",),
        r"(?i)password (?:is |was )?(?:generated |set )?for (?:user )?\S{1,64}?(?::| is| to| set to) "
        rf"{_WORD}",
        is_chosen,
    ),
    Rule(
        "password", ("securestring",), rf"(?i)ConvertTo-SecureString (?:-String |-AsPlainText |-Force ){{0,3}}{_WORD}"
    ),
    Rule("password", ("auth",), r"""\bAUTH"? (?:"?[a-z][\w-]{0,31}"? |PLAIN |LOGIN )?"?([^\s"]{1,512})""", is_opaque),
    Rule(
        "password",
        ("curl", "http "),
        rf"""\b(?:curl|http)\b{_GAP}[\s"'](?:-[a-zA-Z]{{0,4}}[uU]|-a|--(?:proxy-)?user|--auth)(?:=|{_SPACE})?"""
        r"""\\?["']?(?:[^\s:"']{0,100}:(\S{1,512}?)|([^\s:"']{16,512}):)(?=\s|$|\\?["'](?:[\s,\]}]|$))""",
    ),
    _option("mysql mariadb", r"(?:mysql|mariadb)[a-z-]{0,12}", r"-p(?![a-z]{2,12}\s)"),
    _option("7z unrar", "7za?|unrar", "-p"),
    Rule("password", ("sshpass",), rf"sshpass{_SPACE}-p{_SPACE}?{_WORD}"),
    _option("login", r"(?:docker|podman|buildah|skopeo|registry|oras|az|oc|cf) login", f"-p(?:=|{_SPACE})"),
    _option("useradd usermod", "user(?:add|mod)", f"-p{_SPACE}"),
    _option("ssh-keygen", "ssh-keygen", f"-[NP]{_SPACE}"),
    _option("etcdctl lftp", "etcdctl|lftp", r"(?:-u|--user)[ =][\w.@-]{1,64}[:,]"),
    _option("freerdp", "[xw]freerdp", "/p:"),
    _option("setuser", "(?i:acl setuser)", ">"),
    Rule("password", ("secret set",), rf"secret set{_GAP} (?:--body|--value|-b)[ =]{_WORD}"),
    Rule(
        "password",
        ("snmp-server", "password ", "secret "),
        r"(?:snmp-server community|(?:password|secret) [057]) (\S{1,256})",
        is_chosen,
    ),
    _option("mongo cqlsh", r"mongo(?:sh|dump|restore|export|import)?|cqlsh", f"-p{_SPACE}"),
    _option("-cli", "(?:redis|valkey)-cli", f"-a{_SPACE}"),
    _option("sqlcmd ipmitool zip mosquitto_", r"sqlcmd|ipmitool|(?<!\.)(?:un)?zip|mosquitto_[ps]ub", f"-P{_SPACE}?"),
    _option("ldap", "ldap(?:search|add|modify|delete|passwd|whoami)", f"-w{_SPACE}"),
    _option("snmp", "snmp(?:walk|get|set|bulkwalk)", f"-[cAX]{_SPACE}"),
    _option("openssl", "openssl", f"-k{_SPACE}|pass:"),
    _option("smbclient rpcclient", "(?:smb|rpc)client", r"-U ?[\w\\/.-]{1,64}%"),
    _option("htpasswd", "htpasswd", r"-[a-zA-Z]{0,4}b[a-zA-Z]{0,4} \S{1,200} \S{1,64} "),
    _option("rabbitmqctl", "rabbitmqctl", r"(?:add_user|change_password) \S{1,64} "),
    Rule("password", ("net use",), rf"net (?:use {_GAP}/user:\S{{1,100}}|user \S{{1,64}}) (?!/){_WORD}"),
    Rule(
        "password",
        ("-stdin", "sudo -s", "chpasswd"),
        rf"echo (?:-n )?{_WORD} ?\| ?(?:sudo -S|(?:sudo )?chpasswd|{_GAP}-stdin)",
    ),
)

ENTROPY = Rule("high_entropy", ("",), r"(?<![\w+/-])[A-Za-z0-9+/_-]{20,}={0,2}", values.has_high_entropy)

PII = (
    Rule("email", ("@",), r"(?<![\w.%+-])[\w.%+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b", bool),
    Rule(
        "ipv6",
        (":",),
        r"(?i)(?<![\w.])(?<![\da-f:]:)(?:[\da-f]{0,4}:){2,7}(?:\d{1,3}(?:\.\d{1,3}){3}|[\da-f]{1,4}|(?<=::))(?!\w)",
        values.is_ip_address,
    ),
    Rule("ipv4", (".",), r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)", values.is_ip_address),
    # Card networks begin with 2 to 6, which leaves out Unix times in milliseconds and nanoseconds.
    Rule(
        "credit_card",
        ("",),
        r"(?<![\w.-])[2-6]\d{3}(?:\d{9,15}|(?:[ -]\d{4}){3}|[ -]\d{6}[ -]\d{4,5})(?![\w-]|\.\d)",
        values.is_card_number,
    ),
)
