# Compiler settings and helpers for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)  # inside a project that has none; Eigen is useless without optimisation
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
endif()

find_program(CCACHE ccache)
if(CCACHE)
  foreach(language C CXX CUDA)
    # Without these, ccache passes over every file that uses a precompiled header.
    set(CMAKE_${language}_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  endforeach()
  # It then takes a file's headers from the compiler's list, and does not preprocess the file first.
  list(INSERT CMAKE_CXX_COMPILER_LAUNCHER 1 CCACHE_DEPEND=1)
endif()

# The build folder is laid out like an installation, so the command finds its parts the same way.
set(SCISSORHANDS_LIB_DIR lib/scissorhands)
set(SCISSORHANDS_SHARE_DIR share/scissorhands)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SCISSORHANDS_LIB_DIR})

# No fused multiply-add unless the source asks for one, so that formulas round as they are written.
set(host_flags -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ then collects its garbage only past 1 GiB, which few files reach.
  list(APPEND host_flags --param=ggc-min-heapsize=1048576)
endif()
if(SCISSORHANDS_NATIVE)
  list(APPEND host_flags -march=native)
endif()
# Looking for warnings takes time that only developers should spend. g++ 12 takes its own AVX-512
# intrinsics for uninitialised.
if(SCISSORHANDS_WERROR)
  list(APPEND host_flags -Wall -Wextra -Werror -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>")
include_directories(${PROJECT_SOURCE_DIR})

if(SCISSORHANDS_FUZZ)
  # The programs that the fuzzer depends on are instrumented too, so each needs the runtimes.
  set(instrumented -fsanitize=fuzzer-no-link,address,undefined)
  add_link_options(${instrumented})
  # The sanitizers' checks keep Clang from vectorising the loops that ask for it.
  add_compile_options(${instrumented} -fno-sanitize-recover=all -O1 -gline-tables-only
    -Wno-deprecated-declarations -Wno-pass-failed)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

# Most of a file's compile time goes to the templates of the standard library, fmt and Eigen, which
# every file instantiates again. So a target's files are compiled as one, and two of them must not
# give one name to different things, even in anonymous namespaces.
function(scissorhands_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# For code that runs a few times in a command, such as flags and reports. It must hold no Eigen,
# since the linker could give its slow copy of a template to the rest of the program too.
function(scissorhands_cold target)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Og>)
endfunction()

# scissorhands_library(NAME [COLD|WARM] [APART] SOURCES ... [PUBLIC ...] [PRIVATE ...]) makes the
# static library sh::NAME. A source may be a pattern, such as policies/*.cpp. With APART, each file
# is compiled on its own. WARM is for code that mostly copies bytes, and gains little from -O2.
function(scissorhands_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COLD;WARM;APART" "" "SOURCES;PUBLIC;PRIVATE")
  set(patterns ${arg_SOURCES})
  list(FILTER patterns INCLUDE REGEX "\\*")
  list(FILTER arg_SOURCES EXCLUDE REGEX "\\*")
  if(patterns)
    file(GLOB matches CONFIGURE_DEPENDS ${patterns})
  endif()
  add_library(sh_${name} STATIC ${arg_SOURCES} ${matches})
  add_library(sh::${name} ALIAS sh_${name})
  target_link_libraries(sh_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(NOT arg_APART)
    scissorhands_compile_together(sh_${name})
  endif()
  if(arg_COLD)
    scissorhands_cold(sh_${name})
  elseif(arg_WARM)
    target_compile_options(sh_${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endif()
endfunction()

# Parsing these headers takes half the time of a small library, so the libraries in the folders
# given share one precompiled copy. Eigen is left out, since it would slow every library that does
# not use it. OpenMP's flag makes the copy unusable for sh_base.
function(scissorhands_share_headers)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    return()
  endif()
  set(empty ${PROJECT_BINARY_DIR}/cmake_pch_owner.cpp)
  file(CONFIGURE OUTPUT ${empty} CONTENT "")
  add_library(sh_headers OBJECT ${empty})
  target_link_libraries(sh_headers PRIVATE fmt::fmt)
  target_precompile_headers(sh_headers PRIVATE <algorithm> <chrono> <cmath> <filesystem>
    <functional> <map> <memory> <numeric> <optional> <set> <span> <vector> <fmt/format.h>)
  foreach(folder ${ARGN})
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
      get_target_property(type ${target} TYPE)
      if(type STREQUAL STATIC_LIBRARY AND NOT target STREQUAL sh_base)
        target_precompile_headers(${target} REUSE_FROM sh_headers)
      endif()
    endforeach()
  endforeach()
endfunction()

# Makes a module one of the subjects that the command knows by name.
function(scissorhands_plugin target name)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  install(TARGETS ${target} DESTINATION ${SCISSORHANDS_LIB_DIR})
endfunction()
