add_subdirectory(cpp)
if(GRIDLOOM_CLI)
  add_subdirectory(cli)
endif()
