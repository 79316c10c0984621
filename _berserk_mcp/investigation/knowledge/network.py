"""Causes on the way between services: packets, names, trust, proxies and the far end."""

from .topic import HINT, RARELY_NAMED, Gauge, Topic

TOPICS = (
    Topic(
        "network",
        "network-failure",
        subjects="""
            network, networking, firewall, bgp, ospf, vpn, vpc, subnet, vlan, security group, nacl, iptables, nic, mtu
            {route|routing} table, {nat|transit} gateway, peering, {core|tor|rack|spine|leaf} switch, switch port
            uplink, backbone, fiber, fibre, isp, packet, traceroute, mtr, ping, connectivity, direct connect, tunnel
            {core|border} router, 网络, 防火墙, 交换机, 路由器, 专线, 光缆, 链路, 网卡, 安全组, sw, ecmp, optic
            transceiver, NetOps, wan, interconnect, lacp, arp, network switch, sfp, gi1, transit, carrier, circuit id
            backup circuit
        """,
        named=0.5,
        faulty=1.6,
        category="network_events",
        decisive="""
            packet {loss|drop}, {drop|lose|discard} ~ packet, packet ~ drop|lose|discard
            network {partition|outage|split}, black hole, route {leak|flap}, routing loop
            bgp & down|flap|withdraw|withdrawn|reset|expired, route|prefix ~ withdraw|withdrawn|withdrawal
            link|interface|port|uplink|tunnel ~ down|flap, fiber|fibre|cable & cut|severed|damaged, broadcast storm
            firewall|security group|acl|nacl|iptables|network policy & block|drop|deny|reject, mtu & mismatch|exceed
            fragmentation needed, asymmetric routing, spanning tree, 丢包, 网络 {中断|分区|抖动|不通|故障}, 光缆 ~ 断
            防火墙 & 拦截|阻断, 路由 ~ 黑洞|撤销, {crc|fcs|input|frame} error && $network|port|interface|link|rx
            loss & hop|path, {rx|optical|light} {power|level} && $errors|low|dbm, $cannot {reach|talk to|see} each other
            packet ~ never arrive, cut ~ cable|fiber|fibre, network unreachable, flow log & reject, ErrorPortAllocation
            snat & $full, fiber|fibre|cable ~ break|fault
        """,
        strong="""
            retransmit, retransmission, {missing|wrong|deleted|bad} route, conntrack & $full, congestion
            jitter & $network, can not {reach|talk to} each other, bandwidth|link & $full, syn ~ no {ack|reply|response}
            重传, {crc|fcs} error, hold timer expired
            {cross|inter} {az|zone|region|dc|site} {traffic|link|call} & $fault
            large|big ~ packet|payload|response && small && hang|stall|$slow, switch|router ~ reboot|crash|$down
            connection & {keep|randomly|intermittently} {reset|drop}, no route to host, host unreachable
            NoRouteToHostException, {systemd networkd|networkd} & restart|delete
            route {deleted|flushed|removed|missing}, announce|advertise|announcement && prefix|route|asn|path|bgp
            traceroute|mtr & die|stop|end|loop|star, interface|port|sfp && change state to down|err disabled
            one {direction|way} & traffic|packet, {arp|mac} {table|cache} & $full|flap, {ip|address} conflict
            peering ~ $down|deleted, idle ~ flow|connection ~ dropped && nat|firewall
        """,
        hints="connection reset, {connect|connection|i o|dial} time out, broken pipe, socket hang up, unreachable",
        fixes="""
            reroute, restore ~ route|link|rule, replace ~ cable|optic|switch|transceiver, drain|shut ~ link|port
            clamp ~ mss, lower ~ mtu, shut|drained ~ link|port
        """,
        gauges=(
            Gauge("packet {loss|drop}, loss, retransmit, 丢包率", "share", 0.02, 0.002, 3.0),
            Gauge("rtt, round trip, network {latency|delay}", "growth", 4, 1.3),
        ),
    ),
    Topic(
        "dns",
        "dns-failure",
        subjects="""
            dns, CoreDNS, resolver, name server, {name|hostname|domain} {resolution|lookup}, route 53, route53, dnsmasq
            unbound, cname, DNSSEC, resolv conf, nslookup, getaddrinfo, zone file, registrar, ndots, 域名, dnskey, ksk
            zsk, delv, rrsig, {dns|hosted} zone, ds record
        """,
        named=RARELY_NAMED,
        faulty=3.0,
        decisive="""
            no such host, unknown host, name or service not known, nodename nor servname, gaierror, server misbehaving
            could not translate host name, $not resolve ~ host|hostname|name|domain|address|internal|com|svc
            host|hostname|name|domain|address ~ $not {resolve|resolved}
            resolve|resolved ~ {wrong|old|stale} {ip|address}, lookup ~ 53 & $fault, domain ~ expired|lapsed
            $dns & record & delete|remove|empty|gone, rrsig & expired, $cannot look up ~ host|hostname|name|address
            host not found, DNS PROBE, 解析 & 域名|dns|主机 & $fault|不到
            hostname|host name|domain name ~ $cannot {find|found}|not found, by ip && not by {name|hostname}
            NameResolutionError, no address associated with hostname, temporary failure in name resolution
            remote name could not resolved, DnsNameResolverTimeout, curl 6, could not resolve host, resolver ~ time out
            non existent domain, DnsResolveContext, UnresolvedAddressException, no servers could reached
        """,
        strong="""
            $cannot resolve, by ip ~ work|succeed, port 53 & $fault, {host|name} lookup & $fault
            name|domain|hostname|record ~ point ~ old|wrong|address|ip, empty ~ record && endpoint|$dns
            {8.8.8.8|1.1.1.1} && $fault, client hold, parking page, parked domain, server hold
        """,
        fixes="restore|recreate ~ record|zone, etc hosts, renew ~ domain, switch|scale ~ $dns",
    ),
    Topic(
        "certificate",
        "certificate-expiry",
        subjects="""
            certificate, cert, tls, ssl, mTLS, x509, x 509, {root|intermediate|issuing} ca, ca bundle, trust store, ocsp
            key store, certbot, acme challenge, let encrypt, letsencrypt, 证书
        """,
        named=0.9,
        faulty=2.4,
        decisive="""
            certificate verify failed, unknown {authority|ca}, PKIX path, unable to find valid certification path
            unable to {verify first|local issuer} certificate, SSLHandshakeException, CertificateExpiredException
            $certificate & {not|never} renewed|renewal {fail|failure}|$cannot renew|nobody renewed|no one renewed
            chain & incomplete|missing intermediate, missing intermediate, bad certificate, connection not private
            $certificate & {hostname|name|san} mismatch|not {match|valid for|cover}, certificate valid for && not
            past ~ expiry && $certificate, $not trust ~ $certificate|issuer|ca, CERT E EXPIRED
            RemoteCertificateChainErrors, NotTimeValid, remote certificate invalid, validity check failed
            CertPathValidatorException, SSLCertVerificationError, ssl certificate problem, SSLPeerUnverifiedException
            sslv3 alert certificate, peer certificate ~ $fault, 证书 & 到期|校验 失败|验证 失败|无效
            $certificate & expired|lapse|revoked|untrusted|not trusted|self signed|out of date|run out
            证书 & 过期|吊销|不受信任
        """,
        strong="handshake & $fault, 握手 & $fault, {certificate|security|cert} warning, no shared cipher",
        fixes="renew|reissue|replace|install|rotate|new|更换|续期|更新 ~ $certificate, $certificate ~ renewed|reissued",
        gauges=(Gauge("days {to|until} expiry, days {left|remaining}, expiry in days", "value", 0, 7, 3.0),),
    ),
    Topic(
        "credential",
        "auth-failure",
        subjects="""
            auth, authentication, authorization, authorisation, authenticate, token, credential, jwt, jwks, oauth, oidc
            saml, sso, ldap, kerberos, iam, rbac, permission, {api|access|signing} key, client secret, password
            service account, identity provider, idp, keycloak, 认证, 鉴权, 授权, 令牌, 权限, 密码, 密钥, 凭证
            single sign on
        """,
        named=0.5,
        decisive="""
            $credential|secret & expired|revoked|过期
            invalid {token|grant|client|credential|api key|signature|password}, {access|permission} denied
            not authorized to, {authentication|auth|authorization} {failed|failure}, InvalidAccessKeyId
            InvalidClientTokenId, SignatureDoesNotMatch, bad credentials, WRONGPASS, NOAUTH
            signature {verification|validation} failed, {unknown|no matching} {kid|key id|signing key}, ORA 01017
            permission|role|grant|scope|policy|binding ~ removed|revoked|missing|detached|deleted, AADSTS7000222
            lack|lose|missing|insufficient ~ permission|privilege|scope, forbidden ~ can not {list|create|watch}
            $credential|secret|key & rotate && old|stale|still|reject|401, 权限 不足, 无权限, 没有权限, {认证|鉴权} 失败
            ExpiredToken, TokenExpiredError, ExpiredJwtException, security token ~ invalid|expired
            InvalidAuthenticationToken, SaslAuthenticationException
            {topic|group|cluster} authorization {failed|exception}, login failed for user, permission denied publickey
            invalid api key, NoCredentialProviders, unable to locate credentials, KRB AP ERR TKT EXPIRED
        """,
        strong="""
            unauthorized, unauthorised, unauthenticated, forbidden, {401|403}s, 401|403 & $rising|$errors|return|reject
            $cannot {log in|sign in|authenticate}, {login|sign in} & $errors|reject, locked out, 登录 失败, 无法 登录
            session ~ invalid, password|secret|key & changed && old|still, lose ~ access
            {key|secret} version ~ disabled|destroyed, mfa & $fault
        """,
        hints="401, 403, $credential|secret & rotate|rotation",
        fixes="new|refresh|reissue|update|rotate|restore|grant|reattach ~ $credential|secret|role|policy",
    ),
    Topic(
        "proxy",
        "load-balancer-failure",
        subjects="""
            load balancer, load balancing, balancer, lb, alb, elb, nlb, slb, haproxy, nginx, envoy, traefik, ingress
            {reverse|} proxy, f5, target group, vip, keepalived, istio, service mesh, {backend|server} pool, 负载均衡
            代理
        """,
        named=0.5,
        faulty=1.7,
        decisive="""
            $proxy ~ $down|misroute|misconfigure|flap, worker connections not enough, surge queue, spillover
            $proxy & {wrong|dead|old|single|one|same|terminated|removed} {backend|target|instance|server|pool|upstream}
            uneven|unevenly|imbalance|skewed & traffic|distribute|load|request|backend, maxconn & $full|reach
            $proxy & mark|remove|eject|deregister|drop ~ {healthy|all|every} {backend|target|instance|server|host}
            direct|directly|bypass & work|succeed|200|respond|fine|healthy && $proxy, 直连 ~ 正常 && $proxy
            $proxy && health check & wrong|misconfigure|path|port, keep alive|idle timeout & mismatch|shorter|lower
            {backend|target|origin} {themselves|} {healthy|fine} && $proxy & $fault, never reach ~ backend|app|origin
            负载均衡 & 故障|异常|不均|摘除, $proxy & out of {connection|worker|port|socket}|connection limit
            no ready endpoints && $proxy, limiting connections by zone, $proxy ~ reload & drop|reset|$errors
            $not {spread|balance|distribute} && traffic|request|load
        """,
        strong="""
            no {healthy|live} {upstream|backend|target|host}, no server available, {0|no} healthy, sticky session
            target|backend ~ unhealthy|deregister|draining, $proxy & health check & $fault, upstream overflow, vrrp
            gateway|router ~ route|send|forward ~ server|backend|instance && removed|dead|wrong|old
            gateway ~ route|send|forward ~ wrong
            {elb|alb} {5xx|502|503|504} && target {5xx|} {0|flat|none}
        """,
        hints="bad gateway, 502, 502s, upstream prematurely closed",
        fixes="reload|bypass|replace ~ $proxy, reregister, register ~ target, correct|fix ~ health check",
    ),
    Topic(
        "callee",
        "dependency-failure",
        subjects="""
            dependency, downstream, upstream {service|api|dependency}, callee
            {backend|internal|dependent} {service|api}, {another|other|called} service, 下游, 上游, 依赖
        """,
        named=HINT,
        faulty=2.2,
        decisive="""
            {dependency|downstream|downstream service|upstream service|callee} ~ $down|$errors
            {service|api} ~ {we|it} {call|depend on|rely on} && $fault, depend on|rely on & $down|$errors|$slow
        """,
        strong="""
            circuit {breaker|} ~ open|trip, breaker ~ open|trip, CallNotPermittedException, 熔断, 调用 & $fault
            {call|request|rpc|span} {to|into} & $fault|503|500|504, $errors|$slow ~ calling
            $errors|503|500 ~ from ~ service, {child|client|deepest|leaf} span & $fault|%
            {time|latency} ~ spent ~ in|wait, wait {on|for} ~ service|api, circuit {breaker|} && open|trip
            breaker && open, {own|their} {sev|incident|outage}, team ~ confirm && $fault|sev
            {client|outbound|external} {span|call} ~ take|$slow|$errors, bulkhead & $full
            service ~ {not|never} {answer|respond}, own span && client span|remaining|rest
            backend|service|api ~ {return|answer|respond} {500|502|503|504|error|5xx}
            because ~ service|api|backend ~ $fault, endpoint none, $errors ~ communicating with, 服务 ~ 调用 ~ $fault
            fallback ~ return|serve|use, first error & trace, {error|failure|latency} originate {in|at|from}
            on their {side|end}, {connection|connect} to ~ refuse|$errors|$down
            {hard|critical} dependency, no fallback, {their|owning} {on call|team} & paged|investigating|looking|confirm
        """,
        hints="""
            connection refused, service unavailable, upstream, gateway timeout, read time out, deadline exceeded
            FeignException, service ~ $down, to {502|503|504}, RetryableException, RpcError
            upstream {connect error|request timeout|timed out}
        """,
        fixes="fallback, owning team ~ fix|restart|roll back",
    ),
    Topic(
        "vendor",
        "external-outage",
        subjects="""
            vendor, third party, 3rd party, provider, supplier, partner, saas, psp, acquirer, status page
            external {api|service|dependency|gateway|system}, payment {processor|gateway}, stripe, twilio, SendGrid
            paypal, adyen, braintree, mailgun, auth0, okta, cloudflare, fastly, akamai, github, salesforce, OpenAI
            第三方, 供应商, 服务商, 厂商, 外部 {服务|接口}, 渠道, 运营商, 支付宝, 微信支付, sms carrier
            {短信|支付|备用} 通道
        """,
        named=0.8,
        faulty=2.6,
        decisive="""
            $vendor & outage|down|incident|disruption|故障|宕机, status page & $fault|investigating|report|red
            $vendor ~ confirm|acknowledge|report|announce|declare|post|公告|确认 && $fault|maintenance|维护
            on their {side|end} && $vendor
            {on|at} {vendor|provider|partner} {side|end}, other customer ~ affected|report|same
            status && investigating|identified issue|degraded performance|partial outage|major outage|service disruption
            their {status|incident|outage|engineer} && $vendor
        """,
        strong="""
            {support|vendor} ticket & $vendor, outside ~ control, {no|without} action {from us|on our side|needed}
            {half|rest of|much of} {of|} internet & $fault, {other|many|news} {site|website} ~ $down|too
            nothing on our {side|end}, account manager & confirm|say, DownDetector, we aware of ~ issue|problem
            {email|mail|notice|tweet} from && aware of|affecting|outage
            laptop|from home|outside ~ same $errors|same 500|same 503, update in ~ minute && incident
            {subscribe|subscribed} ~ update && incident
            {all|other} {their|} {customer|merchant} & affected && their|$vendor
            tweet|twitter|x com|blog post && down|outage|incident, their {api|service|platform|systems} ~ $down
            APIConnectionError, identified ~ cause|issue && working on|fix|mitigate, monitoring results
            we {apologize|apologise}, elevated {error|error rate} {on|for|across} all
            external ~ api|service|gateway|system && $fault
            their ~ data center|datacenter|region|infrastructure|platform|network|engineer|postmortem|rca
            account {rep|manager|team} & say|confirm|call
            {we|our side} {change|touch} nothing && recover|back to normal
            recover ~ {by itself|on own} && $vendor|their
            {unscheduled|emergency|scheduled} maintenance & $vendor|their|bank
            bank|issuer|carrier|registry|authority ~ confirm|acknowledge|announce && $fault
            other {company|merchant|integrator|developer} ~ report|see|complain, 对方 & 故障|确认|维护|异常
            银行|通道 ~ 故障|维护
        """,
        hints="https api",
        fixes="route|switch|fail over|move ~ {second|backup|secondary|another|other|fallback} $vendor",
    ),
    Topic(
        "same-audience",
        "retry-storm",
        subjects="",
        needs="demand",  # more requests from no more people
        strong="""
            {distinct|unique|active|real|concurrent|organic|end|logged in} $audience ~ $healthy|same
            $audience {count|number|traffic} ~ $healthy|same, no {more|new|extra} $audience, 用户|入口 ~ $healthy
            {by|from} {real|} {people|human|user} $healthy, $audience $as-usual, $audience {unchanged|flat|steady}
            $audience online && $healthy|same as, same number of $audience
            unique|distinct ~ request id|idempotency key|message id ~ $healthy|same
            page view|booking|order|checkout|dau|ccu|user action|click|first attempt ~ unchanged|flat|same as
        """,
        gauges=(Gauge("{distinct|unique|active|concurrent} $audience, session, visitor", "growth", 1.25, 2),),
    ),
    Topic(
        "retry",
        "retry-storm",
        subjects="""
            retry, reconnect, reconnection, resend, reattempt
            {try|send} again, 重试, 重连, num retries, max attempts, polly
            resilience4j, tenacity
        """,
        named=HINT,
        faulty=0.8,
        decisive="""
            {retry|reconnect|reconnection} {storm|amplification|flood|wave|avalanche}, thundering herd, metastable
            $retry & amplify|amplification|multiply|flood|hammer|overwhelm|overload|swamp|snowball|pile on|放大
            $retry & {no|without|0|lack} {any|exponential|} {back off|jitter|delay|limit}|immediately|tight loop
            $retry && {no|without} {any|exponential|} {back off|jitter}, aggressive|aggressively|unbounded & $retry
            retry ~ {make|account} {up|for}|outnumber|dominate
            $retry & at once|same time|simultaneously|lockstep|synchronized, {重试|重连} 风暴, 大量 {重试|重连}, 无 退避
            most|majority ~ request|traffic|call|load ~ retry
            retry|try|attempt ~ {at|in|on} {each|every} && layer|hop|tier|sidecar|client
            {next|} {try|retry|attempt} {in|after} 0 {ms|s}
            {request|call|click|view} ~ fan|turn|become|multiply ~ identical|duplicate
            reconnect|retry ~ same {moment|second|instant}, {cause|trigger} more retry
            most|majority ~ traffic|request ~ repeat, $retry|try ~ times && {no|without} {pause|delay|wait|back off}
            back off factor 0, {x|times} ~ call|request ~ that|than ~ user|client|caller|upstream
            $retry ~ after 0 ms|in 0 ms|delay 0|interval 0|wait 0
        """,
        strong="""
            $retry & $rising, $retry & every {layer|hop|tier}|each {layer|hop|tier}|over and over|again and again
            same request ~ times|repeatedly, duplicate request, attempt per request, feedback loop, retry loop
            identical {call|request}, goodput, attempt && abandon|give up
            load ~ stay|remain ~ after ~ recover|fix|clear, {redelivery|resubmit|re request|refresh} {storm|loop}
            try ~ 3 times|5 times|10 times|for ever|forever|until it, work ~ thrown away|wasted|discarded
            queue {wait|time} & client timeout, caller|client ~ already ~ gone|give up|time out
            retry ~ three times|every layer
            resend|resubmit|re upload ~ when|if|whenever && no {ack|reply|response|answer}|time out
            duplicate ~ ignored|discarded|dropped, same {request id|idempotency key|trace id|payload} & times|x|repeat
            {trigger|original problem|blip} ~ {long|} {gone|over|fixed|passed|cleared} && still|stay|remain
            {attempt|try|request} per {user|order|click|page view|session} & to|x|$rising
            synchronised|synchronized & wave|spike|burst, {spike|wave|burst} every && client|agent|device|$retry
            retry after ~ ignore, ignore ~ retry after, keep {refresh|reload|resend|retry|reconnect}
            {x|times} amplification
            % of {request|call|traffic} ~ repeat|duplicate, {because of|due to|caused by} retry
            time out|$errors ~ trigger|cause|generate ~ more {request|traffic|load|call}
            同一 ~ 请求|trace id|订单 && 调用|重复|发送 ~ 次
        """,
        fixes="""
            disable|cut|cap|limit|reduce|turn off|stop ~ retry, add|enable ~ back off|jitter|retry budget, 关闭 ~ 重试
            retry ~ {set|} to 0|off|disabled, let ~ back ~ at time|gradually|slowly|in steps, readmit, admit ~ gradually
            circuit breaker ~ enable, drop|shed|reject|block ~ % && edge|gateway|lb|traffic|load, shed ~ load
            per {device|client|caller} {limit|rate limit|cap}, ramp ~ traffic ~ back|gradually|slowly
            {start|restart|reconnect} ~ in batches, attempt|retry|try ~ to 1|to 0, 重试 & 改为 0|调为 0|关
            429|retry after ~ edge|gateway
        """,
        gauges=(
            Gauge("retry, reconnect, 重试", "growth", 3, 1.3, 2.4),
            Gauge(
                "retry {ratio|rate|share|pct|%|fraction}, {request|traffic|call|load} retry", "share", 0.3, 0.05, 3.0
            ),
            Gauge("retry {make up|account for}, 重试 {请求|} 占", "share", 0.3, 0.05, 3.0),
            Gauge("{call|request|attempt} per {api|user|client|inbound} {request|call}", "growth", 3, 1.3, 2.4),
            Gauge("attempt, try, retry {count|attempt|number}", "value", 8, 0, 1.5),
            Gauge("attempt per {request|call|order}, amplification", "value", 2.5, 1.2, 3.0),
        ),
    ),
)
