"""Causes that somebody set in motion: releases, settings, flags, bugs, slips and attacks."""

from .topic import HINT, RARELY_NAMED, Gauge, Topic

TOPICS = (
    Topic(
        "release",
        "deployment-caused",
        subjects="""
            deploy, deployment, release, roll out, redeploy, hotfix, canary, shipped, helm upgrade, code {change|push}
            {new|latest} {version|build|code|revision|binary|commit}, version {change|bump}, upgrade, 发布, 上线, 部署
            发版, 新版本, 灰度, 升级, {yesterday|today|this morning} build
        """,
        faulty=HINT,
        decisive="""
            {bad|broken|faulty|buggy|defective} $release, $release ~ introduce ~ bug|defect|$errors|crash
            only ~ {new|latest|updated|upgraded|canary} {version|build|release|pod|instance|revision|code} & $fault
            bug|defect ~ in $release, $release {break|caused}, $release ~ 引入 ~ bug|缺陷|问题
        """,
        strong="""
            $since ~ $release && $fault|$rising, $release 后 && $fault|$rising, $release 之后 && $fault|$rising
            {old|previous|prior} {version|build|release|pod|revision} ~ unaffected|fine|healthy|no error
            canary & $errors, $release & ever since|since then|right after|straight after|minutes later && $fault
            $release ~ 后 ~ $fault
            {new|updated} {pod|canary|instance|replica} & $errors && old|previous|stable ~ fine|healthy|0|no error
        """,
        hints="""
            NullPointerException, TypeError, AttributeError, KeyError, NameError, ReferenceError, IndexError
            NullReferenceException, nil pointer, null pointer, undefined method, NoMethodError, NoSuchMethodError
            ClassNotFoundException, NoClassDefFoundError, ModuleNotFoundError, ImportError, can not find module
            index out of {range|bounds}, segmentation fault, segfault, {unhandled|uncaught} exception, bug, 空指针
            column ~ not exist, unknown column, ClassCastException, panic, unwrap, IllegalStateException
            IllegalArgumentException, ValueError, ZeroDivisionError, AssertionError, SyntaxError, StackOverflowError
            not function, NumberFormatException, undefined {variable|index|property}, not iterable
        """,
    ),
    Topic(
        "late-release",
        "deployment-unrelated",
        subjects="",
        strong="""
            $fault ~ start|begin|already|present ~ before ~ $release, $fault ~ predate|precede ~ $release
            $release ~ after ~ incident|outage|alert|onset|$errors|problem ~ start|begin|already|fire
            $release ~ after {onset|first error|first alert}, $release 之前 ~ 就|经 ~ $fault
        """,
    ),
    Topic(
        "setting",
        "configuration-change",
        subjects="""
            config, configuration, setting, ConfigMap, {env|environment} {var|variable}, parameter, values yaml
            terraform, ansible, puppet, sysctl, connection string, properties file, 配置, 参数, 环境变量
        """,
        faulty=1.3,
        decisive="$wrong ~ $setting, $setting ~ $wrong, $setting ~ point ~ $wrong|staging|old, 配错",
        strong="""
            $since ~ $setting && $fault|$rising, $setting ~ $changed && $fault, misconfigure, misconfiguration
            $cannot {parse|load|read} ~ $setting, unknown {directive|option|setting|property}, $setting drift
            $setting ~ not {set|defined|found}, could not resolve placeholder, ImproperlyConfigured
            $wrong value ~ option|property|key, set ~ too {low|high|small|short|large}, set to & instead of
            {yaml|toml} {parse|syntax} error
        """,
    ),
    Topic(
        "flag",
        "feature-flag-failure",
        subjects="""
            {feature|} {flag|toggle}, feature {gate|switch}, LaunchDarkly, unleash, flagsmith, statsig, optimizely
            flagd, experiment, ab test, b test, kill switch, treatment {group|arm|cohort}, 开关, 实验, feature {off|on}
        """,
        named=0.8,
        decisive="""
            only & $flag & $fault, $since ~ $flag && $fault|$rising, $flag ~ $changed && $fault
            $changed ~ $flag && $fault, $flag & cohort|variant|bucket & $fault
            {turn|switch|toggle} {on|off} ~ feature && $fault|$recovered
            {turn|switch|toggle} feature {on|off} && $fault|$recovered, $flag & {left|stuck} {on|off|enabled|disabled}
        """,
        strong="control {group|cohort|arm} ~ unaffected|fine|healthy|no error, $flag {on|enabled} & $fault",
    ),
    Topic(
        "slower-code",
        "performance-regression",
        subjects="""
            regression, profiler, profile show, profiling, flame graph, pprof, {query|execution} plan, 火焰图, 执行计划
        """,
        named=RARELY_NAMED,
        faulty=1.5,
        decisive="""
            {performance|perf|latency|speed|throughput|plan} regression, {performance|latency|p99|p95} regress
            n 1 {query|select|call|pattern|lookup|problem}, catastrophic backtracking, quadratic, o n 2
            inefficient|unoptimized|unoptimised|expensive ~ code|algorithm|loop|function|regex|serialization|query
            {code|function|algorithm|handler|method|build|version|release|path|endpoint} {now|much|far|} slower
            slower ~ code|algorithm|function|implementation|than {previous|old|before|last}
            profiler|profile|profiling|flame graph|pprof|火焰图 & % {of|in}|hot|spend|spent|dominate|占
            $since ~ $release & slower|latency|response time|p99|p95 && no {error|failure}|error rate {flat|normal}
            one query per, query per {item|row}, regex|regexp & backtrack|cpu, 性能 {退化|回退|劣化|下降|回归}
            正则 回溯, query|call|request|lookup ~ {for|per} {each|every} {item|row|result|element|record|product}
            plan ~ change|flip|regress && query|take|slower, slower & $since & update|upgrade|change|$release
        """,
        strong="""
            hot {path|loop|function|spot}, nested loop, {query|call|span} per request & $rising|to|instead of
            cpu {time|} per request & $rising|to, {query|execution} plan & change|flip|switch|regress
            slower|$slow|latency & same|unchanged|flat ~ traffic|load|request rate, missing index, index ~ dropped
            $since ~ $release & slower|slow|take longer|latency|response time, {twice|x|times} {as|} {slow|slower|long}
            slower|take longer ~ than|used to, $release & 变慢|耗时, take ~ times as long
            {span|query|call} per request && build|version|release
            {cpu|time|memory|query} per request & twice|double|more|x|times
            new {function|method|code|query|middleware} & {most of|%} & time|cpu|latency
            {function|method} ~ most of ~ time|cpu, take && now take, % of sample, cpu per & to
            time ~ spent ~ calculation|function|method|code|loop|serialization|rendering
            twice|x|times ~ as much {cpu|time} & {each|every|per} request, same {query|request|work} ~ take
        """,
        hints="slower, {seq|sequential|table} scan, benchmark, 变慢, latency ~ $rising, response time ~ $rising",
        fixes="add ~ index, optimise, optimize, run analyze, batch ~ query",
        gauges=(Gauge("{query|call|span|cpu|allocation} per {request|page|call|trace}", "growth", 2, 1.2, 3.0),),
    ),
    Topic(
        "exception",  # messages.py holds the exceptions themselves
        "code-fault",
        subjects="",
        decisive="""
            {latent|dormant|old|logic} bug, bug in {code|handler|function|parser}, off by one, logic error
            {code|handler|function|parser} ~ {not|never} handle ~ case|input|empty|null|value
            代码 {缺陷|bug}, 逻辑 错误
        """,
        strong="""
            {unhandled|uncaught} {exception|error|rejection|promise rejection}, {edge|corner} case, race condition
            {code|handler|function|method|parser} ~ throw|panic, {throw|raise} exception, null pointer, nil pointer
            {take|go down|follow} wrong {branch|path|turn}, {code|handler|function} ~ skip ~ step, return early
            missing {null|nil|bounds} check, 空指针, 数组 越界, 未 捕获 异常, 抛出 异常
        """,
        hints="stack trace, traceback, panic, bug, ValueError, AssertionError, Illegal {State|Argument} Exception",
        fixes="fix|patch ~ bug|handler|function, add ~ {null|nil|bounds} check",
    ),
    Topic(
        "contract",
        "api-contract-failure",
        subjects="""
            schema, contract, protobuf, proto, avro, OpenAPI, swagger, {payload|response|request|message|wire} format
            api version, serialization, deserialization, {response|payload} shape, 协议, 契约, 字段, 序列化, 报文
        """,
        named=HINT,
        decisive="""
            breaking {api|schema|} change, {schema|contract|format|protocol|api|type} {mismatch|violation}
            backward incompatible, not backward compatible, incompatible & $contract|api|format|client|payload|version
            field|property|attribute|enum|key name & rename|no longer {send|return|include|present|exist}
            {response|payload|api|json|request|schema} & field & remove|drop|change|missing|add
            {unknown|unrecognized|unrecognised|unexpected} {field|property|enum}, missing {required|} {field|property}
            $cannot {unmarshal|deserialize|deserialise}, UnrecognizedPropertyException, MismatchedInputException
            InvalidProtocolBufferException, InvalidFormatException, invalid wire type, required property
            expect ~ string|number|integer|int|array|object|boolean ~ string|number|integer|int|array|object|null
            string|number|integer|array|object ~ instead of ~ string|number|integer|array|object
            disagree & format|schema|field|type|unit, {api|endpoint|version} & deprecated|sunset|retired & $fault|410
            字段 & 改名|重命名|类型|缺失|删除|不兼容, 接口 & 不兼容, 反序列化 失败, 格式 {不一致|不匹配|变更}
            change|different|new ~ shape|format|structure|type ~ of ~ response|payload|request|message|field|event
            different version ~ schema|protocol|api|contract, format ~ $not {accept|understand|support|expect}
            expect ~ field, incompatible schema, schema ~ incompatible with, InvalidClassException, serialVersionUID
            UnknownFieldError, can not query field, AvroTypeException, {request|response} body ~ not match ~ schema
            $cannot {read|understand|parse} ~ new {response|payload|format|message|event}
            send|return && other|client|consumer|receiver|caller ~ expect
            string|number|integer|null|list|array|object ~ where ~ expected, remove|drop|rename ~ field
        """,
        strong="""
            $contract ~ change|differ, change ~ $contract|format, {different|new|unexpected|old} {format|shape}
            $cannot {parse|decode} ~ response|payload|body|message|request|json|date|event, version {skew|mismatch}
            {deserialization|unmarshal|decode|parse|validation} {error|exception|failed|failure}, field required
            unsupported {media type|version|api version}, unknown {method|magic byte}, SerializationException
            {client|consumer|caller|app} ~ expect, format change
            {removed|renamed|dropped} ~ endpoint|column|parameter && client|consumer|caller
            in {cent|seconds|millisecond|metric|utc} ~ instead of|rather than ~ dollar|millisecond|seconds|imperial
            element|attribute|field|parameter ~ not {expected|allowed|permitted}
            retire|sunset|deprecate|remove ~ schema|api version|endpoint|v1|v2
        """,
        hints="unexpected token, bad request, unprocessable entity, JSONDecodeError, {old|older} {client|app}",
        fixes="restore ~ field, compatibility {shim|layer}, accept both",
    ),
    # The code and its database disagree on a table or a column. messages.py holds how each database says so.
    Topic("schema", "api-contract-failure", subjects=""),
    Topic(
        "slip",
        "human-error",
        subjects="by hand, manual, manually, ad hoc, one off {script|command|query}, 手动, 手工, 人工",
        named=HINT,
        faulty=1.2,
        decisive="""
            {human|operator|manual} {error|mistake|slip}, by {mistake|accident}, accidentally, accidental, mistakenly
            inadvertently, unintentionally, fat finger, mistype, meant {to|for} && instead|production|prod
            wrong {terminal|context|window|tab|account|namespace|cable|script|shell|directory|kube context}
            $person & mistake|typo|forgot|skipped, prod|production ~ instead of ~ staging|test|dev
            instead of {staging|test|dev|replica|secondary}, meant {to|for} ~ staging|test|dev
            think|thought|believe ~ staging|test && prod|production
            think|thought|believe ~ staging|test|replica|secondary & $destroy|run, typo ~ command|script, 误删, 误操作
            误 {执行|将|把|改|关}, 手误, 操作失误, 人为, 不小心, 敲错, 输错, $destroy|restart|run|reboot ~ wrong
            把 ~ 当成, {without|missing|forgot} where, no where clause
            run|execute|apply|paste|target|pull ~ wrong {command|cluster|database|db|host|server|environment}
        """,
        strong="""
            $person & wrong {button|one|file|node|machine|service}, {i|we} thought {i|we} {on|in}
            $person ~ $destroy, $slip & $destroy, rm rf
            drop {table|database}, terraform destroy, kubectl delete
            $person ~ run ~ command|script|query, {skip|ignore|not follow} ~ runbook|checklist|procedure
            $person & run|execute ~ against|on|in ~ prod|production, kubectl|psql|ssh|console && by ~ $person
            my {fault|bad|mistake}, truncate|drop|delete from && psql|mysql client|by hand|console|workbench|dbeaver
            take|mistook ~ for ~ local|staging|test|replica
            context|profile|terminal|env ~ {still|} {set|point} to ~ prod|production
            delete|destroy && by ~ kubectl|console|cli
            {ran|run} ~ {twice|by hand|manually} && script|job|command|migration
            {script|command|tool} && {wrong|empty|unset} {id|list|argument|variable|input|parameter}, copy paste
            {meant|intended|supposed} {to|for} && instead|but|prod|production
            script|command|playbook ~ run with && wrong|instead of|expected
            {extra|missing} {0|digit|slash|space} & command|typed|entered, force push
            {new hire|intern|contractor} & $destroy|run, pull ~ wrong, i $destroy, sorry & my|me
        """,
        hints="typo, oops, forgot",
        fixes="restore ~ backup|snapshot, point in time {recovery|restore}",
    ),
    Topic(
        "attack",
        "security-incident",
        subjects="waf, GuardDuty, ids alert, edr, siem, falco, security {team|alert}, vulnerability, cve, bot, scraper",
        named=HINT,
        faulty=HINT,
        category="security_events",
        decisive="""
            attack, attacker, DDoS, denial of service, {syn|udp|http} flood, botnet, credential stuffing, brute force
            password spray, {sql|command|code} injection, xss, remote code execution, exploit, malware, ransomware
            ransom, {crypto|coin} {miner|mining}, cryptojacking, xmrig, mining pool, backdoor, {web|reverse} shell
            exfiltrate, exfiltration, intrusion, intruder, compromise, hacker, hacked, malicious, phishing, hijack
            {data|security} breach, account takeover, privilege escalation, break in attempt, break into, stolen
            {unauthorized|unauthorised} {access|login|user|party|person|activity}, impossible travel, jndi ldap
            leak|exposed|commit ~ credential|api key|access key|password|secret, {key|credential|password} leaked
            union select, lateral movement, command and control, deface, trojan, rootkit, 攻击, 入侵, 撞库, 暴力破解
            挖矿, 勒索, 木马, 恶意, 黑客, 盗, sql 注入, {密钥|凭证|数据} 泄露, 后门, tor exit
            flood && fake|bogus|junk|spoofed, mining ~ coin|crypto, demand for {payment|ransom|money}
            file ~ encrypted && note|bitcoin|payment|extension, or 1 1, information schema && web|app|injection|times
            sqlmap, path traversal, ssrf, vssadmin, delete shadow, lockbit, mimikatz, cobalt strike, psexec
            gbps|tbps|mpps && udp|syn|amplification|reflection|spoofed|port 11211|port 123|port 1900
        """,
        strong="""
            suspicious, tor exit, port scan, abuse, abusive, 可疑
            unknown|unfamiliar|unusual|unrecognized|foreign ~ ip|country|location|asn|process|binary|ssh key|actor
            login|sign in|logon & thousands of|distinct|many|different ~ ip|address|account|username|country
            login|sign in|logon && x|$rising && wrong password|invalid password|bad credentials
            each|every ~ try ~ different {email|username|account|password}, unknown {person|party|user} ~ access|log in
            data|record|file ~ copy|send|upload ~ {outside|external|unknown|foreign} {address|ip|server|host|account}
            {unusual|unexpected|large} {outbound|egress}, new ~ admin {user|account}|access key & nobody|unknown
            StopLogging, DeleteTrail, AttachUserPolicy
            {nobody|no one} ~ create|recognize|recognise|own|authorize ~ user|key|account|instance|role|that
            repo|repository|bucket ~ public && key|secret|token|credential, key|account|credential && unused for|dormant
            gb outbound, {never|not} seen before & ip|country|asn|user agent, pastebin, spoofed
            {ntp|dns|memcached|udp} {amplification|reflection}, residential proxy, enumeration, {etc passwd|etc shadow}
            login|logon|attempt && {account|user|username} that not exist|nonexistent|non existent
            key|account|login ~ from ~ country, {fail|failed} login & thousands|million|$rising
            {js|javascript} challenge
            key|secret|token|credential & public {repo|repository|build log|log|gist|bucket|paste}
            region|country ~ {we|team} {never|not} use, RunInstances && never|unusual|gpu|xlarge
            pool && 3333|4444|stratum tcp|hashvault|nanopool|minexmr
            single|one ~ ip|asn|user agent && % of {request|traffic}, postinstall && token|secret|env
            {one|single} {address|ip} ~ receive|download|pull ~ gb|tb, add ~ domain admin|sudoers|authorized keys
            scrubbing {center|centre}, {random|randomised|randomized} {query string|subdomain|path|user agent}
            headless {browser|chrome}, card testing, {sms|toll} {pumping|fraud}, fraud, cron ~ curl|wget
            {curl|wget} ~ sh|bash && unknown|tmp, {process|binary} ~ tmp|dev shm, kdevtmpfsi, kinsing
            metadata {endpoint|service} && credential|unexpected, mfa {fatigue|bombing|disabled}
            login ~ from ~ new {device|country|location}|two countries, dump ~ for sale|forum|dark web
            {security researcher|bug bounty} & report, typosquat
            {package|dependency|library} ~ trojaned|backdoored|tampered
            {guard duty|crowdstrike|wiz|falco} & finding|detect|flagged|alert, UnauthorizedAccess
            audit {log|logging|trail} ~ disabled|stopped|deleted|cleared
            www data|nobody|apache|tomcat ~ spawn|execute ~ sh|bash|shell|perl|python|nc, upload ~ php|jsp && post
            {not|never} in ~ repository|repo|inventory && php|jsp|binary|script|file, send ~ spam
            outbound smtp & $rising|to, new {cron|crontab} {entry|job} & fetch|download
        """,
        hints="cloudtrail",
        fixes="""
            block ~ ip|asn|source|range, revoke ~ key|credential|session, scrubbing, captcha, quarantine, 封禁
            disable|delete|rotate ~ key|user|account, {waf|firewall} rule ~ add|block, under attack mode
            {js|javascript|bot} challenge, rate limit ~ login
        """,
    ),
)
