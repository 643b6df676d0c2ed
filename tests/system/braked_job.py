"""The long job, slowed while a file exists, so that whatever a test does meets it midway."""

from long_job import job_for

STEPS = 2001
WAVE = "{launch: {kernel: wave, args: [new, old, 7, k]}}"
KERNEL = """kernels:
  - name: brake
    source: |
      extern "C" int access(const char*, int), usleep(unsigned);
      void brake(double&) {{ if (access("{}", 0) == 0) usleep({}); }}
"""


def braked_job(ranks, file, seconds=0.05):
    text = job_for(ranks, STEPS).replace("kernels:\n", KERNEL.format(file, round(seconds * 1e6)))
    assert WAVE in text
    return text.replace(WAVE, f"[{WAVE}, {{launch: {{kernel: brake, args: before}}}}]")
