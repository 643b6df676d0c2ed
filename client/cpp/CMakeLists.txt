# Reaching and starting a service, in the wire API's terms: shared by the library and the CLI.
add_library(gridloom_link STATIC src/daemon.cc src/process.cc src/service.cc src/text.cc)
target_include_directories(gridloom_link PUBLIC include src)
target_link_libraries(gridloom_link PUBLIC gridloom_proto fmt::fmt Threads::Threads)

add_library(gridloom_client STATIC
  src/algorithms.cc src/array.cc src/call.cc src/connection.cc src/encode.cc src/function.cc
  src/kernel.cc src/published.cc src/question.cc src/repeat.cc src/session.cc src/source.cc)
add_library(gridloom::client ALIAS gridloom_client)
target_include_directories(gridloom_client PUBLIC include)
target_compile_features(gridloom_client PUBLIC cxx_std_20)
target_link_libraries(gridloom_client PRIVATE gridloom_link)
