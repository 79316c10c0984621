"""Error codes by family. A row is `code and aliases | cause | meaning | triggers | dependencies`.

Triggers and dependencies are separated by `;`, and a row may continue on an indented line. The cause is a name
from causes.py, `-` for none, and ends in `!` when the code alone is good evidence of it.
"""

ERRNO = """
EPERM 1 | auth-failure | Operation not permitted | missing capability; seccomp or SELinux policy | kernel
ENOENT 2 | - | No such file or directory | wrong path; volume or secret not mounted | file system
EIO 5 | storage-failure! | Input/output error | failing disk; detached volume | disk
EBADF 9 | - | Bad file descriptor | use of a closed file or socket | application
EAGAIN 11 EWOULDBLOCK | resource-exhaustion | Resource temporarily unavailable | thread or process limit; full
    socket buffer | kernel
ENOMEM 12 | resource-exhaustion! | Cannot allocate memory | leak; memory limit too low | host; container
EACCES 13 | auth-failure | Permission denied | wrong owner or mode; privileged port | file system
EBUSY 16 | - | Device or resource busy | mount or file still in use | file system
EEXIST 17 | - | File exists | stale lock or pid file | file system
EINVAL 22 | - | Invalid argument | bad setting; unsupported option | application
ENFILE 23 | resource-exhaustion! | Too many open files in the system | descriptor leak; fs.file-max too low | host
EMFILE 24 | resource-exhaustion! | Too many open files in the process | descriptor leak; ulimit too low | host
EFBIG 27 | resource-exhaustion! | File too large | file size limit (ulimit -f); limit of the file system | disk
ENOSPC 28 | resource-exhaustion! | No space left on device | full disk; no inodes left; inotify limit | disk
EROFS 30 | storage-failure! | Read-only file system | remounted after disk errors; read-only mount | disk
EPIPE 32 | network-failure | Broken pipe | peer closed the connection; idle timeout | peer; proxy
EDEADLK 35 | lock-contention! | Deadlock avoided | locks taken in opposite orders | application
EMSGSIZE 90 | network-failure | Message too long | MTU mismatch; oversized datagram | network
EADDRINUSE 98 | - | Address already in use | a second instance; old process still bound | host
EADDRNOTAVAIL 99 | resource-exhaustion! | Cannot assign requested address | ephemeral ports used up | host; NAT
ENETDOWN 100 | network-failure! | Network is down | interface down | network
ENETUNREACH 101 | network-failure! | Network is unreachable | missing route; IPv6 without a route | network
ECONNABORTED 103 | network-failure | Connection aborted | client timeout; local reset | peer
ECONNRESET 104 | network-failure | Connection reset by peer | peer crashed or restarted; idle connection dropped
    by a proxy or NAT | peer; proxy
ENOBUFS 105 | resource-exhaustion! | No buffer space available | socket buffers or neighbour table full | kernel
ETIMEDOUT 110 | network-failure | Connection timed out | firewall drops packets; peer overloaded | network; peer
ECONNREFUSED 111 | dependency-failure | Connection refused: nothing listens there | peer down or restarting; wrong
    host or port | peer
EHOSTDOWN 112 | infrastructure-failure! | Host is down | machine off or crashed | host
EHOSTUNREACH 113 | network-failure! | No route to host | missing route; firewall rejects; host gone | network
ESTALE 116 | storage-failure! | Stale file handle | NFS server restarted; export changed | NFS
EUCLEAN 117 | data-corruption! | Structure needs cleaning | damaged file system | disk
EDQUOT 122 | resource-exhaustion! | Disk quota exceeded | quota used up | disk
"""

