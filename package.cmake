# What find_package(scissorhands) finds, and the Debian package. docs/install.md describes both.

include(CMakePackageConfigHelpers)

set(config_folder lib/cmake/scissorhands)
set_target_properties(sh_subject PROPERTIES EXPORT_NAME subject)
set_target_properties(scissorhands PROPERTIES EXPORT_NAME command)
# After ./run alone, a script stands in for the program, and that is not what must be installed.
# A script begins with "#!", which is 2321 in hexadecimal.
install(CODE "
  file(READ \"$<TARGET_FILE:scissorhands>\" start LIMIT 2 HEX)
  if(start STREQUAL 2321)
    execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/run\" build COMMAND_ERROR_IS_FATAL ANY)
  endif()")
install(TARGETS scissorhands sh_subject EXPORT scissorhands RUNTIME DESTINATION bin)
install(FILES oracle/abi/scissorhands_subject.h DESTINATION include)
install(EXPORT scissorhands NAMESPACE scissorhands:: FILE scissorhandsConfig.cmake
  DESTINATION ${config_folder})
# Every release keeps the interfaces of those before it.
write_basic_package_version_file(scissorhandsConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/scissorhandsConfigVersion.cmake DESTINATION ${config_folder})

if(SKBUILD OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
# The manual comes with the files that it links to, laid out as they are in a clone.
set(manual_folder share/doc/scissorhands)
install(FILES README.md DESTINATION ${manual_folder})
install(DIRECTORY docs DESTINATION ${manual_folder} PATTERN __pycache__ EXCLUDE)
install(FILES data/README.md DESTINATION ${manual_folder}/data)
install(DIRECTORY data/results DESTINATION ${manual_folder}/data)
install(FILES oracle/abi/scissorhands_subject.h DESTINATION ${manual_folder}/oracle/abi)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Scissorhands maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, gnuplot-nox | gnuplot, python3-jinja2")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-numpy)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Python, run by root, leaves bytecode beside the modules, and dpkg removes only what it installed.
file(CONFIGURE OUTPUT debian/prerm @ONLY CONTENT [[
#!/bin/sh
rm -rf /usr/@SCISSORHANDS_LIB_DIR@/python/scissorhands/__pycache__
]])
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# A package is for other machines, so a build for this one alone makes none.
if(NOT SCISSORHANDS_NATIVE)
  include(CPack)
endif()
