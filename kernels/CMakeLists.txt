file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     abi.h prelude.h builtins.h algorithms/*.h api/*.h elementwise/*.h std/*.h pass/*.h cpu/*.h cuda/*.h)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(
  OUTPUT embedded.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}" -DOUTPUT=embedded.cc
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)

add_library(gridloom_kernels STATIC embedded.cc)
target_include_directories(gridloom_kernels PUBLIC ${PROJECT_SOURCE_DIR})
if(GRIDLOOM_CUDA)
  file(GLOB static CONFIGURE_DEPENDS static/*.cu)
  target_sources(gridloom_kernels PRIVATE ${static})
  target_compile_options(gridloom_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
endif()