DNS = """
EAI_AGAIN | dns-failure! | Temporary failure in name resolution | resolver down or overloaded | DNS
EAI_NONAME | dns-failure! | Name or service not known | record missing; wrong search domain | DNS
EAI_FAIL | dns-failure! | Permanent failure in name resolution | resolver refuses the query | DNS
ENOTFOUND | dns-failure! | The host name was not found | record missing; wrong name | DNS
NXDOMAIN | dns-failure! | The name does not exist | record deleted; domain expired | DNS
SERVFAIL ESERVFAIL | dns-failure! | The name server failed | DNSSEC fault; authoritative servers down | DNS
ERR_NAME_NOT_RESOLVED | dns-failure! | The browser could not resolve the name | record missing; resolver down | DNS
"""

HTTP = """
400 | api-contract-failure | Bad Request | the caller's format changed; stricter validation | caller
401 | auth-failure | Unauthorized: no valid credentials | token expired; key rotated | identity provider
402 | external-outage | Payment Required | account unpaid or over its plan | vendor
403 | auth-failure | Forbidden | permission removed; WAF rule | access policy; WAF
404 | - | Not Found | route removed; wrong path; missing object | router
405 | api-contract-failure | Method Not Allowed | route changed | caller
406 | api-contract-failure | Not Acceptable | no common content type | caller
407 | auth-failure | Proxy Authentication Required | proxy credentials changed | proxy
408 | - | Request Timeout | slow client; idle connection | client
409 | - | Conflict | concurrent update; duplicate request | database
410 | api-contract-failure | Gone | endpoint or API version retired | callee
412 | - | Precondition Failed | stale ETag; concurrent update | caller
413 | - | Content Too Large | body over the proxy's limit | proxy
414 | - | URI Too Long | query string over the limit | proxy
415 | api-contract-failure | Unsupported Media Type | content type changed | caller
422 | api-contract-failure | Unprocessable Content | field missing or of another type | caller
429 | capacity-planning | Too Many Requests | rate limit or quota reached; retries | rate limiter; vendor
431 | - | Request Header Fields Too Large | oversized cookie or token | proxy
499 | - | The client closed the request (nginx) | server slower than the client's timeout | upstream
500 | - | Internal Server Error | unhandled exception; failing dependency | application
501 | api-contract-failure | Not Implemented | the two ends run different versions | callee
502 | load-balancer-failure | Bad Gateway | upstream crashed or reset; keep-alive mismatch | proxy; upstream
503 | dependency-failure | Service Unavailable | no healthy backend; load shedding | upstream; load balancer
504 | dependency-failure | Gateway Timeout | upstream slower than the proxy's timeout | upstream; proxy
507 | resource-exhaustion | Insufficient Storage | full disk or quota | disk
520 | load-balancer-failure | Unknown answer from the origin (Cloudflare) | origin reset or crashed | origin
521 | dependency-failure | The origin refused the connection (Cloudflare) | origin down; firewall | origin
522 | network-failure | Connecting to the origin timed out (Cloudflare) | firewall; overload | origin
524 | dependency-failure | The origin answered too late (Cloudflare) | slow request | origin
525 | certificate-expiry! | TLS handshake with the origin failed (Cloudflare) | cipher or SNI mismatch | origin
526 | certificate-expiry! | The origin's certificate is invalid (Cloudflare) | expired or self-signed | origin
"""

GRPC = """
CANCELLED 1 CANCELED | - | The caller cancelled the call | caller timed out or shut down | caller
UNKNOWN 2 | - | An error with no status | unhandled exception in the handler | callee
INVALID_ARGUMENT 3 | api-contract-failure | The request is invalid | schema or validation changed | caller
DEADLINE_EXCEEDED 4 | dependency-failure | No answer before the deadline | slow callee; deadline too short | callee
NOT_FOUND 5 | - | The entity was not found | wrong id; replication lag | callee
ALREADY_EXISTS 6 | - | The entity already exists | a retried create | callee
PERMISSION_DENIED 7 | auth-failure | The caller lacks permission | role or policy changed | access policy
RESOURCE_EXHAUSTED 8 | capacity-planning | A quota or limit is used up | rate limit; message too large | callee
FAILED_PRECONDITION 9 | - | The system is in the wrong state | missing index or set-up step | callee
ABORTED 10 | - | Aborted by a concurrency conflict | transaction conflict | database
OUT_OF_RANGE 11 | - | Past the valid range | bad offset or page | caller
UNIMPLEMENTED 12 | api-contract-failure | The method does not exist there | version skew; wrong route | callee
INTERNAL 13 | - | An invariant broke | serialisation fault; stream reset | callee; proxy
UNAVAILABLE 14 | dependency-failure | The service cannot be reached | callee down; connection dropped | callee
DATA_LOSS 15 | data-corruption | Data is lost or damaged | checksum failure | storage
UNAUTHENTICATED 16 | auth-failure | No valid credentials | token expired or missing | identity provider
"""

