"""Words that are about no one cause: trouble, health, denial, recovery, change."""

from .topic import Gauge

WORDS = {
    "cannot": """
        {can|could|will|would} not, unable to, {fail|failure|refuse} to, no longer, not able to, 无法, 不能, 未能
    """,
    "not": "$cannot, not, never, stop, 不, 未, 没有, 没",
    "down": """
        down, outage, unavailable, unavailability, unreachable, offline, dead, die, crash, unresponsive, gone, killed
        not {respond|answer|available|reachable|running|up|work|ready}, stop {respond|answer|work|running}, go dark
        no {response|answer|reply}, fall over, inaccessible, 宕机, 挂, 不可用, 不可达, 无响应, 崩溃, 中断, 离线, 瘫痪
        not come {up|back}, disappear, vanish, {0|no} ready {replica|pod|instance}, ready {replica|pod|instance} 0
        stop {scrape|collect|send|process|serve|accept|report|forward|consume}
    """,
    "slow": """
        slow, slower, slowly, slowness, slow down, sluggish, time out, hang, stall, stuck, freeze, delay, crawl
        {high|elevated|increased} latency, latency {spike|up|rise|jump|increase|climb|doubled|tripled|high}
        take {longer|too long|forever|seconds|minutes}, deadline exceeded, 超时, 慢, 卡住, 卡死, 卡顿
        延迟 {高|升高|飙升|增加}
    """,
    "full": """
        full, exhaust, exhaustion, saturate, saturation, max out, maxed, overload, overwhelm, pegged, deplete, depletion
        starve, starvation, run {out|low|dry}, used up, swamp, overflow, pressure, 100 %, limit {reached|exceeded|hit}
        {not|never} keep up, can not {cope|handle}, not enough, insufficient, too {many|high}, no {headroom|room}, 满
        耗尽, 用尽, 用完, 不足, 过载, 饱和, 上限, 溢出, 过高, 爆
        {at|hit} {provisioned|hard|connection} {ceiling|limit|cap}, 见底, 打满, too much, no {space|slots|capacity} left
        at 100 %, fill up, pinned {at|to} {100|max|limit}
        {at|hit|reach|over|exceed|near} {limit|capacity|max|maximum|ceiling|cap}
    """,
    "rising": """
        rise, climb, grow, growth, increase, spike, surge, jump, soar, double, triple, quadruple, skyrocket, explode
        balloon, creep, {shoot|shot|go|pile|build|ramp} up, high, higher, elevated, tenfold, 上涨, 上升, 增长, 飙升
        激增, 暴涨, 突增, 升高, 暴增, 翻倍, through roof, off charts, 涨, 增加
    """,
    "falling": """
        fall, drop, collapse, plummet, plunge, crater, tank, decline, low, sank, 下降, 下跌, 骤降, 暴跌, 跌, 降至, 很低
    """,
    "wrong": """
        wrong, wrongly, incorrect, incorrectly, bad, invalid, faulty, misconfigure, misconfiguration, mismatch, typo
        stale, outdated, missing, malformed, mistaken, erroneous, 错, 有误, 无效, 缺失, 不匹配
    """,
    "errors": """
        error, err, fail, failure, exception, panic, fatal, traceback, {4|5}xx, {500|502|503|504}s
        {http|status|return|with|code} {500|502|503|504}, 失败, 报错, 异常, 错误
        {499|500|502|503|504} {rate|ratio|error|response}, to {502|503|504}
        {return|answer|respond|give|throw} {500|502|503|504}, ECONNREFUSED, ECONNRESET, ETIMEDOUT, EPIPE, EHOSTUNREACH
        {400|401|403|404|413|429|529}s, 502, 503, 504, {return|reply|answer|respond|status} {429|529}
    """,
    "fault": """
        $down, $slow, $full, $wrong, $errors, $cannot, break, degrade, degradation, impair, impairment, unhealthy
        problem, issue, trouble, fault, incident, disruption, flap, unstable, flaky, refuse, reject, deny, denied, drop
        lose, loss, abort, misbehave, malfunction, struggle, blocked, reset
        not {healthy|ok|normal|fine|valid|stable|succeed|successful|pass|reach|connect|complete|recover}
        no {successful|connection|connectivity|healthy|valid}, 故障, 问题, 拒绝, 不通, 丢失, 不正常, 不健康, 抖动, 失效
        no such, without {connectivity|connection|power}, {almost|nearly} {nothing|none|no}, {fall|drop} to {0|nothing}
        {not|never} {arrive|found|accept}, {not|never} trust, melt, interrupted
        disagree, gap in, over and over, again and again
    """,
    # Trouble that marks an onset, beside $fault.
    "alarm": """
        firing, fired, paged, alarm, burn, breach, complain, complaint, restart loop, blank page, 告警, 报警, 投诉
        {latency|p50|p90|p95|p99|response time} {above|over|exceed|rise|jump}, sev, shed load, load shedding
    """,
    "healthy": """
        fine, healthy, normal, normally, ok, okay, good, valid, stable, steady, flat, unchanged, green, nominal, clean
        correct, correctly, successfully, succeed, pass, operational, reachable, quiet, unaffected, intact, in sync
        $as-usual, as {usual|expected}, at baseline
        within {limit|range|bounds|slo|baseline|budget}, {has|plenty of} headroom
        unremarkable, negligible, {not|never} {change|move}, typical
        {all|still} up, none, 正常, 健康, 平稳, 稳定, 持平, 充足, 良好, 无变化, 没有变化, 未变, 有效期内
        idle and healthy, nothing {unusual|odd|abnormal|of note|notable|wrong}, where it normally, boring
        ordinary, at expected {level|rate}, {at|near|within} {seasonal|} norm, uneventful, calm
        {mostly|nearly|almost} idle, no {higher|different} than, {not|never} {rotate|modify|touch|restart}, same as ever
        as ever, well within, keep up, 负载 很低, 不高, 空闲, identical, {未见|未发现|没有|无} {明显|} 异常
    """,
    # A comparison with other times. It calls its subject healthy whatever follows: "same as last Tuesday".
    "as-usual": """
        {same as|level with|in line with|on par with|similar to|match} {last|any|every|usual|yesterday|before|forecast}
        where {it|they} {always|usually}, like {any|every} other, as on any
        {flat|normal|unchanged|typical|steady} {week|day|vs|versus|compared|against}
        {与|和} {平时|昨天|上周|往常} {一致|相同|持平|一样}
    """,
    "ruled-out": """
        rule out, {not|never} {cause|culprit|problem|issue|reason|to blame|at fault|involved|affected|related|factor}
        not {root cause|bottleneck|responsible|impacted}, unrelated, red herring, exonerate, irrelevant, coincidence
        coincidental, nothing to with, false lead, harmless, benign, 排除, 无关, 不是 {原因|问题|根因}, 没 {有|} 问题
    """,
    "no": """
        no, none, nothing, neither, nor, without, free of, rather than, instead of, absence of, nowhere near, hardly any
        $not {find|found|see|seen|show|observe|detect} {any|}, not {due to|caused by|because of|related to|any}, 没有
        无, 未见, 未发现, 未出现, 未发生, 不是, 并非, 不存在 任何, not {single|one}
        not {think|believe|look like|seem|appear to}, 不像
    """,
    # Denials that come after what they deny: "packet loss was not seen", "looked for it and found none".
    "not-seen": "{not|never} {seen|observe|detect}",
    "found-none": "{found|saw|there} {none|nothing}, {not|never} {find|see} any",
    "plain-not": "not, never, 不, 未, 没",
    # A "no" before one of these reports a lack, not an absence of trouble.
    "lacking": "available, left, remaining, free, 可用, room, enough",
    # The same for what a thing should be doing: "none of the brokers respond".
    "working": "can, could, able to, ready, respond, answer, reachable, succeed",
    "or": "or, nor, 或",
    "scope-end": """
        when, because, after, since, so, until, and, as, while, then, once, which, causing, due to, with, except, 导致
        因为, 之后, 所以
    """,
    "hedge": """
        maybe, perhaps, possibly, might, may, suspect, suspicion, guess, theory, hunch, wonder, whether, speculate
        unconfirmed, assume, blame, rumor, rumour, 可能, 怀疑, 也许, 疑似, 猜测, 是否, think
        doubt, unlikely, first thought, initially, {thought|assumed} it, at first, could it, last time
        last {week|month|year} {incident|outage}
    """,
    "routine": """
        known {issue|noise|noisy|flake|warning}, {long|longstanding} standing, longstanding, chronic, pre existing
        background {noise|level|rate}, usual {noise|rate|level|amount}, always {there|noisy|logged|present}
        {same|like} {as|} every {day|night|week}, {as|like} always
        {logged|printed|seen|appear} {at|on} every {start|startup|boot}, deprecation warning, warn deprecated
        {seen|logged|present|firing|noisy} for {weeks|months}, {staging|sandbox} only, only {in|on} {staging|sandbox}
        一直都有, 历史遗留, 已知问题
    """,
    "recovered": """
        recover, recovery complete, resolved, restored, subside, normalise, normalize, stabilise, stabilize, mitigated
        {back|return|fall|drop} {down|} to {normal|baseline|0|healthy|usual}, back {up|online|under|below}, come back
        {error|failure|alert|timeout|symptom|problem|issue|5xx|it} {go away|end}, all clear, drained, resume
        {healthy|normal|fine|ok|green|work|succeed|flow|%|stable} again, fixed {it|issue|problem|error|everything}
        {stop|clear|end|cure|solve} {error|failure|problem|issue|outage|it}, helped, 恢复, 消失, 回落, 解决, 好转
        back {at|within}, {start|begin} {fall|drain|recover|succeed}, caught up, catch up again, 平稳 下来, 不再
        {made|make} {it|everything|thing} work, {served|serving|working} again, back above, {snap|bounce|trickle} back
        {hang|5xx|503s|502s|timeouts} gone, pick up again, back to {work|service}, {site|service|everything|we|it} back
        calm down, {就|后} 好
        {alert|timeout|symptom|problem|issue|crash|restart|it} {stop|clear|gone|cease|disappear|vanish}
        $errors {stop|clear|gone|cease|disappear|vanish|go away|ended}, stop {when|once|as soon as} we
    """,
    # Good news after a remedy, though the same words may be a symptom elsewhere.
    "relief": """
        {load|latency|cpu|lag|p95|p99|error|error rate|backlog} {drop|fall|come down|go down}, come up, unblocked
        {积压|延迟|负载|错误率} {开始|} 下降, 回升, no {more|further} $errors, no $errors since
    """,
    "persists": """
        no {effect|improvement|difference|help|relief|luck|better|recovery}, nothing changed, to no avail, persist
        {not|never} {help|fix|recover|improve|clear|stop|mitigate|resolve it|change anything|make difference}
        still {$fault|high|elevated|see|at|firing|throw|return|happen|there|above}, continue, same {error|failure}
        {error|failure|rate|latency|symptom|5xx} {unchanged|remain|same}, changed nothing
        keep {fail|crash|climb|rise|come|happen|grow}
        {made|make} {it|things} worse, 无效果, 没有效果, 未恢复, 没有恢复, 仍, 依旧, 依然, 没用, 无改善, 没有改善
        未解决, still {fail|down|$slow|bad|around|over|near|stuck|red}, no change {in|after}
        {no|not any} {better|different}, not budge, come back after, {error|failure|problem} {return|recur}, anyway
        {it|thing} worse, {not|never} helped, no change in
    """,
    "repair": """
        restart, reboot, replace, fix, repair, restore, renew, flush, bypass, recycle, bounce, recreate, correcting
        重启, 更换, 修复, 替换
    """,
    "revert": """
        roll back, rollback, revert, undo, undid, undone, back out, {roll|set|switch|put|change} {it|them|} back
        {redeploy|restore|back to} {previous|old|prior|last good|earlier|original}, downgrade, 回滚, 回退, 撤销, 还原
        改回, restore to {rev|revision|version|build|previous|prior|original}, put back
        reset to {previous|old|original}, {re|} pinned to {previous|old}, abort {rollout|canary|deploy}
        {rollout|canary} abort, re enable
        go back to {yesterday|old|previous|last|earlier}, back on {previous|old|version|build}
        切回, pinned back, {add|bring|brought} {it|them|} back, {previous|old|original} {value|setting} {apply|restore}
    """,
    "off": "{turn|switch|toggle|flip|flag|set} {it|flag|back|to|} off, disable, kill switch, 关闭, 关掉",
    "changed": """
        change, update, modify, edit, push, apply, set, lower, raise, reduce, increase, switch, flip, toggle, enable
        turn on, ramp, roll out, reload, 变更, 修改, 调整, 推送, 下发, 开启, 打开, 放量
    """,
    "since": """
        after, since, following, {start|begin|coincide|correlate} with, introduced {by|in|with}, caused by, ever since
        right after
    """,
    "elsewhere": "staging, sandbox, {dev|test|qa|preview} {environment|env|cluster}, 测试环境, 预发",
    "cosmetic": """
        {docs|documentation|comment|copy|readme|css|text|label|logging|log format} {change|} only, no op, copy change
        文案, {banner|footer|help} text, log level, 日志级别
    """,
    "widespread": """
        global, globally, fleet, {all|every} {service|host|node|region|cluster|site}, shared, 全局, 全量, 所有
        {all|every} {location|pop|edge|server|machine|instance}, worldwide, everywhere
    """,
    "person": """
        operator, engineer, admin, administrator, someone, somebody, developer, technician, contractor, intern, dba, sre
        on call, colleague, teammate, staff, employee, human, 运维, 工程师, 同事, 管理员, 值班, 有人
    """,
    "destroy": """
        delete, drop, remove, truncate, wipe, destroy, terminate, purge, overwrite, overwrote, shut down, unplug
        power off, erase, 删, 清空
    """,
    "unchanged": """
        unchanged, untouched, {not|never} {change|touch|modify|deploy|release}, {change|deploy|release|code} freeze
        identical, 无变化, 未变, 封网
    """,
    "nothing-changed": """
        {no|0} {recent|new|other|config|configuration|flag|related|} {change|deploy|deployment|release|roll out}
        nothing {change|deploy|ship|release|roll out|go out}, {change|deploy|release|code} freeze
        {没有|无} {任何|} {配置|} {发布|变更|上线|改动}
    """,
    "audience": """
        user, caller, client, visitor, customer, session, listener, viewer, player, device, shopper, subscriber, people
        rider, student, member, fan
    """,
    "brief": """
        blip, brief, briefly, momentary, transient, hiccup, self {heal|recover}, auto {resolved|recover}
        cleared {itself|by itself|on own}, {no|none} {loss|error|more|} since, 短暂, 瞬时
    """,
    "promptly": """
        within, immediately, right {after|away}, straight away, instantly, {minute|second} later, 立即, 随即, 马上
    """,
    "action": """
        $repair, mitigation, mitigate, workaround, kill, terminate, drain, resize, move to, raise, lower, disable, pause
        scaled, added, removed, stopped, cancel, swap, switch to, pin, capped, cleaned, rotated, upgraded to, 扩容, 切换
        暂停, 关闭, 清理, 调大, drained, route to, reroute, shed, throttle, skip, unblock, attached, 跳过, 杀, 限流
        摘除, 回切
    """,
    "looked": "check, verify, look, search, confirm, test, inspect, review, query, ask, compare, 检查, 确认, 排查",
    # Who gets to see a change: what makes a setting a feature flag.
    "exposure": "feature, cohort, {for|to} {all|every|half of|some|beta} $audience, % of $audience, {for|to} everyone",
    "backlog": "queue, lag, wait, in flight, pending, depth, time, size, cost, age, than, per request",
    # What may follow a word of health that describes what came before it: "DNS fine on all hosts", not "healthy host".
    "after-health": """
        on, in, at, for, from, across, throughout, during, and, with, when, while, too, so, as, all, per, now, since
        through, according, both, everywhere, here, there, over, around, under, today, whole, by, to
    """,
    # A defence is named after its threat, which need not have come.
    "threat": "xss, {sql|} injection, ddos, attack",
    "defence": "rule, filter, protection, signature",
    # Set phrases whose last word, and whose first word, means nothing of its own.
    "idiom-end": """
        {scale|drill|ramp|wind|narrow|track|break|count|cool|write} down, known good, last good, in memory, o clock
        {x|times|above|below|than|over|of|twice|double|triple|vs|versus|from} {normal|typical}, 倍 于 正常
        {lock|connection|memory|press} release, {package|yarn|cargo|poetry|gemfile} lock, time zone, type normal
        {wall|around} clock, {page|buffer|build|layer|dns} cache, red flag, {gift|tax|birth} certificate, 200 ok
        {social|ad|card} network, {traffic|request|call|order|log|query|message|sales|transaction|retry|write} volume
        {rollout|ramp|enabled|flag|traffic|rolled out|on|%} {to|at|for} 100 %, {response|next|page} token
        {run|disk|io|accept|wait} queue, {exit|tor exit} node, we changed nothing, from memory
        {deploy|account|user|screen} locked, {uk|us|mobile|phone|carrier|delivery} network, {dns|ssh|gpg} trust
        {external|synthetic|blackbox|uptime} probe, restarting failed container
        water intrusion, in flight request, $cannot open file, $defence {for|against} $threat, calm down
    """,
    "idiom-start": """
        down {from|to}, error budget, drop in, full {table|scan|text|gc|rollout|traffic|page|list|day|hour|outage}
        release {lock|connection|memory}, lock file, issue {new|token|certificate|refund}, volume of, node {js|modules}
        {host|server} {header|error}, image {upload|resize|processing}, steady {rise|climb|growth|increase}, fail over
        i o error on {post|put|patch|delete|} request
        dead letter, token bucket, 满足, 不断, 不少, 未来, 无论, 不同, crc error, demand for {payment|ransom|money}
        retry queue, will retry, {502|503|504} {ms|rps|per|%}, crash free, clock leap detected
        without {any|} {warning|notice}, no one {notice|realise|realize|knew|know}
        {could|can} {found|seen|explain}, $threat $defence, come back {empty|cold}
    """,
}

# Numbers that say whether users are hurting, whatever the cause.
SYMPTOMS = (
    Gauge(
        "{error|failure|5xx} {rate|ratio|pct|%}, 5xx, error, 错误率, 失败率, "
        "{400|401|403|404|413|429|500|502|503|504} {rate|ratio|share}",
        "share",
        0.02,
        0.01,
    ),
    Gauge("success, availability, 成功率", "share", 0.95, 0.99),
    Gauge(
        "latency, p50, p90, p95, p99, response time, duration, span, error {rate|ratio|count}, 5xx, 延迟, 耗时",
        "growth",
        1.5,
        0.7,
    ),
    Gauge("latency, p90, p95, p99, response time", "seconds", 2, 0.3),
)
