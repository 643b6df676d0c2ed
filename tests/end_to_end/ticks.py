"""A job that counts for as long as it is told to."""

from command_line import eventually

TICKS = """
kernels: {{name: tick, source: "void tick(int64_t& n) {{ ++n; }}"}}
steps:
  - zeros: {{array: n, dtype: int64, shape: {size}}}
  - loop: {{count: {count}, body: {{launch: {{kernel: tick, args: n}}}}}}
  - call: {{array: most, function: max, args: n}}
  - read: most
"""


def ticks(count="1e18", size=4):
    return TICKS.format(count=count, size=size)


def started(cli, text, *words):
    job = cli.detach(text, *words)
    eventually(lambda: "progress" in cli.info(job))
    return job
