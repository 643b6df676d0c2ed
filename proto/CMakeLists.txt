set(schema ${CMAKE_CURRENT_SOURCE_DIR}/gridloom/v1/gridloom.proto)
set(stem ${CMAKE_CURRENT_BINARY_DIR}/gridloom/v1/gridloom)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

add_custom_command(
  OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${schema}
  DEPENDS ${schema})

set(stored gridloom/v1/checkpoint)
add_custom_command(
  OUTPUT ${stored}.pb.cc ${stored}.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. ${stored}.proto
  DEPENDS ${stored}.proto)

add_library(gridloom_proto STATIC ${stem}.pb.cc ${stem}.grpc.pb.cc ${stored}.pb.cc)
target_include_directories(gridloom_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gridloom_proto PUBLIC protobuf::libprotobuf PkgConfig::grpc)
# Newer headers of gRPC call Abseil's inline code, which links only as Abseil itself was built.
if(grpc_VERSION VERSION_GREATER_EQUAL 1.60)
  target_compile_definitions(gridloom_proto PUBLIC NDEBUG)
endif()
# Debian's Abseil includes <ciso646>, which has a #warning.
target_compile_options(gridloom_proto PRIVATE -w INTERFACE -Wno-cpp)
set_target_properties(gridloom_proto PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Python's messages go into its package, which is installed from the checkout.
if(PROJECT_IS_TOP_LEVEL)
  set(package ${PROJECT_SOURCE_DIR}/client/python)
  add_custom_command(
    OUTPUT ${package}/gridloom/v1/gridloom_pb2.py ${package}/gridloom/v1/gridloom_pb2.pyi
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --python_out=${package}
            --pyi_out=${package} ${schema}
    DEPENDS ${schema})
  add_custom_target(gridloom_python ALL DEPENDS ${package}/gridloom/v1/gridloom_pb2.py)
endif()
