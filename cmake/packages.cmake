# What `cmake --install` and `cpack` make of the library. The programs install themselves.
include(CMakePackageConfigHelpers)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/gridloom)

install(TARGETS gridloom_client EXPORT gridloom)
install(DIRECTORY client/cpp/include/ TYPE INCLUDE)
install(EXPORT gridloom NAMESPACE gridloom:: FILE gridloom-config.cmake DESTINATION ${config})
write_basic_package_version_file(gridloom-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gridloom-config-version.cmake DESTINATION ${config})
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Gridloom")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs plain C++ functions over arrays that span many GPUs")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What the daemon starts or loads while it runs, but for GCC 16, of which Debian 12 has no package.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6-dev, openmpi-bin, libopenblas0")
include(CPack)
