"""The fixed error texts of common runtimes, drivers and servers, by the topic that each one settles.

Each line is a regular expression, matched against whole words in lower case. The words that one matches are not
offered to the later ones, so the more specific come first. Texts that a topic's phrases already read rightly, such as
"no such host", need no line.
"""

_NAME = r"\S{1,120}"  # of a table, a user or a host, with its quotes
_STATUS = (
    r"""(?:http(?:/[\d.]+"?| error)?|status(?:[ _.]?code)?|code|"""
    r"""(?:answer|repli|respond|fail)ed with|answered|replied|responded|returned)"?[ :=]{1,3}"""
)
_NO_UNIT = r"(?![.,]\d| ?%| (?!as |status)[a-z]+s\b)"  # not "returned 429 rows"

# These sound like a cause and name none. A refused connection or a timeout says only that the fault lies further on.
NO_CAUSE = rf"""
    typeerror:? (?:fetch failed|failed to fetch|terminated|network ?(?:error|request failed))
    connection pool is full, discarding connection
    connection pool (?:for {_NAME} was )?cleared
    i/o error occurred while sending to the backend
    blockingioerror
    failed(?=: (?:host|disk))
    (?:ioerror|i/o error):? (?:\[errno (?!5\])\d+\]|on (?:get|post|put|patch|delete|head) request)
    server [\w.-]{{1,80}}/{_NAME} is (?:going )?down
    multererror: file too large
    (?:defaulthandler|responsestatus|exceptionhandler)exceptionresolver
    (?:graphql|field|query|mutation|error in) resolver
    resolver for field
    (?<=[./])(?:dns|clock|resolver)
"""

