"""From "something is wrong" to a ranked root cause. Start at `run.diagnose`.

collect.py runs queries.py and fills a Telemetry. From there to the Verdict all is pure: the detectors (*_findings.py
and presence.py) compare after with before, ranking.py weighs their findings along the call graph, and analysis.py
searches for the onset. evidence.py, citations.py and answer.py turn the verdict into the answer.
"""
