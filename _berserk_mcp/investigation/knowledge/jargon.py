"""The words of each topic's field, for evidence that no phrase foresaw.

For each topic: specialist words, of which one is a lead, and related words, of which it takes several.
Together they never weigh as much as a strong phrase.
"""

JARGON = {
    "release": (
        "buggy, code defect, stack trace new, first seen in {build|version}, 发版 后, 上线 后, 新 代码",
        """
        version, build, commit, merge, pull request, code, ship, push, bug, introduce, ever since, right after, new
        代码, 版本
        """,
    ),
    "setting": (
        "misconfigured, helm values, config {push|reload|map}, 配置 中心, nacos, apollo, consul kv, feature config",
        """
        value, default, option, property, yaml, variable, threshold, edit, changed, lowered, rule set, unset, 阈值, 修改
        改, 默认值
        """,
    ),
    "flag": (
        "feature {flag|toggle|switch|gate}, dark launch, flag {evaluation|service|default}, 功能 开关, 特性 开关",
        "feature, cohort, variant, enabled, turn on, switch on, flip, ramp, treatment, opt in, beta, segment, $off",
    ),
    "slower-code": (
        """
        backtracking, pcre, inefficient, unoptimized, time complexity, eager load, lazy load, for each {item|row|result}
        """,
        """
        slower, longer, per request, per {item|row|call}, loop, algorithm, function, code, regex, twice, used to
        same {traffic|load|work}, allocation, serializer, sort, latency, new version, than before, 耗时, 循环, 变慢
        take, now, query, plan, cpu per, sample
        """,
    ),
    "contract": (
        """
        unmarshal, deserialize, incompatible, wire format, schema registry, content type, camel case, snake case, 不兼容
        """,
        """
        field, format, shape, expect, rename, parse, payload, json, xml, enum, type, version, producer, response, api
        {not|never} {accept|understand|recognize|recognise}, string, integer, decimal, different, parameter, required
        deprecated, v1, v2, changed, validation, agree, 格式, 解析, 接口, send, read, return, number, unit, side, app
        client
        """,
    ),
    "slip": (
        """
        entered incorrectly, psql, {local|dev} copy, {two|other} {tab|terminal|window}, shell history, meant to
        intended {to|for}, mixed up, confused, misread, pasted, wrong {button|one|flag}
        not {realize|realise|notice that}, muscle memory, 当成, 搞错, 弄错, rm, 删库, 手抖
        """,
        """
        $person, $destroy, run, command, script, playbook, runbook, console, shell, ssh, typed, input, wrong, mistake
        incorrectly, instead, production, prod, decommission, maintenance, clean up, argument, 执行, 脚本, 命令, 生产
        """,
    ),
    "attack": (
        """
        outsider, adversary, threat actor, {mining|mine} {coin|crypto|monero|bitcoin}, monero, spoof, impersonate
        tamper, fake {client|account|request|user}, shellcode, skimmer, breach of, slowloris, rapid reset, wordlist
        source {address|ip}, {js|bot} challenge, combo list
        {unknown|rogue|strange} {program|process|user|admin|script|container}, AdministratorAccess, ransom note
        异地 登录, 爬虫, 刷 接口, 异常 登录, 肉鸡, 漏洞
        """,
        """
        flood, unknown, unusual, unexpected, strange, foreign, ip, asn, country, outbound, egress, download, dump, leak
        login, username, admin, root, scan, encrypted, public, thousands of, user agent, random, gbps, audit, dormant
        key, never use, bill, payment, unauthorised
        """,
    ),
    "database": (
        """
        pg stat activity, processlist, max active, max pool size, GetConnectionTimeout, threads running, checkpoint
        cl waiting, DataFileRead, knex, sequelize, npgsql, r2dbc, druid, wraparound, vacuum, bloat, filesort
        performance insights, 活跃 {会话|连接}, 全量 查询, 大 查询
        """,
        """
        query, connection, pool, session, scan, export, report, index, statement, queue, wait, free, primary, writer
        replica, load, heavy, backfill, acquire, slot, $full, 查询, 连接, 会话, 索引, 导出
        """,
    ),
    "lock": (
        """
        critical section, RWMutex, spin lock, futex, semacquire, ReentrantLock, LockSupport, pg locks, ungranted, mdl
        blocker, head of {chain|line}, gil, monitor enter, lock owner, 阻塞
        """,
        """
        wait, block, behind, hold, transaction, parked, queue, thread, goroutine, row, table, migration, ddl, alter
        same row, commit, serialize, acquire, exclusive, stuck, session, 事务, 等待
        """,
    ),
    "cache": (
        """
        keyspace miss, cache {node|key|tier|layer|warm}, warm up, origin {shield|fetch}, invalidation, lru, 过期 key
        offload, cache control, vary header, surrogate key, 缓存 节点, 大 key
        """,
        """
        hit, miss, cold, warm, ttl, evict, flush, empty, stale, old, invalidate, origin, served, key, expired, restart
        replaced, shard, from memory, purge, 命中, 重启
        """,
    ),
    "records": (
        """
        amcheck, invariant violated, half written, partially written, overwritten, malformed {record|row}, fsck
        gibberish, unreadable, double encoded, zeroed, nul bytes, dangling, orphaned, collation, integrity, scrub, 串号
        错位
        """,
        """
        row, record, data, file, duplicate, missing, wrong, differ, differently, mismatch, null, garbage, written
        read back, index, unique, total, balance, bytes, truncated, encoding, inconsistent, page, 数据, 记录, 重复
        """,
    ),
    "broker": (
        """
        consumer group, committed offset, records lag, isr, zookeeper, visibility timeout, prefetch, nack, iterator age
        sidekiq, celery, subscription backlog, flow control
        """,
        """
        queue, message, event, publish, subscriber, producer, consume, deliver, receive, offset, partition, lag, behind
        backlog, worker, job, ack, depth, pile up, unprocessed, million, waiting, 队列, 延迟, 投递
        """,
    ),
    "volume": (
        """
        file {server|share}, nas, lun, multipath, scsi, jbd2, smartctl, gp2, gp3, VolumeQueueLength, await, WALWrite
        block device, storage {array|controller|backend}, placement group, 读写 延迟, 磁盘 io, 只读
        """,
        "disk, write, read, io, i o, drive, device, sector, attach, latency, seconds, sda, flush, shared, 磁盘, 读写",
    ),
    "failover": (
        """
        {new|now} {primary|writer|master}, topology change, rejoin, pg rewind, stonith, promoted, demoted, take over
        orchestrator, sentinel, active passive, gtid, diverged, {old|former} {primary|master}, 新 主, 旧 主, 切 主
        升 主, 主从 不一致
        """,
        """
        primary, replica, secondary, writer, master, leader, switch, backup, quorum, election, behind, lag, write, site
        never received, read only, both, restore, 切换, 主库, 从库
        """,
    ),
    "network": (
        """
        packet drop count, dbm, duplex, asn path, next hop, peering, transit provider, bfd, stp, syn sent, icmp, tcpdump
        pmtu, mss, ping s, df bit, jumbo frame, vxlan, ipsec, tgw, snat, cable, 网线, 光模块, 带宽, 运营商 线路
        """,
        """
        route, link, switch, router, port, hop, path, loss, drop, between, tcp, udp, interface, reach, unreachable, rtt
        bandwidth, partition, flap, connection reset, cross, rule, 连通, 路由, 端口, 连接, 抖动, 丢
        """,
    ),
    "dns": (
        """
        dig, authoritative, soa, glue record, ns record, aaaa, search domain, nodelocal, whois, delegation, trust chain
        anycast resolver, negative cache, ttl expired, 解析 记录, 解析 失败, 解析 超时
        """,
        """
        name, hostname, domain, lookup, look up, resolve, resolved, resolution, record, zone, ttl, address, ip, point to
        not found, 解析, 主机名
        """,
    ),
    "certificate": (
        """
        cross signed, intermediate, CAfile, cacerts, leaf, openssl, pem, crt, crl, sni, cipher suite, not after
        cert manager, not secure, padlock, curl 60, root store, pinning, subject alternative, 根 证书, 不安全, s client
        verify error, wildcard, ct log
        """,
        """
        chain, root, handshake, trust, verify, verification, expired, expiry, renew, https, browser, warn, secure, ca
        issuer
        """,
    ),
    "credential": (
        """
        kid, bearer, AssumeRole, sts, keytab, refresh token, vault lease, invalid session, session invalid, scope, mfa
        验签, 签名 错误, token 失效
        """,
        """
        login, log in, sign in, session, secret, key, role, policy, access, denied, reject, rotate, changed, old
        invalid, signature, expired, grant, allowed, accept, account, 登录, 失效
        """,
    ),
    "proxy": (
        """
        server template, upstream {block|pool|list}, connection draining, round robin, least conn, HealthyHostCount, xds
        api gateway, listener rule, virtual server, deregistration, ELB 5xx
        """,
        """
        backend, target, upstream, gateway, health check, route, distribute, weight, listener, 502, 503, pool, removed
        idle, forward, keep alive, sticky, registered, 后端, 网关, 转发, 健康 检查
        """,
    ),
    "callee": (
        """
        backend return, owning team, their {service|api|team}, fan out, connection refused, ECONNREFUSED, no endpoint
        对方 服务, 被调
        """,
        "call, service, rpc, grpc, client, span, wait, answer, respond, return, team, depend, $down, 服务, 接口",
    ),
    "vendor": (
        """
        their {support|status|system|side|engineer}, many {merchant|tenant}, other {merchant|company}, upstream provider
        {company|service} we {use|buy}, outside {company|service|party}, 对方
        """,
        """
        their, company, support, status, ticket, api, https, com, bank, sms, email, acknowledge, affected, eta, they
        external
        """,
    ),
    "retry": (
        """
        back off, jitter, retry {budget|policy|count}, stampede, in waves, dial again, amplification, self sustaining
        congestion collapse, vicious {cycle|circle}, repeat of, resubmit, wasted work, load shed, hedged request
        re queue, 雪崩, 反复 请求, 重复 请求
        """,
        """
        attempt, again, repeat, same {request|moment|time}, duplicate, wave, loop, client, traffic, load, multiply
        immediately, 不断, 客户端, 重复, 反复, 倍
        """,
    ),
    "memory": (
        """
        heap dump, retained, xmx, cgroup limit, exit {code|} 137, straight line, anon rss, swapping, unbounded
        allocation failure, 堆 内存, 老年代, 元空间
        """,
        "grow, limit, killed, leak, usage, steadily, until, restart, per hour, $rising, 上涨, 占用",
    ),
    "cpu": (
        "cfs throttled, throttled periods, all cores",
        "core, busy, spin, usage, limit, throttle",
    ),
    "disk": (
        "df h, logrotate, wal {directory|growth|pile}",
        "space, usage, fill, log, gb, free, used, partition",
    ),
    "handles": (
        "nofile, nproc, lsof, pthread create, pid max, time wait",
        "thread, socket, limit, all, used, leak",
    ),
    "pod": (
        """
        calico, cilium, flannel, kube {system|dns|controller}, node {selector|role|pool}, toleration, pdb, initial delay
        apiserver, crd, finalizer, PriorityClass, ResourceQuota, EndpointSlice, karpenter, topology spread, pod 状态
        污点, 亲和
        """,
        """
        ready, pending, probe, schedule, evict, restart, node, cluster, namespace, label, replica, terminating, drain
        endpoint, request, upgrade, place, 集群, 节点
        """,
    ),
    "image": (
        """
        digest, arm64, aarch64, musl, seccomp, apparmor, cgroup v2, shim, docker hub, quay, snapshotter, distroless
        镜像 仓库
        """,
        """
        image, pull, tag, registry, layer, runtime, built, architecture, arm, x86, start, exit, binary, download
        manifest, 拉取, 启动
        """,
    ),
    "machine": (
        """
        bmc, idrac, ilo, firmware, bios, nmi, dmesg, chassis, host maintenance, live migration, physical, ups, sel
        vcenter, vmotion, 物理 故障, 主板, 掉线
        """,
        """
        $down, power, reboot, lose, disappear, vanish, rebooted, underlying, virtual, console, heartbeat, 断电, 重启
        失联
        """,
    ),
    "zone": (
        "facility, data hall, substation, multi az, $cloud-region, health dashboard",
        "entire, whole, everything, all service, cloud, aws, gcp, azure, power, location, site, across, 整体, 整个",
    ),
    "clock": (
        "stratum, monotonic, nbf, iat, timedatectl, rtc, tsc, clocksource, what time, utc offset, wall time, timex",
        """
        time, timestamp, ahead, behind, future, drift, skew, sync, offset, disagree, before they, backward, date, 时间
        """,
    ),
    "demand": (
        """
        headroom, forecast, provisioned for, planned for, sized for, capacity plan, seasonal, undersized, scale ceiling
        maximum {number of|} {instance|replica|server|node}, never {add|scale}, month over month, 预估, asg
        desired capacity
        """,
        """
        more, user, shopper, visitor, customer, sale, peak, growth, grow, usage, launch, event, campaign, handle, scale
        maximum, times, planned, expected, overload, load, busy, 活动, 用户, provision, enough, holiday, max
        """,
    ),
    "telemetry": (
        """
        absent, nodata, sending queue, tsdb, scrape target, series, sampling, ingester, splunk, new relic
        {not|never} see {any|} metric, 监控 数据, 上报
        """,
        """
        metric, log, trace, dashboard, graph, agent, ingest, gap, blank, silent, missing, see, visibility, data, export
        flat line, 指标, 日志, 看板
        """,
    ),
}