SQLSTATE = """
08001 | dependency-failure | Unable to establish the connection | database down; wrong address | database
08003 | dependency-failure | The connection does not exist | use of a closed connection | pool
08004 | database-saturation | The server rejected the connection | connection limit; access rule | database
08006 | dependency-failure | Connection failure | restart; failover; network drop | database; network
08S01 | dependency-failure | Communication link failure | idle timeout; restart | database; network
22001 | - | String too long for its column | input outgrew the schema | database
22003 | - | Number out of range | integer key or sequence overflow | database
22P02 | api-contract-failure | Invalid text for the type | the caller's format changed | caller
23502 | - | Not-null violation | code and schema out of step | database
23503 | data-corruption | Foreign key violation | parent row missing | database
23505 | - | Unique violation | a retried insert; sequence out of step | database
25006 | dr-failover-failure! | Write in a read-only transaction | writing to a replica after failover | database
25P02 | - | The transaction is already aborted | an earlier error was ignored | application
28000 | auth-failure! | Invalid authorisation | role or access rule missing | database
28P01 | auth-failure! | Wrong password | password rotated | database; secret store
3D000 | configuration-change | The database does not exist | wrong name; dropped | database
40001 | lock-contention | Serialisation failure | concurrent updates of the same rows | database
40P01 | lock-contention! | Deadlock detected | rows locked in opposite orders | database
42501 | auth-failure! | Insufficient privilege | grant missing or revoked | database
42601 | - | Syntax error | bad generated SQL | application
42703 | deployment-caused | Undefined column | code and migration out of step | database
42P01 | deployment-caused | Undefined table | migration not run; table dropped | database
53100 | resource-exhaustion! | Disk full | WAL or temporary files grew | database; disk
53200 | resource-exhaustion! | Out of memory | work_mem too high; too many locks | database
53300 | database-saturation! | Too many connections | connection leak; pools too large in sum | database; pool
55P03 | lock-contention! | Lock not available | long transaction; migration | database
57014 | database-saturation | Query cancelled | statement timeout; slow plan | database
57P01 | dependency-failure | Shut down by an administrator | restart; failover | database
57P03 | dependency-failure | Cannot connect now | starting up or in recovery | database
58030 | storage-failure! | I/O error | failing volume | disk
XX001 | data-corruption! | Data corrupted | bad page; disk fault | database; disk
XX002 | data-corruption! | Index corrupted | collation change; disk fault | database
"""