MESSAGES = {
    "cache": r"""
        max number of clients(?: \+ cluster connections)? reached
        (?:oom )?command not allowed when used memory
        misconf (?:redis|valkey|errors writing)
        busy (?:redis|valkey) is busy
        masterdown link with master is down
        (?:redis|valkey) is loading the dataset
        out of memory (?:storing object|during read)
        object too large for cache
        error too many open connections
        redis: connection pool (?:timeout|exhausted)
        redis\.exceptions\.\w+: (?:too many connections|no connection available)
        could not get a resource from the pool
    """,
    "disk": rf"""
        no space left on device
        dis[ck] quota exceeded
        file too large
        (?:file size limit exceeded|sigxfsz)
        (?:got error 28 from storage engine|operating system error number 28)
        table (?:{_NAME} )?is full
        temporary file size exceeds temp_file_limit
    """,
    "handles": r"""
        lookup \S{1,120} on \S{1,60} dial \w+ \S{1,60} socket: too many open files
        too many open files
        (?:can't|cannot|can not|unable to|failed to) (?:start|create) (?:a )?(?:new )?(?:native |os )?thread
        pthread_create(?:\(\))? failed
        fork(?:\(\))?(?: failed|: retry)?[: (\d]{1,8}resource temporarily unavailable
        could not fork new process
        spawn (?:\S+ )?eagain
        no buffer space available
        only one usage of each socket address
    """,
    "memory": r"""
        outofmemory(?:error(?!: command not allowed)|exception)
        array buffer allocation failed
        out of (?:shared|sort) memory
    """,
    "workers": r"""
        server reached (?:pm\.)?(?:max_children|maxrequestworkers|maxclients)
        rejected from java\.util\.concurrent\.threadpoolexecutor@\w+\[running
    """,
    "database": r"""
        too many (?:open )?connections
        no more connections allowed
        (?:more than|exceeded the) 'max_user_connections'
        queue limit reached
        no connections available
        all pooled connections are in use
        er_user_limit_reached
        timeout exceeded when trying to connect
        (?<!thread )(?<!worker )pool (?:is |has been )?exhausted
        pool ?time(?:d )?out
        timeout waiting for (?:idle object|a pooled item)
        sequelizeconnectionacquiretimeouterror
        (?:mongo)?waitqueue(?:timeouterror|fullexception)
    """,
    "lock": r"""
        lock wait timeout
        still waiting for \w{1,30}lock
        lock\(s\) could not be acquired
    """,
    "certificate": r"""
        (?:authentication handshake failed: (?:tls: [a-z ]{1,40}: )?)?x509: certificate
        certificate has expired
    """,
    "credential": rf"""
        (?:access|command) denied (?:for|to) user
        password authentication failed
        no pg_hba\.conf entry
        is not permitted to log in
        is not allowed to connect to this (?:mysql|mariadb) server
        no password supplied
        command \w+ requires authentication
        not authorized on {_NAME} to execute
        authentication required
        invalid username-password pair
        (?:noperm|access_refused|err invalid password)
        has no permissions to (?:run|access)
        40[13][ :(-]{{1,3}}(?:client error: )?(?:unauthori[sz]ed|forbidden)
        {_STATUS}401{_NO_UNIT}
        (?:code ?= ?|statuscode[.=]"?|statusruntimeexception: |16 |7 )(?:unauthenticated|permission_?denied)
    """,
    "demand": rf"""
        too many requests
        {_STATUS}429{_NO_UNIT}
        429 client error
        rate (?:limit )?exceeded
        limiting requests, excess
        local_rate_limited
        being rate limited
    """,
    "network": r"""
        (?:no route to host|noroutetohostexception)
        network (?:is )?unreachable
        (?:^|(?<=[:\]] )|destination )host (?:is )?unreachable
        unreachable (?:network|host)
        delayed.connect.error:.(?:101|113)
    """,
    "dns": r"""
        no resolvable bootstrap urls
        lookup [\w.-]{1,120}: i/o timeout
    """,
    "schema": rf"""
        unknown column
        (?:relation|table|column) {_NAME} (?:of relation {_NAME} )?does(?: not|n't) exist
        no such (?:table|column)
        invalid (?:column|object) name
        (?:er_bad_field_error|er_no_such_table|undefinedcolumn|undefinedtable)
    """,
    "contract": r"""
        json value could not be converted
        (?:code ?= ?|statuscode[.=]"?|statusruntimeexception: |12 )unimplemented
    """,
    "volume": r"""
        kafkastorageexception
    """,
    "failover": r"""
        cannot execute [a-z ]{1,30} in a read-only transaction
        running with the --(?:super-)?read-only option
        write against a read only (?:replica|slave)
        (?:notwritableprimary|notprimaryerror|mongo\w{0,20}error: not (?:primary|master))
    """,
    "broker": r"""
        expiring \d+ record\(s\)
        broker may not be available
        not_found - no (?:queue|exchange)
        delivery acknowledgement on channel \d+ timed out
    """,
    "proxy": r"""
        reset reason: overflow
        reached (?:process|system) fd limit
    """,
    "setting": r"""
        unknown directive
        configuration file \S+ (?:test failed|contains errors)
        errors found in configuration
        fatal config file error
        could not resolve placeholder
        improperlyconfigured
    """,
    "process": r"""
        database system is shut(?:ting)? down
        received (?:fast|smart|immediate) shutdown request
        terminating connection (?:due to administrator command|because of crash|due to unexpected postmaster exit)
        (?:terminated by|killed by|exited on|exited with|got|crashed by) signal:? (?:\d+|sig[a-z]+)
        (?:received|caught|was sent) (?:signal:? |envoy_)?sig(?:term|kill|segv|abrt)
        normal shutdown
        (?:mysqld:|mariadbd:|mongod) shutdown complete
        (?:server )?shutdown in progress
        is now ready to exit
        (?:interrupted ?at ?shutdown|shutdowninprogress)
        forced connection closure with reason 'shutdown'
        shut down completed
        shutting down: master
        sigterm\)? received
        (?:handling signal: term|signal handled: terminated)
        exiting master process
        application is shutting down
        commencing graceful shutdown
        user requested shutdown
        via signal \[sig(?:kill|term|segv|abrt)
        exit status \d+; not expected
        main process exited, code=(?:killed|dumped|exited, status=[1-9]\d*)
        start request repeated too quickly
        entered fatal state
        (?:segmentation fault|segfault at|core dumped)
        fatal error has been detected by the java runtime
    """,
    # Only what a bug throws. ValueError and IllegalStateException are how working code rejects bad input.
    "exception": rf"""
        keyerror(?:: {_NAME})?
        (?:type|attribute|name|index|reference|unboundlocal|zerodivision|recursion|nomethod|stackoverflow)error
        (?:nullpointer|nullreference|classcast|invalidcast|arithmetic|dividebyzero|keynotfound)exception
        (?:(?:array|string)?indexoutof(?:bounds|range)|concurrentmodification)exception
        cannot (?:read|set) propert(?:y {_NAME}|ies) of (?:undefined|null)(?: \(\w+ {_NAME})?
        object has no attribute(?: {_NAME})?
        is not a function
        maximum (?:call stack size|recursion depth) exceeded
        nil pointer dereference
        (?:index|slice bounds) out of range
        (?:division|divide) by zero
        assignment to entry in nil map
        concurrent map (?:writes|read and map write)
        panic: interface conversion
        invalid array length
        thread '[^']{{1,80}}' panicked at
        object reference not set to an instance
        syntax error at or near
        error in your sql syntax
    """,
}
