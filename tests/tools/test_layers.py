"""Dependencies point one way, in the order that docs/architecture.md gives."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
ORDER = re.findall(r"^\| `([a-z/]+?)/?` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
STAGES = [folder for folder in ORDER if not folder.startswith("kernels/")]
# Each library, and the stages that may include it.
SEAMS = {
    r"mpi\b|nccl": {"server/transport"},
    r"cuda|cub/|cublas|nvrtc|nvtx": {"kernels", "server/compile", "server/device"},
    r"grpc": {"server/front", "client"},
    r"google/protobuf|gridloom/v1/": {"server/wire", "server/jobs", "server/front", "client"},
}


def stage_of(path):
    return next((stage for stage in STAGES if path.startswith(stage + "/")), None)


def includes():
    for top in ("proto", "kernels", "server", "client"):
        for file in (ROOT / top).rglob("*"):
            if file.suffix in (".h", ".cc", ".cu", ".cuh"):
                for header in re.findall(r'^#include ["<](.+?)[">]', file.read_text(), re.M):
                    yield str(file.relative_to(ROOT)), header


def test_the_manual_and_the_build_list_the_servers_folders_alike():
    built = re.findall(
        r"^gridloom_stage\((\w+)", (ROOT / "server/CMakeLists.txt").read_text(), re.M
    )
    assert [stage for stage in STAGES if "server/" in stage] == [f"server/{name}" for name in built]
    assert set(built) == {path.name for path in (ROOT / "server").iterdir() if path.is_dir()}


def test_a_folder_includes_only_those_before_it_and_clients_only_the_wire_api():
    def allowed(stage):
        return ["proto", stage] if stage == "client" else STAGES[: STAGES.index(stage) + 1]

    ours = [(file, header) for file, header in includes() if stage_of(header) or ".." in header]
    assert len(ours) > 100
    assert [each for each in ours if stage_of(each[1]) not in allowed(stage_of(each[0]))] == []


def test_libraries_stay_behind_their_seams():
    for library, stages in SEAMS.items():
        users = {stage_of(file) for file, header in includes() if re.match(library, header)}
        assert users == stages, library
