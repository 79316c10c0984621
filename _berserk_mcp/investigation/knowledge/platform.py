"""Causes in what the services run on: resources, orchestration, machines, time and telemetry."""

from .topic import HINT, RARELY_NAMED, STRONG, Gauge, Topic

TOPICS = (
    Topic(
        "memory",
        "resource-exhaustion",
        subjects="memory, mem, heap, rss, ram, working set, swap, metaspace, old gen, gc, garbage collection, 内存",
        faulty=1.2,
        decisive="""
            out of memory, oom, OOMKill, OOMKiller, {memory|heap|goroutine|thread} leak, leak ~ memory, $memory & $full
            $cannot allocate memory, java heap space, gc overhead limit, MemoryError, bad alloc, allowed memory size
            $memory & $rising & steadily|until|linearly|monotonically|unbounded|never|continuously|keep|持续
            heap dump & retain|dominate|hold, exceed ~ memory, 内存 {泄漏|泄露}, killed & $memory
            {heap|memory} limit allocation failed
            {老年代|堆} & 上涨|满|增长, 只增不减, runtime out of memory, Killed process && anon rss|total vm, GC thrash
        """,
        strong="""
            $memory ~ $rising, full gc, {gc|garbage collection} {pause|thrash}, thrash, sawtooth, stop world
            $memory && straight line|linear|never {fall|come down|released|freed}|only {go up|grow}, pause full
            g1 {compaction|evacuation failure}, to space exhausted, concurrent mode failure, ineffective mark compact
        """,
        fixes="raise|increase|double|bump ~ memory|heap, fix ~ leak",
        gauges=(
            Gauge("memory, mem, heap, rss, ram, working set, old gen, 内存", "share", 0.9, 0.7, 2.5),
            Gauge("memory, mem, heap, rss, working set, 内存", "growth", 1.8, 1.15),
            Gauge("oom {kill|killed|event}", "value", 1, 0, 3.0),
        ),
    ),
    Topic(
        "cpu",
        "resource-exhaustion",
        subjects="cpu, load average, processor {time|usage}, 处理器",
        faulty=HINT,
        decisive="""
            cpu ~ exhaust|exhaustion|starve|starvation|saturate|saturation|耗尽, out of cpu, cpu credit & $full|0
        """,
        strong="$cpu & $full|throttle|pinned, $cpu ~ $rising, high cpu, {busy|infinite} loop, runaway process, 死循环",
        fixes="raise|increase|remove ~ cpu limit, cpu limit ~ to",
        gauges=(
            Gauge("cpu", "share", 0.9, 0.7),
            Gauge("cpu, load average", "growth", 2.5, 1.3),
            Gauge("cpu throttle, throttled period, cfs throttle", "share", 0.3, 0.05, 2.5),
        ),
    ),
    Topic(
        "disk",
        "resource-exhaustion",
        subjects="disk, disk space, free space, inode, ephemeral storage, 磁盘",
        faulty=HINT,
        decisive="""
            no space left, no {free|disk} space, out of {disk|space|inode}, $disk & $full, not enough space, low disk
            {volume|partition|file system|storage|drive} ~ full|fill up|filled, fill ~ disk|volume|partition|file system
            flood stage, disk watermark, 空间 不足, 写满, no room ~ write|disk|log, {disk|storage} quota exceeded
            DiskFull, could not extend file, use|take|eat ~ all ~ space
        """,
        strong="disk {usage|used} ~ $rising, log rotation|logrotate & $fault|not|disabled",
        fixes="""
            free ~ space|disk, delete|clean|prune|truncate ~ log|file, expand|grow|resize|extend ~ disk|volume, 清理
        """,
        gauges=(Gauge("disk, inode, {volume|file system|storage} {usage|used}, df, 磁盘", "share", 0.95, 0.8, 2.5),),
    ),
    Topic(
        "handles",
        "resource-exhaustion",
        subjects="""
            file {descriptor|handle}, descriptor, fd, open file, ulimit, ephemeral port, goroutine
            {thread|socket} count, 句柄, 文件描述符
        """,
        faulty=1.2,
        decisive="""
            too many open files, $handles & $full|leak, unable to create {new|} native thread, port exhaustion
            out of {thread|port|socket|pid|file descriptor|resource}, can not assign requested address, can not fork
            resource {exhaustion|starvation}
        """,
        strong="conntrack & $full|max, $handles ~ $rising, close wait, use ~ all ~ $handles",
        fixes="raise|increase ~ ulimit|nofile|$handles",
        gauges=(
            Gauge("fd, file descriptor, open file, 句柄", "share", 0.9, 0.7, 2.5),
            Gauge("fd, file descriptor, open file, goroutine, socket, thread count", "growth", 3, 1.3),
        ),
    ),
    Topic(
        "workers",  # they run out whenever anything that they call is slow, so this is seldom the cause
        "resource-exhaustion",
        subjects="{thread|worker} pool, all {thread|worker}, max children, RejectedExecutionException, 线程池",
        named=HINT,
        faulty=1.3,
        gauges=(Gauge("thread, worker", "share", 0.9, 0.7, 1.3),),
    ),
    Topic(
        "process",
        "process-down",
        subjects="daemon, systemd, systemctl, supervisord, {main|master|server|worker} process, 进程",
        faulty=HINT,
        decisive="""
            {process|daemon} {not running|no longer running|gone|dead|die|killed|crash|freeze|suspended|not exist}
            {process|daemon} {stopped|exit|terminated} {unexpectedly|abnormally|and never|and not}, kill {9|stop} ~ pid
            sigstop, inactive dead, {nothing|no process} listen, 进程 ~ 挂|退出|被杀|不存在|崩溃|假死|没有 运行|停止
        """,
        strong="""
            {process|daemon} {stopped|exit|terminated|hang}, {kill|stopped|freeze|suspended} {process|daemon}
            {service|server|app|worker|unit} {not running|stopped and|shut down}, {systemctl|docker} {stop|kill|pause}
            keep {crash|die|exit}, crash {repeatedly|again and again|over and over|every|on start}, kill 9, pkill
            {process|daemon|service} ~ crash loop|restart loop, {no|not} {longer|} listen on, {zombie|defunct} process
            {never|not} {started|restarted} again, {state|status} t stopped, 反复 崩溃, 服务 {停止|没有 启动|未 启动}
        """,
        hints="connection refused, crash, sigterm, sigkill, sigsegv, sigabrt, segfault",
        fixes="start ~ process|daemon|service, start ~ again, systemctl start, sigcont, resume ~ process, 拉起",
    ),
    Topic(
        "pod",
        "kubernetes-failure",
        subjects="""
            kubernetes, k8s, pod, kubelet, kube {scheduler|apiserver|proxy}, etcd, control plane, StatefulSet, DaemonSet
            ReplicaSet, {liveness|readiness|startup} {probe|check}, admission webhook, cni, taint, affinity, 探针, 调度
        """,
        faulty=1.2,
        decisive="""
            unschedulable, nodes available && insufficient|taint|affinity|selector|not match, untolerated taint
            FailedScheduling, pod ~ {stuck|remain|stay|sit} {in|} pending|pending, $not {schedule|place} ~ pod
            pod ~ $not {schedule|place}, not match ~ affinity|selector, failed calling webhook
            admission webhook & $fault, no node ~ fit|match, disruption budget & block|violate
            etcd|control plane|apiserver & $down|quorum|$slow|no leader, $cannot assign ~ ip ~ container|pod
            PLEG not healthy, probe ~ kill|restart, 调度 失败, 无法 调度
            scheduler & $cannot {find|place|schedule}|no node, probe && before ~ finish|ready|start ~ start|up|load|warm
            {kube|kubernetes} {api server|apiserver} & $fault, mvcc database space exceeded
            exceeded quota && pod|namespace, too many pods, no node ~ room|capacity|space|enough && pod
            {liveness|readiness|startup} {probe|check} & kill|too {short|strict|aggressive|early|low}|$wrong
        """,
        strong="""
            crash loop, CrashLoopBackOff, restart loop, back off restarting, pod ~ evict|eviction|preempt, evict ~ pod
            pod & {keep|constantly|repeatedly} restart|restart {repeatedly|constantly|every|over and over}
            probe ~ $errors
            pending pod, pod ~ {not|never} {become|} ready, service ~ no endpoint, {反复|频繁|不断} 重启, 驱逐
            {liveness|readiness|startup} {probe|check} & $fault|restart, 探针 & 失败|超时
            network plugin & $fault|not ready, no {pod disruption budget|pdb}, node pool upgrade
            {cluster|control plane} upgrade && $fault, stuck {in|} terminating, ContainerCreating & stuck|minute
            {ip|address} & $full && cni|subnet|pod|eni, {requests|request} too {high|large} & pod|cpu|memory
            {cluster autoscaler|karpenter} & $fault, network policy && pod|namespace
        """,
        hints="pod|container ~ restart, cordon",
        fixes="relax|raise|increase|fix|add|remove ~ probe|initial delay|toleration|taint|affinity|webhook, uncordon",
        gauges=(Gauge("restart, restart count", "value", 3, 0, 0.8),),
    ),
    Topic(
        "image",
        "container-failure",
        subjects="""
            container, docker, dockerd, containerd, runc, cri o, podman, {container|docker|base} image, image {tag|pull}
            {image|container|docker} registry, ecr, gcr, harbor, entry point, dockerfile, 镜像, 容器
        """,
        named=0.35,
        faulty=1.3,
        decisive="""
            $cannot pull, image pull & $fault|back off, pull ~ image & $fault, image ~ $cannot pull, manifest unknown
            image|tag|manifest ~ not {found|exist}, no matching manifest, exec format error
            pull {access denied|rate limit}, oci runtime, executable file not found
            {container runtime|containerd|dockerd|docker daemon|runc} & $fault
            entry point & $fault|not found|no such file, {wrong|incompatible} {cpu|} architecture, standard init linux
            {bad|broken|corrupt|missing|wrong} {container|docker|base|} image, $cannot {create|start} ~ container|shim
            error while loading shared libraries, overlay2|overlayfs & $fault, CannotPullContainerError
            镜像 & 拉取|不存在 & 失败|不存在|超时, 拉取 镜像 失败, 容器 ~ 无法 启动|启动 失败, 镜像 不存在
            toomanyrequests && pull, no such image, failed to {extract|register} layer, repository not exist
            ImageNotFound, exec ~ no such file
        """,
        strong="""
            container ~ $not start|exit immediately, registry & $fault|429 && image|pull, glibc ~ not found
            image & arm64|amd64|aarch64, image|tag ~ deleted|garbage collected|pruned|overwritten
        """,
        fixes="rebuild|repush|retag|pin|push ~ image|digest|tag, registry mirror",
    ),
    Topic(
        "machine",
        "infrastructure-failure",
        subjects="""
            host, node, machine, vm, hypervisor, hardware, ec2, bare metal, rack, kernel, motherboard, psu, dimm, ipmi
            {physical|} server, instance, power supply, esxi, 主机, 宿主机, 物理机, 服务器, 硬件, 机器, 节点, 虚拟机
            esx, guest, pdu
        """,
        named=0.15,
        faulty=HINT,
        decisive="""
            hardware & $fault, kernel {panic|oops|bug}, machine check, mce, {ecc|edac|dimm} & $errors|uncorrectable
            {uncorrectable|uncorrected} {memory|ecc|} error, {system|instance} status check & $fault, soft lockup
            power supply|psu|pdu|motherboard|fan|hypervisor|dimm & $fault, overheat, thermal {shutdown|throttling|trip}
            {host|machine|vm|physical server|rack} {crash|die|dead|failure|go down|go offline|down|lose power|freeze}
            {server|node|instance} {die|dead|lose power|power off|failure}, unexpected|unexpectedly & reboot
            instance|host & retirement|retired, {underlying|degraded|faulty|failed} {host|hardware|machine}
            pdu|rack|power feed & breaker|fuse|trip|power off
            {bad|faulty|failing} {ram|memory module|dimm|cpu}, fallen off bus, 硬件 故障, 内核 崩溃, 电源 故障
            宿主机|物理机|服务器|主机|虚拟机 ~ 宕机|故障|掉电|失联, nvrm xid, hardware error, nmi watchdog
            {host|compute} error && instance|vm|gce, kernel oops, cpu {temperature|temp} & above|critical, psod
            {system|host|server} halted, ierr, caterr
            purple screen, blue screen, bsod, multi bit error, $machine ~ $not {power on|boot}
            instance & status check & $fault
        """,
        strong="""
            node|host|machine|vm|instance|server ~ go down|offline|unresponsive|crash|not ready|reboot|stop respond
            stopped posting node status, spot & interrupt|interruption|reclaim|terminate
            power {loss|failure|outage|cut}, noisy neighbor, {cpu steal|steal time}, lose power
            {host|machine|vm|hypervisor} ~ $down|failed, node|host|machine|server ~ disappear|vanish
            guest|vm ~ restarted by ha|migrated, scheduled {event|maintenance} & instance|host, host maintenance
            {nic|raid controller|bbu|cpu} {failure|failed|fault}, kernel & hang|freeze|lockup, 机器 ~ 宕机
            only ~ {one|single} {host|node|machine|rack} && $fault
            all|every ~ {one|single|same} {host|node|machine|rack} & $fault
        """,
        fixes="""
            replace|drain|cordon|evacuate|power cycle ~ $machine, move|migrate ~ {another|new|other|healthy} $machine
            drained ~ $machine, cordon
        """,
    ),
    Topic(
        "zone",
        "regional-failure",
        subjects="""
            region, regional, availability zone, az, zone, zonal, data {center|centre}, 可用区, 机房, 地域, 区域
            数据中心
        """,
        named=0.4,
        faulty=1.5,
        decisive="""
            $zone {wide|} {outage|failure|down|offline|impairment|impaired|unavailable|go down|go dark|lose|loss|event}
            $zone {go offline|unreachable}, {lose|loss of} {entire|whole|one|} $zone, outage ~ in|across ~ $zone
            {entire|whole} $zone & $fault, $zone & power|cooling|fire|flood|hurricane|earthquake|generator
            all|every|everything|multiple|several ~ {in|across} {one|single|that|same|} $zone & $fault
            all|every|everything|multiple|several ~ in $cloud-region & $fault, $cloud-region & outage|power|cooling
            other {region|zone|az|data center} ~ healthy|fine|unaffected|normal|ok
            single {az|availability zone} & $fault
            aws|gcp|azure|google cloud|cloud provider & $zone|$cloud-region & $fault
            可用区|机房|地域|区域|数据中心 ~ 故障|断电|不可用|中断|宕机|火灾, 其他 {可用区|机房|地域|区域} ~ 正常
            utility power, {power|cooling} & facility|building|campus|hall, chiller, generator & $fault|not
            $zone & temperature|thermal|water|smoke, {every one|everything|all of them} in $cloud-region
        """,
        strong="""
            {only|confined to|limited to|isolated to} {in|} {one|single|} {$zone|$cloud-region} && $fault
            $cloud-region ~ $down|impaired|degraded, all in {$cloud-region|one zone|one az|same zone|same az}
            {error|failure} by {zone|az|region}, {site|facility|building} & shut down|evacuate|flood|fire|water|power
            alert ~ all from, multiple|several|many|unrelated ~ {aws|cloud|managed} service & $fault
            only & $zone & affected, {every|all} {instance|node|vm|host|service|thing} in $cloud-region
            multiple {product|service} ~ impacted|affected && $cloud-region|$zone
            $cloud-region & impacted|affected|unreachable|connectivity, {other|remaining} {zone|az|region} ~ serve|take
            $zone & evacuate|shift away, alert across ~ service && $cloud-region|$zone
        """,
        hints="health {event|dashboard}",
        fixes="""
            shift|move|route|fail over|drain ~ $zone|$cloud-region, evacuate, zonal shift, 切流
            drained ~ $zone|$cloud-region
        """,
    ),
    Topic(
        "clock",
        "clock-failure",
        subjects="""
            clock, ntp, ntpd, chrony, chronyd, timesyncd, ptp, {system|server|host} time, time {sync|source|server}
            time {synchronization|synchronisation}, 时钟, 时间 同步, 系统 时间, 服务器 时间
        """,
        named=RARELY_NAMED,
        faulty=3.0,
        decisive="""
            $clock & skew|drift|ahead|behind|off by|jump|backward|step|out of sync|differ|disagree|unsynchronized|fast
            time {skew|drift|jump}, time ~ backward|out of sync, leap second, RequestTimeTooSkewed, $clock ~ minutes off
            {token|jwt|assertion|ticket} ~ not yet valid|not valid yet|used before issued, ImmatureSignature
            timestamp|iat|nbf|issued ~ in future, $clock & {not|never} {sync|synchronized|synchronised|running}
            $clock & 偏差|漂移|回拨|不同步|不一致|快|偏移, 闰秒, {different|wrong} time & host|server|node|machine
            比 ~ 时间 ~ 快|慢, 时间 ~ 不准|相差, timex {offset|sync}
        """,
        strong="""
            negative {duration|latency|elapsed}, timestamp ~ out of order|too {old|far}|skew
            time ~ $machine ~ wrong|off, request time ~ current time
            $machine & disagree ~ time, date ~ $machine ~ $wrong, $machine {date|time} $wrong
            think ~ it ~ yesterday|tomorrow|1970|next year|different {day|time}, daylight saving
            dst {change|switch|transition}, 时间戳 ~ 超出|过期|无效|偏差
            timestamp ~ outside|out of {range|window}|expired
            expired|finish|end|receive ~ before {it|they} ~ granted|issued|start|sent|created
            {ntp|123} && firewall|blocked|udp 123
            {resume|restore|migrate} && snapshot|suspend|live migration && time|clock
            {totp|otp|one time} {code|password} & reject|invalid && time|second, future dated
            {year|date} & 1970|2038|2106, leap {day|year}, feb 29, {backwards|backward} && snowflake|id|timestamp
        """,
        hints="not yet valid, signature expired",
        fixes="resync, resynchronize, makestep, ntpdate, sync|step|correct ~ clock|time, 校时",
        gauges=(Gauge("$clock {offset|skew|drift}, skew, drift, offset {ms|s|sec|seconds}", "seconds", 1, 0.2, 3.0),),
    ),
    Topic(
        "demand",
        "capacity-planning",
        subjects="""
            traffic, demand, capacity, autoscaler, autoscaling, hpa, quota, request {rate|volume}, 流量, 容量, 配额
        """,
        faulty=0.3,
        unless=("database", "cache", "retry"),
        decisive="""
            {under|not enough|insufficient|out of|beyond|exceed|over|lack of} {provisioned|planned|} capacity
            under {provisioned|sized}, outgrow, outgrew, demand|traffic|load ~ exceed|outstrip|outpace|outrun|beyond
            autoscaler|autoscaling|hpa|asg|scale|replica & {at|hit|reach} {max|maximum|limit|ceiling|cap}|max out|maxed
            max replicas & reach|hit|at|pinned, TooManyReplicas, InsufficientInstanceCapacity
            quota & $full|exceed|reach
            more ~ traffic|user|request|load|demand ~ than & plan|provision|handle|forecast|size|expect|capacity
            {sized|provisioned|planned|load tested} for && $rising|x|peak|actual, {above|exceed|over|x} forecast
            {not enough|too few} {server|instance|worker|machine}, $cannot scale, record {traffic|demand|high}
            容量 不足, 扩容 & 上限|不及, 超出 ~ 容量|预估|预期, 配额 & $full
            more ~ than ~ {can|could} {handle|serve|cope|take}
            times|x ~ {what we|} {planned|provisioned|expected|forecast}
            more ~ than ~ built|designed|sized|planned|provisioned
            {vcpu|instance|account|service} {limit|quota} exceeded, ReservedConcurrentExecutions
            concurrency limit & reach|hit|exceed, desired & max, $not provision ~ enough
            demand|traffic ~ higher than ~ capacity
        """,
        strong="""
            {traffic|demand|request rate|request volume|rps|qps|user|signup|load|流量|请求量} ~ $rising
            {surge|spike|influx|flood|rush} {in|of} {traffic|demand|user|request|visitor|customer|order}, at capacity
            black friday, cyber monday, flash sale, viral, {marketing|email|tv|ad} {campaign|blast|spot}, on sale
            organic {growth|traffic}, peak {traffic|load|demand}, 大促, 秒杀, 双十一, 高峰, presale, ticket sale
            launch day, {previous|all time} {record|peak|high}, promotion {email|start|launch}
            {push notification|email|newsletter} ~ million|all {user|customer}, ScalingLimited
            {super bowl|world cup|prime day}, 促销, 活动 {开始|上线}, {last year|previous|usual|highest} peak
            {results|election|opening|enrollment|enrolment} day, front page of
            {legitimate|genuine} {traffic|user|customer|demand}, {tv|television} {show|appearance|segment}, prime time
            first time visitor, new {user|visitor|signup} & $rising|%, holiday {peak|traffic|season|rush}, influencer
            celebrity, hacker news, {tax|filing} deadline, {big|large|new} {customer|tenant} & onboard|import|launch
            在线 人数 & $rising|倍, 访问量 & $rising|倍, concurrent {invocation|execution} limit
            {tested|benchmarked|rated} {to|for|at|up to} && per|rps|user|qps, {no|without} autoscaling
            fixed {pool|fleet|size|number} of, x ~ {maximum|peak|record|busiest}, desired ~ max|maximum|limit
            {shard|partition|throughput|license|licence} {limit|quota|cap} & reach|hit|exceed
            {lambda|function} concurrency & $full, never {seen|handled|tested} ~ load|traffic|this many
            scale|scaling ~ too slow|lag behind|not fast enough, waiting room, back to school, new year
            {storm|election|breaking} {news|night}, {month|quarter|year} end & traffic|volume|load
            migrate ~ {customer|tenant} ~ onto, {tv|radio|podcast} ad
            {rate|request|api|call|usage|daily|monthly} limit ~ exceed|reach|hit|exhaust, {sized|provisioned} for
            {most|highest|biggest|busiest} ever && $audience|traffic|rps, grow faster than
        """,
        hints="rate limit, throttle, too many requests, load shedding, 限流, promo, promotion, real {traffic|user}",
        fixes="""
            scale {up|out}, scale ~ replica|to, add ~ capacity|instance|replica|node|server, raise ~ quota|max, 扩容
            double|triple|grow ~ fleet|cluster|replica|capacity, 加 ~ 机器|实例|节点|服务器
            more ~ vm|server|instance|node|replica|pod|shard ~ added, added ~ vm|shard|pod|worker
            {max|maximum|quota|limit} ~ raised|increased|lifted
        """,
        gauges=(
            Gauge(
                "traffic, rps, qps, tps, request {rate|volume|per second}, demand, visitor, 流量, 请求量, 人数",
                "growth",
                2,
                1.3,
                STRONG,
            ),
            Gauge(
                "request, offered load, session, inbound, incoming, order, signup, "
                "{distinct|unique|active|concurrent} $audience",
                "growth",
                3,
                0,
            ),
        ),
    ),
    Topic(
        "telemetry",
        "observability-failure",
        subjects="""
            telemetry, monitoring, observability, prometheus, grafana, datadog, otel, OpenTelemetry, collector, exporter
            fluentd, fluent bit, logstash, filebeat, loki, jaeger, thanos, statsd, alertmanager, scrape, remote write
            {log|logging|metric|trace|tracing} {pipeline|agent|shipper|forwarder|backend|ingestion}, 监控, 采集, 埋点
        """,
        named=0.4,
        faulty=1.5,
        decisive="""
            metric|log|trace|span|telemetry ~ {stop|not|no longer} {arrive|flow|report|come|ingest|ship|collect|appear}
            {metric|log|trace|telemetry|graph|dashboard} {all|go|} {missing|blank|empty|silent|dark|flatline|disappear}
            {missing|lose|drop|gap in|loss of} {metric|telemetry|span|trace|data point|monitoring|log line}
            no {metric|telemetry|log|trace} ~ arrive|receive|since|ingest|report, {metric|telemetry} {gap|loss|lose}
            collector|exporter|prometheus|scrape|fluentd|fluent bit|logstash|remote write ~ $down|$errors|oom|$full|drop
            {log|logging|metric|telemetry|tracing|monitoring} {pipeline|agent|shipper|forwarder|system} & $fault
            cardinality & $rising|explosion|$full, flying blind, false {alarm|alert}, monitoring ~ $down|blind|break
            监控|指标|日志|采集 & 断点|无数据|没有数据|缺失|丢失|中断|断流, 误报
            $cannot see ~ metric|log|trace|dashboard|graph, series ~ end|stop ~ at && every|all
            gap ~ graph|dashboard|metric|chart, $telemetry & drop {data|span|sample|metric|log}
            no data {point|received|since|in|from|for|on|alert}, {show|report|say|display|state|datasource} no data
        """,
        strong="""
            {service|app|site|customer|user} {itself|} {fine|healthy|unaffected} && dashboard|metric|$telemetry|graph
            dashboard|graph ~ 0|nothing|gap|flat line|stale, absent ~ metric|up, alert ~ {not|never} fire, dead man
            no {customer|user} {impact|complaint} && dashboard|metric|$telemetry|alert
            collector|exporter|agent|scraper|shipper ~ stop|$down
            {synthetic|external|direct|manual} {check|probe|test} ~ pass|green|fine|200 && dashboard|metric|graph
            sample limit exceeded, {ingest|ingestion} & quota|limit|delay|lag && metric|log|trace|$telemetry
            metric ~ renamed, {revenue|order|sales} ~ $healthy|keep && dashboard|graph
            up 0 ~ all ~ target, {site|app|service} work for {me|us|customer|user} && still
        """,
        fixes="backfill ~ metric|log, drop ~ label",
    ),
)

WORDS = {
    "cloud-region": """
        {us|eu|ap|sa|ca|me|af|europe|asia|australia} {east|west|north|south|central|southeast|northeast}
        {us|europe|asia} {east1|east2|east4|east5|west1|west2|west3|west4|west6|west9|central1|north1|south1|southeast1}
        {east|west|central} us, {west|north} europe
    """,
}
