# What `cmake --install` installs, and every package is made of. docs/packages.md lists the components.
#
# Modules are found beside the library's real file. So on Unix all binaries share a folder of their own, and the usual
# places hold links into it.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(WIN32)
  set(runtime_folder ${CMAKE_INSTALL_BINDIR})
else()
  set(runtime_folder ${CMAKE_INSTALL_LIBDIR}/surefoot-${PROJECT_VERSION_MAJOR})
endif()
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/surefoot)
set(generated ${PROJECT_BINARY_DIR}/package)
set(notices LICENSE THIRD_PARTY_NOTICES.md)
file(MAKE_DIRECTORY ${generated})

# The way from one folder of the installation to another, so that the whole can be moved.
function(surefoot_relative_path result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH path ${from} ${to})
  set(${result} ${path} PARENT_SCOPE)
endfunction()

# A link called NAME in FOLDER, to a file of the runtime's folder.
function(surefoot_install_link component folder name file)
  if(NOT WIN32)
    surefoot_relative_path(target ${folder} ${runtime_folder}/${file})
    file(CREATE_LINK ${target} ${generated}/${name} SYMBOLIC)
    install(FILES ${generated}/${name} DESTINATION ${folder} COMPONENT ${component})
  endif()
endfunction()

# runtime
install(TARGETS surefoot surefoot_cxx EXPORT surefoot
  RUNTIME DESTINATION ${runtime_folder} COMPONENT runtime
  LIBRARY DESTINATION ${runtime_folder} COMPONENT runtime NAMELINK_SKIP
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${companion_targets} DESTINATION ${runtime_folder} COMPONENT runtime)
install(FILES ${notices} TYPE DOC COMPONENT runtime)
set(soname libsurefoot.so.${PROJECT_VERSION_MAJOR})
surefoot_install_link(runtime ${CMAKE_INSTALL_LIBDIR} ${soname} ${soname})

# development
surefoot_install_link(development ${CMAKE_INSTALL_LIBDIR} libsurefoot.so ${soname})
install(DIRECTORY include/surefoot TYPE INCLUDE COMPONENT development PATTERN *plugin.h EXCLUDE)
install(EXPORT surefoot NAMESPACE surefoot:: FILE surefoot-targets.cmake
        DESTINATION ${config_folder} COMPONENT development)
configure_package_config_file(cmake/package/surefoot-config.cmake.in ${generated}/surefoot-config.cmake
                              INSTALL_DESTINATION ${config_folder} PATH_VARS runtime_folder)
write_basic_package_version_file(${generated}/surefoot-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/surefoot-config.cmake ${generated}/surefoot-config-version.cmake
        DESTINATION ${config_folder} COMPONENT development)
surefoot_relative_path(headers_from_pkgconfig ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_INCLUDEDIR})
configure_file(cmake/package/surefoot.pc.in ${generated}/surefoot.pc @ONLY)
install(FILES ${generated}/surefoot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

# documentation
install(FILES README.md TYPE DOC COMPONENT documentation)
install(DIRECTORY docs examples TYPE DOC COMPONENT documentation PATTERN CMakeLists.txt EXCLUDE)

# bundle: the runtime with no folders and no links, for an app's own folder or a language's package.
set(bundle DESTINATION . COMPONENT bundle EXCLUDE_FROM_ALL)
install(TARGETS surefoot RUNTIME ${bundle} LIBRARY ${bundle} NAMELINK_SKIP)
install(TARGETS ${companion_targets} ${bundle})
install(FILES ${notices} ${bundle})

if(NOT SUREFOOT_BUILD_APPS)
  return()
endif()

# cli and bundle-cli
set_target_properties(surefoot_cli PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS surefoot_cli DESTINATION ${runtime_folder} COMPONENT cli)
install(TARGETS surefoot_cli DESTINATION . COMPONENT bundle-cli EXCLUDE_FROM_ALL)
surefoot_install_link(cli ${CMAKE_INSTALL_BINDIR} surefoot surefoot)

if(WIN32 OR CMAKE_CROSSCOMPILING)
  return()
endif()

# The program writes its own manual page and completions, as they are installed.
function(surefoot_install_printed folder name command)
  set(file ${generated}/printed/${name})
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:surefoot_cli>]] ${command} OUTPUT_FILE [[${file}]]
                                COMMAND_ERROR_IS_FATAL ANY)" COMPONENT cli)
  install(FILES ${file} DESTINATION ${folder} COMPONENT cli)
endfunction()

file(MAKE_DIRECTORY ${generated}/printed)
surefoot_install_printed(${CMAKE_INSTALL_MANDIR}/man1 surefoot.1 manual)
surefoot_install_printed(${CMAKE_INSTALL_DATADIR}/bash-completion/completions surefoot "completions bash")
surefoot_install_printed(${CMAKE_INSTALL_DATADIR}/zsh/site-functions _surefoot "completions zsh")
surefoot_install_printed(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d surefoot.fish "completions fish")
