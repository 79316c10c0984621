"""Causes in the places where data lives and moves: databases, caches, brokers and volumes."""

from .topic import HINT, RARELY_NAMED, Gauge, Topic

TOPICS = (
    Topic(
        "database",
        "database-saturation",
        subjects="""
            database, db, postgres, PostgreSQL, pg, MySQL, MariaDB, mongo, MongoDB, oracle, sql server, mssql, rds
            aurora, cassandra, DynamoDB, cockroach, ClickHouse, spanner, vitess, PgBouncer, ProxySQL, jdbc, hikari
            {connection|conn|db} pool, 数据库, 连接池, 主库, 从库, sql, psycopg, psycopg2, ActiveRecord, sqlalchemy
            innodb, writer instance, scylla, tidb, galera, percona, cloud sql, cosmos db
        """,
        faulty=1.6,
        category="database_events",
        strained_by=("cpu", "throughput"),
        unless=("proxy",),
        decisive="""
            too many {connection|client}, remaining connection slots, max client conn, ProvisionedThroughputExceeded
            {connection|conn|db|database} pool & $full, 连接池|连接数 & $full, $database & connection & $full
            connection & pool & $slow|wait, QueuePool limit, $cannot {acquire|obtain|checkout|borrow} ~ connection
            wait ~ {for|} {free|idle|available} connection, run out of {database|db|} connection
            max connections & $full|reach|hit|exceed, ORA {00018|00020|12516}
            $database ~ overload|saturate|saturation|max out|overwhelm|at capacity|out of {headroom|capacity}|过载
            connection leak, PoolTimeout, ConnectionPoolTimeoutException, SQLTransientConnectionException
            transaction id wraparound, query wait timeout, 获取 ~ 连接 ~ 超时|失败
            connection not available && request time out, $cannot ~ connection ~ from pool, wait ~ $database connection
            $database & no {free|available|spare|} connection {left|available}, 活跃 {会话|连接} & $rising|涨
            timeout acquiring connection, timeout ~ obtaining connection from pool, max pool size reached
            pool probably full, GetConnectionTimeoutException, CannotGetJdbcConnection, connection pool cleared
            too many simultaneous queries, too many parts, request rate large, time out fetching new connection
            xid wraparound, not accepting commands to avoid wraparound
        """,
        strong="""
            $database & $full, slow query, long running query, statement timeout, query ~ pile up|queue up
            慢 {查询|sql}, pool {exhausted|exhaustion|empty|full}, no {free|idle|available} connection
            idle 0 && wait|waiting|pending, $database & cpu|load|connection|iops & $rising
            {full table|sequential|seq} scan, hot {partition|shard}, {heavy|expensive|runaway|analytics|unindexed} query
            WaitQueueTimeoutError, pool timeout, 全表扫描, {full|seq} scan, {time|latency} ~ inside|in ~ $database|query
            $database span & $slow|%, buffer {hit|pool} & $falling|to, active session & $rising, canceling statement
            max active && wait|time out, $database & {refuse|reject} ~ connection, COLLSCAN, docs examined
            {read|write} ticket & available 0|$full, queued {reader|writer}, WaitQueueFull
            ThrottlingException && DynamoDB, {buffer pool|shared buffers} & $full|thrash
            dtu|ru|rcu|wcu|acu & 100 %|$full|throttle, {read|write} capacity & $full|throttle
            {sv|backend} active && cl waiting, dead tuple & %, seq scan && million|rows, 未 走 索引
        """,
        hints="{replication|replica} lag, seconds behind {master|source}, autovacuum, temp file, 主从 延迟",
        fixes="""
            kill|cancel ~ query, raise|increase|enlarge ~ pool|max connections, add ~ read replica, resize ~ $database
            kill|terminate|cancel|stop|pause ~ export|report|batch|job|backfill, {bigger|larger} instance
            instance class, add ~ index, kill op, 杀 ~ 查询|任务|会话
        """,
        gauges=(
            Gauge("threads running, active {query|backend}", "value", 150, 10),
            Gauge("db load, average active sessions, aas", "value", 30, 2),
            Gauge("connection, conn, pool, active session, threads connected, 连接数, 连接池", "share", 0.9, 0.7, 2.5),
            Gauge("$database {cpu|load|connection}, pool {wait|pending|waiting}, threads running", "growth", 2.5, 1.3),
        ),
    ),
    Topic(
        "lock",
        "lock-contention",
        subjects="lock, locking, mutex, semaphore, latch, contention, 锁",
        named=0.9,
        decisive="""
            deadlock, livelock, {lock|mutex|latch} {wait|contention|timeout|convoy|queue|holder}, database locked
            wait|blocked|stuck|queue|contend|hang|pile ~ lock|mutex|semaphore|latch, hold ~ lock|mutex
            lock|mutex ~ hold, $cannot {acquire|obtain|take} ~ lock, {exclusive|metadata|row|table|advisory|gap} lock
            pg blocking pids, blocking {session|transaction|query|pid|chain}
            blocked by ~ transaction|session|pid|process|migration, wait event type lock, enq tx, LCK M
            ORA {00060|00054}, lock ~ {not|never} released, thread ~ blocked ~ monitor, {table|row} locked
            locked {table|row}, 死锁, 锁 {等待|竞争|冲突|超时}, {行|表|元数据} 锁, 锁表, 等待 ~ 锁, 持有 ~ 锁
            lock ~ table|row && wait|queue|block|behind|stuck
            parked|wait|blocked && mutex|critical section|semacquire|futex, LockAcquisitionException
            PessimisticLockException, CannotAcquireLock, deadlock victim, SQLITE BUSY, lock request time out
            {access|share} exclusive lock, 锁住, 分布式 锁 & 未 释放|超时
        """,
        strong="""
            idle in transaction, {long running|long|uncommitted|open} transaction, could not serialize access, hot row
            wait ~ each other, transaction & block|wait, synchronized {block|method}, 长事务, 未提交
            each ~ hold ~ other, hold ~ what ~ other need, same row & update|session|write, WriteConflict
            OptimisticLock, {wait|waiting} ~ behind ~ transaction|alter|ddl|migration|pid|session
            select ~ for update && wait|block|queue, thread dump && blocked|waiting to lock
            {lease|leader lock|lockfile|lock file} & stale|never released|held, vacuum full, reindex && block
            transactionid, wait event ~ tuple|relation|lock, innodb row lock, thread {state|} blocked
            session|query|backend|transaction ~ suspended|piled up|queued ~ behind|on|while, sch m
            {session|transaction|pid|spid} && hold && suspended|waiting|blocked, head blocker
        """,
        hints="alter table, for update, create index",
        fixes="pg {terminate|cancel} backend, kill|terminate|cancel ~ transaction|blocker|migration|pid|alter|holder",
        gauges=(Gauge("deadlock, lock {current|} {wait|waiter}, blocked {session|query|thread}", "value", 3, 0, 2.5),),
    ),
    Topic(
        "cache",
        "cache-failure",
        subjects="cache, redis, memcached, memcache, varnish, ElastiCache, valkey, hazelcast, 缓存",
        named=HINT,
        faulty=2.2,
        strained_by=("memory", "cpu"),
        decisive="""
            cache {stampede|avalanche|miss storm}, dogpile, cold cache, $cache ~ cold|empty|flush|wipe|purge|cleared
            flush|wipe|purge ~ $cache && $fault|miss|origin, flushall, flushdb, hit {rate|ratio} & $falling
            miss {rate|ratio}|cache miss & $rising, $cache & evict|eviction, maxmemory & $fault|oom|evict, CLUSTERDOWN
            redis loading dataset, key|ttl|entry ~ expired ~ same time|once|together|simultaneously
            {all|every|most} ~ request|lookup|read ~ miss ~ $cache, 缓存 {雪崩|击穿|穿透|失效}, 命中率 & $falling
            oom command not allowed, cache {cluster|tier|layer} ~ $down, RedisCommandTimeout, 缓存 & 清空|宕机|穿透
            purge {everything|all}, {full|global} purge
        """,
        strong="""
            cache miss, evicted keys, hot key, MISCONF, 热 key, 回源, fall through ~ $database|origin
            $cache ~ {never|not} {invalidate|refresh|update}, served|answered ~ from {memory|cache} & $falling
            $cache {node|instance|cluster|server|} ~ restart|replace|reboot|fail over
            origin {request|traffic|load|fetch} & $rising|x && $cache|cdn|edge|origin, {0|no} key && $cache
            key ~ expired ~ within|same, key ~ 同时 过期|集中 过期|同时 失效
            come up ~ empty|0 key, {miss|misses} & $rising|x
            ttl & same|0|identical|aligned, cache key & change|new|version|prefix
            {stale|old|wrong user} {page|response|content|price} && $cache|cdn|ttl, evictions & $rising
            {key count|dbsize|curr items} & $falling|to 0, uncacheable, bypass ~ $cache
        """,
        hints="cdn & purge|offload|hit",
        fixes="warm ~ $cache, $cache ~ warm|refill|repopulate, 预热",
        gauges=(
            Gauge("hit {rate|ratio}, cache hit, offload, 命中率", "share", 0.65, 0.85, 3.0),
            Gauge("miss {rate|ratio}", "share", 0.4, 0.15, 3.0),
        ),
    ),
    Topic(
        "records",
        "data-corruption",
        subjects="checksum, {data|referential} integrity, integrity check, consistency check, reconciliation, 对账",
        named=HINT,
        faulty=2.5,
        decisive="""
            corrupt, corruption, garbled, mojibake, bit {rot|flip}, invalid page {in block|header}
            page verification failed, torn {page|write}, disk image malformed
            damaged|mangled|scrambled|garbage|inconsistent|truncated ~ data|record|row|file|index|page|table|value
            data|record|row|file|index|page|table|balance ~ damaged|mangled|scrambled|garbage|inconsistent
            missing chunk number, marked as crashed, ORA 01578, data inconsistency, orphan {row|record}, 损坏, 脏数据
            数据 {不一致|错乱}, 乱码, 校验和, {checksum|crc|crc32|hash} {mismatch|check failed}
            sha|sha256|md5|hash|digest ~ differ|not match, checksum {failure|failed|error}, scrambled, mangled
        """,
        strong="""
            {wrong|incorrect|invalid|bad|impossible|negative} {data|record|row|balance|total|amount}, data loss
            record|row|balance|total ~ not {match|add up|reconcile}|overwritten|wrong, duplicate {row|record}
            record|row ~ {wrong|incorrect|null|invalid} value, bad magic, unexpected end of file, 对不上
            {bad|wrong|garbage|invalid|null} value ~ row|record|table|column
            other {people|user|customer} {data|address|record|value}, index|replica|copy|table ~ disagree
        """,
        fixes="reindex, rebuild ~ index|table, repair ~ row|record|table|data, restore ~ backup|snapshot, fsck",
    ),
    Topic(
        "broker",
        "messaging-failure",
        subjects="""
            kafka, RabbitMQ, rabbit, broker, sqs, pub sub, nats, pulsar, kinesis, ActiveMQ, RocketMQ, mq, amqp, topic
            message {queue|bus}, event {bus|hub}, consumer, service bus, 消息, 消费者, 消费组, mnesia
        """,
        named=HINT,
        strained_by=("memory",),
        decisive="""
            {consumer|partition|offset|kafka} lag, under replicated partition, offline partition, NotEnoughReplicas
            {not leader|leader not available|NotLeaderOrFollower}, isr & shrink|shrank|below, poison {message|pill}
            rebalance & $broker|group|loop|storm|constantly, CommitFailedException, max poll interval, OffsetOutOfRange
            broker ~ $down, dead letter|dlq & $rising|$full, queue|$broker & backlog|back up|pile up|not drain
            message ~ pile up|back up|stuck|undelivered|unacked|not {delivered|consumed|processed}, unacked message
            consumer ~ stop|stuck|stall|behind|not keep up, {memory|disk} {resource limit|} alarm && $broker|publisher
            消息|队列|消费 & 积压|堆积, 重平衡, 死信, UnknownTopicOrPartition, NoBrokersAvailable, BufferExhausted
            expiring ~ record ~ since batch creation, RecordTooLarge, local queue full, connection blocked && $broker
            {controller|broker} ~ not available, slow consumer, partitioned network && $broker, {未|待} 消费
            同一条 消息, publisher ~ blocked, high watermark && $broker
        """,
        strong="""
            queue {depth|length|size} & $rising, queue ~ $rising|stuck|$full, dead letter, dlq, redeliver, redelivery
            oldest message, $cannot publish, publisher blocked, backlog & $rising, {no|0} consumer, consumer 0
            worker|consumer ~ behind & queue|topic|stream, publish && nobody|no one|never ~ receive|consume
            queue & unprocessed|undelivered|million, ApproximateAgeOfOldestMessage, iterator age & $rising
            same {message|record|offset} ~ over and over|repeatedly|again, publish|produce|ack ~ time out
            partition ~ no leader|offline|stuck, retention ~ expired|deleted ~ message|offset, in flight message & $full
            partition ~ behind, offset & partition & $fault, event ~ $not {deliver|publish|consume}
            lag on partition, message at offset & $fault
        """,
        hints="backlog, partition, rebalance",
        fixes="""
            skip ~ message, skip|move|advance|reset ~ offset, add|scale ~ consumer, reassign ~ partition, purge ~ queue
            跳过 ~ 消息
        """,
        gauges=(
            Gauge("consumer lag, queue {depth|length}, backlog, messages {ready|visible}, unacked", "value", 5000, 100),
            Gauge("consumer lag, queue {depth|length|size}, backlog", "growth", 5, 1.3),
        ),
    ),
    Topic(
        "volume",
        "storage-failure",
        subjects="""
            storage, volume, ebs, efs, nfs, san, ceph, osd, raid, pvc, persistent {volume|disk}, iscsi, nvme, ssd, hdd
            file system, mount, object store, minio, gluster, zfs, {hard|disk} drive, csi, 存储, 云盘, 硬盘, 挂载
        """,
        named=0.5,
        faulty=1.8,
        decisive="""
            {i o|io|input output} error, read only file system, remount ~ read only|ro, $volume|disk ~ read only
            blk update request, {ext4 fs|xfs|medium} error, bad {sector|block}, {reallocated|pending} sector
            raid|array & degraded|rebuild, {disk|drive|volume|ssd} {failure|failed|failing|die|dead|fault|detached}
            {failed|failing|faulty|dead|bad} {disk|drive|ssd}, smart {error|warning|failure}, stale {nfs|} file handle
            multi attach error, $cannot {mount|attach|detach}, burst {balance|credit} & $full|0|$falling, slow {ops|osd}
            nfs server ~ not respond, {disk|io|i o|storage|volume|fsync} {read|write|} latency & $rising|$slow
            disk|$volume|io|i o|fsync ~ slow, 磁盘|硬盘|存储|云盘 & 故障|损坏|只读|坏道, io {错误|异常}, 坏盘
            write|read ~ disk|volume ~ $slow|take, {file server|file share|nas} & $fault, buffer i o error
            journal ~ abort, nvme ~ time out|reset, rejecting i o, {osd|osds} down, {volume|ebs} ~ stuck
            too many slow ops, disk|drive & array|raid & $fault, $volume {$down|degraded|impaired|detach|stuck}
        """,
        strong="""
            io wait & $rising|$full, fsync|fdatasync & take|$slow, blocked for more than, slow {disk|io}, d state
            disk|drive ~ failed|die|dead, $volume ~ degraded|impaired|detach|stuck
        """,
        hints="io wait, fsync",
        fixes="replace|swap ~ disk|drive|volume, remount, reattach, migrate|move ~ volume, raise|increase ~ iops",
        gauges=(
            Gauge("io wait", "share", 0.3, 0.1),
            Gauge("await, {disk|io|fsync|volume} {read|write|} latency, fsync", "seconds", 0.1, 0.02, 2.5),
            Gauge("disk {io|read|write}, diskio, {disk|io} {queue|time}", "growth", 4, 1.3, 1.5),
            Gauge("burst {balance|credit}", "share", 0.05, 0.4, 3.0),
        ),
    ),
    Topic(
        "throughput",
        "storage-failure",
        subjects="iops, disk {queue|throughput}, io {queue|credit}",
        named=HINT,
        faulty=1.5,
        strong="iops|disk throughput & throttle|ceiling|cap|$full",
        gauges=(Gauge("iops", "share", 0.9, 0.6),),
    ),
    Topic(
        "failover",
        "dr-failover-failure",
        subjects="""
            fail over, switch over, fail back, standby, disaster recovery, dr {site|region|drill|test|plan|cluster}
            patroni, {secondary|backup|passive|recovery} {site|region|data center|cluster}, leader election
            {replica|secondary} promotion, 主备, 主从 切换, 故障转移, 容灾, 灾备, 备库, 备机
        """,
        named=RARELY_NAMED,
        faulty=2.6,
        decisive="""
            split brain, {two|both|dual|2} {primary|master|leader}, both ~ accept write|primary|master|leader, 脑裂
            双主, {fail over|switch over|promotion|cut over|fail back} ~ $errors|stuck|stall|hang|abort|incomplete|wrong
            {fail over|switch over|promotion} ~ {not|never} {complete|finish|trigger|happen|work|start|kick in}
            {failed|botched|incomplete} {fail over|switch over|promotion}, $cannot {promote|fail over|take over}
            standby|replica|secondary ~ {not|never} {promoted|take over}, promote & stale|behind|lag|out of date
            still ~ old {primary|master|leader|writer}, {old|former|demoted} {primary|master|writer} & write|point
            $failover && read only {transaction|option|replica|mode}|diverge|missing {write|transaction}
            restore|backup ~ $errors|unusable|empty && $failover|disaster, 切换 & 失败|未完成|卡住
            {disaster recovery|dr|standby|backup|secondary} {site|region|cluster|environment} & $fault
            restore && backup & empty|corrupt|unusable|missing|incomplete|not work
        """,
        strong="""
            read only {transaction|replica|option}, not writable primary, no {primary|leader} {elected|available}
            promote & replica|standby|secondary, timeline & diverge|fork, errant {gtid|transaction}, fencing
            $since ~ $failover && $fault, rto|rpo & miss|exceed|breach
            drill|exercise|game day && promote|switch|$failover, still ~ target|point && follower|replica|demoted
            still accept ~ write, promote ~ to {master|primary|leader|writer}, {one|each} side only
            {only|exist} on one side, two versions of
            {replica|standby|secondary} ~ {too small|undersized|cold|never tested}
            runbook ~ {out of date|outdated|stale} && $failover
            {vip|endpoint|dns|cname} ~ {not|never} {move|flip|switch|update} && $failover|primary
            election & loop|flap|$cannot, lose quorum, quorum lose
        """,
        fixes="fence, fail back, repoint, manual|manually ~ promote, demote",
    ),
)
