find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)

add_library(gridloom_job_file STATIC job_file.cc parameters.cc scalar_field.cc scalars.cc yaml_document.cc)
target_include_directories(gridloom_job_file PUBLIC .)
target_link_libraries(gridloom_job_file PUBLIC gridloom_link PRIVATE yaml-cpp)

add_executable(gridloom_cli
  array_text.cc commands.cc doctor.cc failure.cc follow.cc interrupts.cc job_report.cc json.cc
  link.cc main.cc tables.cc)
set_target_properties(gridloom_cli PROPERTIES OUTPUT_NAME gridloom)
target_compile_definitions(gridloom_cli PRIVATE GRIDLOOM_VERSION="${PROJECT_VERSION}")
target_link_libraries(gridloom_cli PRIVATE gridloom_job_file CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS gridloom_cli)
