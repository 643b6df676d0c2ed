# Reaching and starting a service, in the wire API's terms: shared by the library and the CLI.
add_library(gridloom_link STATIC src/daemon.cc src/process.cc src/service.cc src/text.cc)
target_include_directories(gridloom_link PUBLIC include src ${PROJECT_SOURCE_DIR})
target_link_libraries(gridloom_link PUBLIC gridloom_proto fmt::fmt Threads::Threads)

# Shared, so that its users need none of what it is made with.
add_library(gridloom_client SHARED
  src/algorithms.cc src/array.cc src/call.cc src/connection.cc src/encode.cc src/expressions.cc
  src/function.cc
  src/kernel.cc src/published.cc src/question.cc src/repeat.cc src/session.cc src/source.cc)
add_library(gridloom::client ALIAS gridloom_client)
set_target_properties(gridloom_link PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(gridloom_client PROPERTIES
  OUTPUT_NAME gridloom EXPORT_NAME client SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(gridloom_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_options(gridloom_client PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(gridloom_client PUBLIC cxx_std_23)
target_link_libraries(gridloom_client PRIVATE gridloom_link)
