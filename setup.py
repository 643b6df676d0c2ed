"""Adds the wire API's messages to the package. In a checkout, CMake generates them."""

import tempfile
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from grpc_tools import protoc
from setuptools import setup
from setuptools.command.build_py import build_py

# protoc's own module would refuse any runtime older than itself.
MODULE = """from google.protobuf import descriptor_pool
from google.protobuf.internal import builder

DESCRIPTOR = descriptor_pool.Default().AddSerializedFile({!r})
builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
"""


class BuildWithMessages(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        with tempfile.NamedTemporaryFile() as described:
            outputs = [f"--pyi_out={self.build_lib}", f"--descriptor_set_out={described.name}"]
            if protoc.main(["protoc", "-Iproto", *outputs, "gridloom/v1/gridloom.proto"]) != 0:
                raise RuntimeError("protoc has failed")
            (schema,) = FileDescriptorSet.FromString(Path(described.name).read_bytes()).file
        module = Path(self.build_lib, "gridloom/v1/gridloom_pb2.py")
        module.write_text(MODULE.format(schema.SerializeToString()))


setup(cmdclass={"build_py": BuildWithMessages})
