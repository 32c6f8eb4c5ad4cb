"""Reads a run's trace.json.gz."""

import gzip
import json
from collections import defaultdict
from typing import NamedTuple


class Span(NamedTuple):
    begin: int  # In nanoseconds, as is end.
    end: int
    name: str
    category: str
    bytes: int


class Trace:
    """`tracks` has the spans, in order, by (process name, track name)."""

    def __init__(self, folder):
        trace = json.loads(gzip.decompress((folder / "trace.json.gz").read_bytes()))
        self.notes = trace["otherData"]["notes"]
        self.dropped = trace["otherData"]["dropped"]
        names = {}
        self.tracks = defaultdict(list)
        for event in trace["traceEvents"]:
            if event["ph"] == "M":
                names[event["name"], event["tid"]] = event["args"]["name"]
            elif event["ph"] == "X":
                begin = round(event["ts"] * 1000)
                end = begin + round(event["dur"] * 1000)
                size = event.get("args", {}).get("bytes", 0)
                track = names["process_name", event["pid"]], names["thread_name", event["tid"]]
                self.tracks[track].append(Span(begin, end, event["name"], event["cat"], size))
        for spans in self.tracks.values():
            spans.sort()

    def activities(self, process, track):
        return {span.name for span in self.tracks.get((process, track), [])}