MYSQL = """
1021 ER_DISK_FULL | resource-exhaustion! | Disk full | binary logs or temporary files grew | disk
1040 ER_CON_COUNT_ERROR | database-saturation! | Too many connections | leak; slow queries pile up | database; pool
1045 ER_ACCESS_DENIED_ERROR | auth-failure! | Access denied for the user | password rotated | secret store
1049 ER_BAD_DB_ERROR | configuration-change | Unknown database | wrong name; dropped | database
1054 ER_BAD_FIELD_ERROR | deployment-caused | Unknown column | code and migration out of step | database
1062 ER_DUP_ENTRY | - | Duplicate entry for a key | a retried insert; auto-increment at its maximum | database
1064 ER_PARSE_ERROR | - | SQL syntax error | bad generated SQL | application
1114 ER_RECORD_FILE_FULL | resource-exhaustion! | The table is full | disk or tablespace limit | disk
1129 ER_HOST_IS_BLOCKED | network-failure | Host blocked after connection errors | aborted connections | network
1142 ER_TABLEACCESS_DENIED_ERROR | auth-failure! | Command denied to the user | grant missing | database
1146 ER_NO_SUCH_TABLE | deployment-caused | The table does not exist | migration not run; dropped | database
1153 ER_NET_PACKET_TOO_LARGE | - | Packet over max_allowed_packet | oversized row or batch | database
1194 ER_CRASHED_ON_USAGE | data-corruption! | The table is marked as crashed | unclean shutdown | disk
1203 ER_TOO_MANY_USER_CONNECTIONS | database-saturation! | Too many connections for the user | leak | pool
1205 ER_LOCK_WAIT_TIMEOUT | lock-contention! | Lock wait timeout exceeded | long transaction; hot row | database
1213 ER_LOCK_DEADLOCK | lock-contention! | Deadlock found | rows locked in opposite orders | database
1290 ER_OPTION_PREVENTS_STATEMENT | dr-failover-failure | An option such as read-only forbids it | writing to a
    replica after failover | database
1452 ER_NO_REFERENCED_ROW_2 | data-corruption | Foreign key fails | parent row missing | database
2002 CR_CONNECTION_ERROR | dependency-failure | Cannot connect through the socket | server down | database
2003 CR_CONN_HOST_ERROR | dependency-failure | Cannot connect to the host | server down; firewall | database
2005 CR_UNKNOWN_HOST | dns-failure! | Unknown server host | name does not resolve | DNS
2006 CR_SERVER_GONE_ERROR | dependency-failure | The server has gone away | idle timeout; restart | database
2013 CR_SERVER_LOST | dependency-failure | Connection lost during a query | timeout; crash | database; network
3024 ER_QUERY_TIMEOUT | database-saturation | Maximum execution time exceeded | slow plan; overload | database
"""

TLS = """
CERT_HAS_EXPIRED ERR_CERT_DATE_INVALID SEC_ERROR_EXPIRED_CERTIFICATE certificate_expired | certificate-expiry! |
    The certificate has expired | renewal failed; expired intermediate; wrong clock | certificate authority
CERT_NOT_YET_VALID | clock-failure! | The certificate is not valid yet | the clock is behind | time source
CERTIFICATE_VERIFY_FAILED | certificate-expiry! | The certificate was not trusted | expired; chain incomplete; old
    trust store | trust store
UNABLE_TO_VERIFY_LEAF_SIGNATURE UNABLE_TO_GET_ISSUER_CERT_LOCALLY | certificate-expiry! | The chain is incomplete |
    intermediate not served | trust store
DEPTH_ZERO_SELF_SIGNED_CERT SELF_SIGNED_CERT_IN_CHAIN | certificate-expiry! | Self-signed certificate | default
    certificate served; intercepting proxy | trust store; proxy
ERR_TLS_CERT_ALTNAME_INVALID ERR_CERT_COMMON_NAME_INVALID | certificate-expiry! | The certificate is for another
    name | name missing from the certificate; no SNI | load balancer
unknown_ca ERR_CERT_AUTHORITY_INVALID | certificate-expiry! | Unknown certificate authority | authority rotated |
    trust store
CERT_REVOKED certificate_revoked | certificate-expiry! | The certificate was revoked | key leaked; mass revocation |
    certificate authority
bad_certificate | certificate-expiry! | The peer rejected our certificate | client certificate expired | peer
handshake_failure | certificate-expiry | No acceptable TLS parameters | no common cipher; no client certificate | peer
WRONG_VERSION_NUMBER | configuration-change | The peer does not speak TLS | https to a plain port | peer; proxy
"""

KUBERNETES = """
CrashLoopBackOff | kubernetes-failure | The container keeps exiting | crash at start; failing liveness probe; out of
    memory | application; configuration
OOMKilled | resource-exhaustion! | Killed at its memory limit | leak; limit too low | container
ImagePullBackOff | container-failure! | The image cannot be pulled | tag missing; registry credentials | registry
ErrImagePull | container-failure! | Pulling the image failed | tag missing; rate limit | registry
InvalidImageName | container-failure! | The image name is malformed | unfilled template | manifest
CreateContainerConfigError | configuration-change! | A referenced Secret or ConfigMap is missing | renamed key |
    manifest
CreateContainerError | container-failure! | The runtime could not create it | bad command or mount | runtime
RunContainerError ContainerCannotRun | container-failure! | The container could not start | bad entry point | image
FailedScheduling | kubernetes-failure! | No node fits the pod | requests too large; taints; affinity | scheduler
FailedCreatePodSandBox | kubernetes-failure! | The pod's sandbox failed | no addresses left; CNI fault | CNI
FailedMount | storage-failure! | A volume could not be mounted | still attached elsewhere; missing secret | volume
FailedAttachVolume | storage-failure! | A volume could not be attached | attached elsewhere; other zone | volume
ProvisioningFailed | storage-failure! | A volume could not be created | quota; storage class | CSI driver
Evicted | kubernetes-failure | The kubelet evicted the pod | memory or disk pressure | node
Unhealthy | kubernetes-failure | A probe failed | slow start; probe too strict | application
NodeNotReady | infrastructure-failure | The node stopped reporting | host or kubelet down; network | node
DiskPressure | resource-exhaustion! | The node is short of disk | logs or images pile up | node
MemoryPressure | resource-exhaustion! | The node is short of memory | overcommitted pods | node
PIDPressure | resource-exhaustion! | The node is short of process ids | thread or process leak | node
ProgressDeadlineExceeded | deployment-caused | The rollout stalled | new pods never become ready | manifest
BackoffLimitExceeded | - | The Job failed too often | the task keeps failing | application
"""

EXIT = """
0 | - | Success | the main process finished | application
1 | - | General failure | unhandled exception; bad setting | application
2 | - | Bad usage, or a Go panic | wrong arguments | application
124 | - | Stopped by timeout(1) | the command ran too long | application
125 | container-failure! | The container runtime failed | bad run option | runtime
126 | container-failure! | The command cannot be executed | not executable; wrong architecture | image
127 | container-failure! | Command not found | wrong entry point; missing library | image
130 SIGINT | - | Interrupted | Ctrl-C | operator
132 SIGILL | - | Illegal instruction | built for another CPU | image; host
134 SIGABRT | - | Aborted | failed assertion; heap limit of the runtime | application
135 SIGBUS | - | Bus error | truncated mapped file; /dev/shm full | disk
137 SIGKILL | resource-exhaustion | Killed | out of memory; did not stop in its grace period | container; kernel
139 SIGSEGV | - | Segmentation fault | bug in native code; incompatible library | application
141 SIGPIPE | - | Wrote to a closed pipe | the reader exited | peer
143 SIGTERM | - | Asked to stop | rollout; eviction; failed liveness probe | orchestrator
255 | - | Exit status out of range | ssh failure; node restart | host
"""

# Each family's rows, and the words that people and programs put before its codes.
FAMILIES = {
    "http": (HTTP, ("http", "http status", "http error", "status", "status code", "returned", "状态码", "返回")),
    "exit": (EXIT, ("exit", "exit code", "exit status", "exited with", "exited with code", "退出码")),
    "errno": (ERRNO, ("errno", "os error")),
    "dns": (DNS, ("dns", "getaddrinfo")),
    "grpc": (GRPC, ("grpc", "grpc status", "grpc code", "rpc error code", "status code")),
    "sqlstate": (SQLSTATE, ("sqlstate", "postgres", "postgresql", "pg", "pgcode")),
    "mysql": (MYSQL, ("mysql", "mysql error", "mariadb", "error", "error code", "operational error")),
    "tls": (TLS, ("tls", "ssl", "tls alert", "x509 v err")),
    "kubernetes": (KUBERNETES, ("kubernetes", "k8s", "reason")),
}
